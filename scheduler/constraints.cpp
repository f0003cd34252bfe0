// What options and schedules must satisfy.

#include <fmt/format.h>

#include <bit>

#include "scheduler/occupancy.h"
#include "scheduler/scheduler.h"

namespace lcd::scheduler {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kNarrowestWarp = 32;
constexpr std::int64_t kMaxCells = 1 << 24;

template <class... Args>
void demand(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

bool isUnrollFactor(int factor) { return factor > 0 && factor <= 8 && std::has_single_bit<unsigned>(factor); }

bool waitsOnTasks(DependenceProtocol protocol) {
  return protocol == DependenceProtocol::Counters || protocol == DependenceProtocol::Flags;
}

void validateDirect(const Schedule& schedule, const Problem& problem) {
  const int warp = problem.device.lanes;
  const int lanes = schedule.lanes_per_task;
  if (schedule.serial) {
    demand(schedule.threads_per_block == 1 && lanes == 1 && schedule.protocol == DependenceProtocol::Auto,
           "a serial schedule has one thread, one lane and no dependence protocol");
    return;
  }
  const bool sharesWarp =
      schedule.protocol == DependenceProtocol::Value && problem.traits.gathers && lanes > 0 && warp % lanes == 0;
  demand(sharesWarp || lanes == 1 || lanes == warp || lanes == schedule.threads_per_block,
         "a task has 1 lane, one warp, or the whole block of {} threads, not {} lanes; with n_warp above 1, leave "
         "threads_per_block unset",
         schedule.threads_per_block, lanes);
  demand(!schedule.by_level || (sharesWarp && warp > 1 && problem.traits.hasLevelKernel),
         "by_level is for tasks on a GPU that share warps, and wait for values that the pattern arguments name");
  if (schedule.protocol != DependenceProtocol::Value) return;
  demand(!problem.traits.needsInspector,
         "in the direct form, dependence_protocol = Value needs a proof that each task writes only its own "
         "element, and few snapshots; use Flags or Counters");
  demand(sharesWarp || lanes >= warp, "with dependence_protocol = Value a task of this loop needs a whole warp");
}

void validatePacked(const Schedule& schedule, const Problem& problem) {
  const dag::LeveledDataflow* graph = problem.inspection.dataflow();
  demand(graph, "{}, so the loop has no packed form", problem.traits.obstacleToPacking);
  demand(!waitsOnTasks(schedule.protocol), "the packed form uses each value as its own flag");
  demand(!schedule.serial || (problem.device.lanes == 1 && schedule.protocol == DependenceProtocol::Value &&
                              schedule.mode == ExecutionMode::SyncFree && schedule.threads_per_block == 1),
         "the packed form is not serial, except in sync-free mode on a CPU");
  demand(schedule.tail >= 0 && schedule.tail <= dag::kMaxTail, "a tail has 0 to {} terms", dag::kMaxTail);

  const auto [slabs, crossSlabs, capacity] = schedule.tiling;
  demand(slabs > 0 && crossSlabs > 0 && std::int64_t{slabs} * crossSlabs <= kMaxCells,
         "a tiling has 1 to {} cells, not {} x {}", kMaxCells, slabs, crossSlabs);
  const int most = maxTileCapacity(problem.device, graph->dataflow);
  demand(capacity > 0 && capacity <= most, "a tile on this device holds 1 to {} nodes, not {}", most, capacity);
}

void validateStaged(const Schedule& schedule, const Problem& problem) {
  demand(problem.staging.obstacle().empty(), "{}, so the loop has no staged form", problem.staging.obstacle());
  demand(schedule.mode == ExecutionMode::SyncFree, "the staged form is sync-free");
  const auto [cuts, termsPerHop, passes] = schedule.staging;
  demand(std::min({cuts, termsPerHop, passes}) >= 0, "the numbers of a staging are not negative");
}

}  // namespace

void checkOptions(const Options& options) {
  const int unroll = options.thread_unroll.value_or(1);
  const int warps = options.n_warp.value_or(1);
  const int threads = options.threads_per_block.value_or(kNarrowestWarp);
  demand(isUnrollFactor(unroll), "thread_unroll must be 1, 2, 4 or 8, not {}", unroll);
  demand(unroll == 1 || !options.thread_map.empty(), "thread_unroll above 1 needs thread_map");
  demand(warps > 0 && warps <= kMaxThreads / kNarrowestWarp, "n_warp must be 1 to 32, not {}", warps);
  demand(warps == 1 || !options.thread_map.empty(), "n_warp above 1 needs thread_map");
  demand(threads > 0 && threads <= kMaxThreads && threads % kNarrowestWarp == 0,
         "threads_per_block must be a multiple of 32 up to 1024, not {}", threads);
  demand(!options.threads_per_block || threads >= warps * kNarrowestWarp,
         "n_warp = {} does not fit in threads_per_block = {}", warps, threads);
  demand(options.thread_map.empty() || options.thread_map != options.block_map,
         "block_map and thread_map name the same loop");
  demand(options.execution_mode != ExecutionMode::Wavefront || options.dependence_protocol == DependenceProtocol::Auto,
         "dependence_protocol has no meaning in wavefront mode, where nothing waits");
  demand(options.sync_free_ready_count == 0 || options.dependence_protocol == DependenceProtocol::Counters,
         "sync_free_ready_count needs dependence_protocol = Counters");
  const bool isSpecialised = options.form == Form::Packed || options.form == Form::Staged;
  demand(!isSpecialised || !waitsOnTasks(options.dependence_protocol),
         "the {} form uses each value as its own flag; Counters and Flags need the direct form",
         toString(options.form));
  demand(!isSpecialised || !options.n_warp, "n_warp needs the direct form");
  demand(options.form != Form::Staged || options.execution_mode != ExecutionMode::Wavefront,
         "the staged form is sync-free");
  demand(options.expected_runs.value_or(1) > 0, "expected_runs must be at least 1");
  demand(options.expected_columns > 0, "expected_columns must be at least 1");
}

void checkBlock(int threads, const DeviceFacts& device) {
  demand(threads > 0 && threads <= device.max_threads_per_block && threads % device.lanes == 0,
         "a block on this device has a multiple of {} threads up to {}, not {}", device.lanes,
         device.max_threads_per_block, threads);
}

void validate(const Schedule& schedule, const Problem& problem) {
  const Options& options = problem.options;
  const DeviceFacts& device = problem.device;
  const auto obeys = [](auto chosen, auto option, const char* name) {
    demand(option == decltype(option){} || chosen == option, "the schedule contradicts the option {}", name);
  };
  obeys(schedule.form, options.form, "form");
  obeys(schedule.mode, options.execution_mode, "execution_mode");
  obeys(schedule.protocol, options.dependence_protocol, "dependence_protocol");
  obeys(schedule.unroll, options.thread_unroll, "thread_unroll");
  // A CPU block is one thread, whatever the options ask of a GPU.
  if (device.lanes > 1) {
    obeys(schedule.threads_per_block, options.threads_per_block, "threads_per_block");
    obeys(schedule.lanes_per_task / device.lanes, options.n_warp, "n_warp");
  }

  demand(schedule.form != Form::Auto && schedule.form != Form::Parallel,
         "a schedule's form is direct, packed or staged");
  demand(schedule.mode != ExecutionMode::Auto, "a schedule's mode is wavefront or sync-free");
  demand(
      schedule.serial || (schedule.mode == ExecutionMode::SyncFree) == (schedule.protocol != DependenceProtocol::Auto),
      "a sync-free schedule needs a dependence protocol, and a wavefront schedule has none");
  demand(isUnrollFactor(schedule.unroll), "a schedule's unroll is 1, 2, 4 or 8");
  if (!schedule.serial) checkBlock(schedule.threads_per_block, device);
  if (schedule.form == Form::Direct)
    validateDirect(schedule, problem);
  else
    validatePacked(schedule, problem);
  if (schedule.form == Form::Staged) validateStaged(schedule, problem);
}

}  // namespace lcd::scheduler
