#pragma once

// The task graph on all cores, for a loop in which each element has one writer, and is read only after that.

#include <atomic>
#include <optional>

#include "dag/access.h"
#include "dag/task_edges.h"

namespace lcd::dag {

/// Follows a range of the tasks, while other threads follow others.
class RangeTracker {
 public:
  struct Shared {
    std::vector<Buffer<Ref>> writers;
    std::atomic<bool> hasFailed = false;
  };
  RangeTracker(Shared& shared, std::size_t tasks, Ref first)
      : shared_(shared), edges_(tasks, first), endOfUnsure_(first) {}

  [[nodiscard]] Ref task() const { return edges_.task(); }
  [[nodiscard]] std::vector<void*> shortcuts();
  void access(std::size_t array, std::size_t index, AccessKind kind);
  /// False once any range has found that the loop is of another kind.
  [[nodiscard]] bool endTask();

  /// Tasks before it have read elements whose writers were not known yet.
  [[nodiscard]] Ref endOfUnsure() const { return endOfUnsure_; }
  [[nodiscard]] SteppedGraph graph() && { return std::move(edges_).graph(); }

 private:
  Shared& shared_;
  TaskEdges edges_;
  Ref endOfUnsure_;
};

/// Gives the graph that a `TaskTracker` would, or nothing if the loop is of another kind or `inspect` throws.
/// `inspect(tracker, end)` streams the accesses of the tasks from the tracker's up to `end`.
std::optional<SteppedGraph> trackInRanges(std::size_t tasks, std::span<const std::size_t> arraySizes,
                                          std::size_t ranges, const std::function<void(RangeTracker&, Ref)>& inspect);

}  // namespace lcd::dag
