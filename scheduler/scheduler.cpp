#include "scheduler/scheduler.h"

#include <fmt/format.h>

#include "scheduler/cost_model.h"
#include "scheduler/cpu_search.h"
#include "scheduler/gathering.h"
#include "scheduler/packing_payoff.h"
#include "scheduler/staged_search.h"

namespace lcd::scheduler {
namespace {

/// Roughly, in microseconds.
constexpr double kSerialPerElement = 0.0013;
/// So many runs repay the packing of any loop that it speeds up.
constexpr std::int64_t kManyGpuRuns = 1000;
constexpr std::int64_t kManyCpuRuns = 100;
constexpr std::int64_t kFewElements = 2048;
/// Shorter inner loops leave most of a warp idle.
constexpr std::int64_t kElementsForLanes = 8;

bool isGpu(const Problem& problem) { return problem.device.lanes > 1; }

double serialMicros(const Problem& problem) { return kSerialPerElement * static_cast<double>(problem.traits.elements); }

/// A snapshot spares the inspector, but only tasks that gather make up for losing the inspector's order.
bool waitsOnValues(const Problem& problem) {
  const LoopTraits& traits = problem.traits;
  return !traits.needsInspector &&
         (!traits.readsAhead || (isGpu(problem) && traits.gathers && !problem.options.n_warp));
}

Schedule direct(const Problem& problem, std::string reason) {
  const auto& [device, options, traits, inspection, runs, staging] = problem;
  Schedule schedule{.form = Form::Direct, .unroll = options.thread_unroll.value_or(1), .reason = std::move(reason)};
  const bool threadsPay =
      !traits.ordered && device.multiprocessors > 1 && serialMicros(problem) > 4 * costsOf(device).launch;
  if (!isGpu(problem) && !asksForParallelTasks(options) && !threadsPay) {
    schedule.serial = true;
    return schedule;
  }

  const bool waits = traits.ordered || options.dependence_protocol != DependenceProtocol::Auto;
  schedule.mode = options.execution_mode != ExecutionMode::Auto ? options.execution_mode
                  : waits                                       ? ExecutionMode::SyncFree
                                                                : ExecutionMode::Wavefront;
  if (schedule.mode == ExecutionMode::SyncFree)
    schedule.protocol = options.dependence_protocol != DependenceProtocol::Auto ? options.dependence_protocol
                        : waitsOnValues(problem)                                ? DependenceProtocol::Value
                                                                                : DependenceProtocol::Flags;
  if (!isGpu(problem)) return schedule;

  if (traits.ordered && traits.gathers && schedule.protocol == DependenceProtocol::Value && !options.n_warp) {
    Schedule shared = gathering(problem);
    shared.reason = std::move(schedule.reason);
    return shared;
  }
  const bool wantsWarp = options.n_warp || !options.thread_map.empty() || traits.hasRestorableScratch ||
                         (traits.ordered && schedule.protocol == DependenceProtocol::Value) ||
                         (traits.hasLaneLoops && traits.elements > kElementsForLanes * traits.tasks);
  schedule.lanes_per_task = wantsWarp ? options.n_warp.value_or(1) * device.lanes : 1;
  schedule.threads_per_block =
      options.threads_per_block.value_or(schedule.lanes_per_task > device.lanes ? schedule.lanes_per_task : 128);
  return schedule;
}

/// Empty if packing is worth a try.
std::string reasonNotToPack(const Problem& problem) {
  const auto& [device, options, traits, inspection, runs, staging] = problem;
  if (options.form == Form::Packed || options.form == Form::Staged) return {};
  if (options.form == Form::Direct || options.n_warp || options.dependence_protocol == DependenceProtocol::Counters ||
      options.dependence_protocol == DependenceProtocol::Flags)
    return "the options ask for the direct form";
  if (!traits.obstacleToPacking.empty()) return "the loop has no packed form";
  if (options.dependence_protocol == DependenceProtocol::Value && traits.needsInspector) return {};
  if (!traits.ordered) return "no task waits for another";
  if (!isGpu(problem) && !asksForParallelTasks(options) && traits.elements < kFewElements)
    return "so small a loop would gain nothing";
  const bool sharesColumns =
      isGpu(problem) && options.expected_columns > 1 && traits.hasLevelKernel && !traits.readsAhead;
  if (!sharesColumns && runs >= (isGpu(problem) ? kManyGpuRuns : kManyCpuRuns)) return {};
  if (isGpu(problem) && packingPays(problem, direct(problem, {}))) return {};
  if (sharesColumns) return fmt::format("packing would not pay for {} columns at once", options.expected_columns);
  return fmt::format("packing would not pay in {} run{}", runs, runs == 1 ? "" : "s");
}

}  // namespace

Schedule propose(const Problem& problem) {
  if (isGpu(problem) && problem.options.threads_per_block)
    checkBlock(*problem.options.threads_per_block, problem.device);
  if (std::string reason = reasonNotToPack(problem); !reason.empty()) return direct(problem, std::move(reason));
  const bool mustPack =
      problem.options.form != Form::Auto ||
      (problem.options.dependence_protocol == DependenceProtocol::Value && problem.traits.needsInspector);
  if (!mustPack && !problem.staging.hasRoomToPack()) return direct(problem, "packing would take too much memory");
  const dag::LeveledDataflow* graph = problem.inspection.dataflow();
  if (!graph && problem.options.form != Form::Auto)
    throw InputError(fmt::format("{}, so the loop has no {} form", problem.traits.obstacleToPacking,
                                 toString(problem.options.form)));
  if (!graph) return direct(problem, "this pattern cannot be packed");
  if (!isGpu(problem) && problem.options.form != Form::Staged &&
      problem.options.execution_mode != ExecutionMode::Wavefront)
    return searchStreams(problem, *graph).schedule;
  const Prediction best = searchPacked(problem, *graph);
  const bool mayStage =
      problem.options.form == Form::Auto && isGpu(problem) && best.schedule.mode == ExecutionMode::SyncFree;
  if (mayStage || problem.options.form == Form::Staged) {
    if (const auto staged = searchStaged(problem, best)) return staged->schedule;
    if (!mayStage) throw InputError(problem.staging.obstacle() + ", so the loop has no staged form");
  }
  return best.schedule;
}

}  // namespace lcd::scheduler
