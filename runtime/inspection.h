#pragma once

#include <atomic>
#include <map>

#include "dag/task_tracker.h"
#include "runtime/device_levels.h"
#include "runtime/recorder.h"
#include "scheduler/scheduler.h"

namespace lcd::runtime {

struct TaskGraph {
  explicit TaskGraph(dag::SteppedGraph built) : graph(std::move(built.graph)), steps(std::move(built.steps)) {}
  dag::Graph graph;
  dag::Buffer<std::uint32_t> steps;
  dag::Levels levels{graph};
};

/// Runs the generated inspectors over the pattern, at most once for each form.
class Inspection final : public scheduler::Inspection {
 public:
  Inspection(const CompiledLoop& loop, const Launcher& launcher, HostPattern& pattern);

  [[nodiscard]] const scheduler::LoopTraits& traits() const { return traits_; }
  GraphStatistics taskStatistics() override;
  std::int64_t taskLevels() override;
  const dag::LeveledDataflow* dataflow() override;
  /// Over all instances, if that form has been inspected.
  [[nodiscard]] std::optional<GraphStatistics> knownStatistics(Form form) const;

  /// Null for a loop in which no task waits.
  const TaskGraph* taskGraph(std::size_t instance, std::size_t loop);
  /// Whether the inspectors that have run met structure that takes more than 32 bits.
  [[nodiscard]] bool sawWideValue() const { return sawWideValue_ || (deviceLevels_ && deviceLevels_->sawWideValue()); }
  /// The device must be present, and the traits must allow it.
  const DeviceLevels& deviceLevels();
  /// Whether every task restores the array, so that each worker can have its own.
  bool isPrivate(int array);
  /// Whether a sample of the tasks shows that the packed form would take more than that.
  bool packsToMoreThan(std::size_t bytes);
  /// Valid once `dataflow` has given a graph.
  [[nodiscard]] const PackedGraph& packedGraph(std::size_t instance) const { return packed_[instance]; }
  /// Whether the packed form needs the array in memory, rather than only within a phase's graph.
  [[nodiscard]] bool outlivesPhase(int array) const;

 private:
  /// The words of an inspector, with the pattern and fresh structure arrays behind them.
  struct HostState {
    Words words;
    std::vector<std::vector<Word>> scratch;
  };
  [[nodiscard]] bool snapshotsAreTooMany() const;
  HostState freshState();
  /// By instance and loop.
  using TaskGraphs = std::vector<std::vector<std::optional<TaskGraph>>>;
  void inspectTasks(bool everyLoop);
  /// Empty if a presumption failed, which it then weakens.
  std::optional<TaskGraphs> trackAll(bool everyLoop);
  [[nodiscard]] bool isRestored(int array) const;
  /// By phase and loop. The launches of a host loop share one, or each would pay for tables of the arrays' size.
  using Trackers = std::map<std::pair<std::size_t, std::size_t>, dag::TaskTracker>;
  dag::SteppedGraph track(const Instance& instance, std::size_t loop, Words& words, Trackers& trackers);
  /// On all cores, if the loop is large and of the kind that allows it. It must not change structure.
  std::optional<dag::SteppedGraph> trackInRanges(const Instance& instance, std::size_t loop, Words words);
  [[nodiscard]] Recorder recorderOf(const Instance& instance, const Words& words) const;

  const CompiledLoop& loop_;
  const Launcher& launcher_;
  HostPattern& pattern_;
  scheduler::LoopTraits traits_;
  std::optional<TaskGraphs> tasks_;
  std::map<int, dag::Presumption> presumptions_;
  std::vector<PackedGraph> packed_;
  const dag::LeveledDataflow* largest_ = nullptr;
  std::optional<DeviceLevels> deviceLevels_;
  std::atomic<bool> sawWideValue_ = false;
};

}  // namespace lcd::runtime
