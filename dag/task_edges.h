#pragma once

#include <vector>

#include "dag/graph.h"

namespace lcd::dag {

/// Tasks, and for each edge the first step of its consumer that needs it.
struct SteppedGraph {
  Graph graph;
  Buffer<std::uint32_t> steps;
};

/// Collects the edges into consecutive tasks, each once.
class TaskEdges {
 public:
  /// The loop has `tasks` tasks, and the first node is the task `first`.
  explicit TaskEdges(std::size_t tasks, Ref first = 0)
      : lastConsumer_(filledBuffer(tasks, kNone)), found_(tasks), task_(first) {}

  [[nodiscard]] Ref task() const { return task_; }
  void add(Ref producer) {
    if (producer == kNone || producer == task_ || lastConsumer_[producer] == task_) return;
    lastConsumer_[producer] = task_;
    found_[next_.producer++] = {producer, next_.step};
  }
  /// Gives the task's producers.
  std::span<const Ref> endTask() {
    for (const Edge edge : std::span(found_).first(next_.producer)) {
      graph_.graph.inputs.push_back(edge.producer);
      graph_.steps.push_back(edge.step);
    }
    graph_.graph.closeNode();
    next_ = {0, 0};
    ++task_;
    return graph_.graph.inputsOf(graph_.graph.size() - 1);
  }

  /// Most accesses to an array with one writer need no call. The inspector ignores those to an element that its task
  /// has written. For a read of any other written one it adds an `Edge` itself, unless its task is the writer's last
  /// consumer already. `kNext` is the edge to add: its producer field counts those found, and it has the current step.
  enum Shortcut : std::uint8_t { kLastConsumers, kFoundEdges, kNext, kFirstWriters };
  /// The addresses of the first three. Those of each array's writers follow, or null unless it has one writer.
  [[nodiscard]] std::vector<void*> shortcuts() { return {lastConsumer_.data(), found_.data(), &next_}; }

  [[nodiscard]] SteppedGraph graph() && { return std::move(graph_); }

 private:
  struct Edge {
    Ref producer;
    std::uint32_t step;
  };

  SteppedGraph graph_;
  Buffer<Ref> lastConsumer_;
  /// Of the current task.
  Buffer<Edge> found_;
  Edge next_{0, 0};
  Ref task_;
};

}  // namespace lcd::dag
