#pragma once

#include "dag/stages.h"
#include "lcd/options.h"

namespace lcd::scheduler {

/// What is known of a loop and its arguments before any inspection.
struct LoopTraits {
  /// Empty if the loop has a packed form; else the line that rules it out, and why.
  std::string obstacleToPacking;
  /// Whether some task waits for another, and whether only an inspector can tell which.
  bool ordered = false;
  bool needsInspector = false;
  /// Whether tasks that wait for values need a snapshot of what later ones write.
  bool readsAhead = false;
  bool hasLaneLoops = false;
  bool hasRestorableScratch = false;
  /// Whether tasks that wait for each other's values can share a warp.
  bool gathers = true;
  /// Whether the device can then find their levels by itself.
  bool hasLevelKernel = true;
  std::int64_t tasks = 0;
  /// Of the largest array: a measure of the work in one run.
  std::int64_t elements = 0;
};

/// The graphs of the concrete pattern. Each is built on first use, which is most of the cost of planning.
class Inspection {
 public:
  virtual ~Inspection() = default;
  virtual GraphStatistics taskStatistics() = 0;
  /// Of a whole run on a GPU. With a level kernel this takes about as long as one direct run.
  virtual std::int64_t taskLevels() = 0;
  /// The largest phase's graph, or null if this pattern cannot be packed; the traits then say why.
  virtual const dag::LeveledDataflow* dataflow() = 0;
};

/// The largest phase's graph, staged.
class Stager {
 public:
  virtual ~Stager() = default;
  /// False if even the packed form would exceed the memory budget.
  virtual bool hasRoomToPack() = 0;
  /// Empty if the loop has a staged form; else the line that rules it out, and why.
  virtual const std::string& obstacle() = 0;
  /// Those of the ascending `cuts` that give more regions than the one before.
  virtual std::vector<int> distinctCuts(std::vector<int> cuts) = 0;
  /// Null if they are past the layout's limits. Safe to call from several threads, with different settings.
  virtual const dag::Stages* stages(const Staging& staging) = 0;
  /// Keeps short of settings that have let rounding errors grow too much, with the coefficients at hand.
  [[nodiscard]] virtual Staging restrained(Staging staging) const = 0;
};

struct Problem {
  const DeviceFacts& device;
  const Options& options;
  const LoopTraits& traits;
  Inspection& inspection;
  std::int64_t expectedRuns;
  Stager& staging;
};

inline bool asksForParallelTasks(const Options& options) {
  return options.execution_mode != ExecutionMode::Auto || options.dependence_protocol != DependenceProtocol::Auto;
}

/// Throws if the options are meaningless or contradict each other.
void checkOptions(const Options& options);

/// Throws unless the device has blocks of that many threads.
void checkBlock(int threads, const DeviceFacts& device);

/// The built-in choice, within the options.
Schedule propose(const Problem& problem);

/// Other schedules that the options permit, and that are worth timing beside the built-in choice.
std::vector<Schedule> alternativesTo(const Schedule& chosen, const Problem& problem);

/// Throws if the schedule is unsafe for the loop and the device, or contradicts the options.
void validate(const Schedule& schedule, const Problem& problem);

}  // namespace lcd::scheduler
