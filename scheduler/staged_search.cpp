#include "scheduler/staged_search.h"

#include <fmt/format.h>
#include "scheduler/occupancy.h"

namespace lcd::scheduler {
namespace {

// In microseconds, fitted to sweeps on an H100.
constexpr double kStart = 5.8;
constexpr double kHop = 1.2;
/// For one multiprocessor.
constexpr double kTerm = 3e-4;
constexpr double kNode = 11 * kTerm;
/// To stage one input of the graph, and to stage at all.
constexpr double kPlanningPerInput = 0.1;
constexpr double kPlanningStart = 5000;

constexpr int kPanelThreads = 256;
/// Enough tiles must fit on a multiprocessor not to hold the panels back.
constexpr int kBlocksPerMultiprocessor = 5;
constexpr int kManyCuts = 16;
constexpr int kThrift = 4;

double predictMicros(const DeviceFacts& device, std::size_t hops, std::size_t terms, std::size_t nodes) {
  return kStart + kHop * static_cast<double>(hops) +
         (kTerm * static_cast<double>(terms) + kNode * static_cast<double>(nodes)) / device.multiprocessors;
}

Schedule stagedLike(Schedule schedule, const Problem& problem, const dag::Dataflow& dataflow) {
  const DeviceFacts& device = problem.device;
  schedule.form = Form::Staged;
  schedule.mode = ExecutionMode::SyncFree;
  schedule.protocol = DependenceProtocol::Value;
  schedule.threads_per_block =
      device.lanes > 1
          ? problem.options.threads_per_block.value_or(std::min(kPanelThreads, device.max_threads_per_block))
          : 1;
  schedule.unroll = problem.options.thread_unroll.value_or(2);
  schedule.tail = std::min(schedule.tail, dag::kUsualTail);
  schedule.tiling.capacity =
      std::min(schedule.tiling.capacity, maxTileCapacity(device, dataflow) / kBlocksPerMultiprocessor);
  schedule.staging =
      problem.staging.restrained({.terms_per_hop = static_cast<int>(kHop / kTerm * device.multiprocessors)});
  return schedule;
}

}  // namespace

std::optional<Prediction> searchStaged(const Problem& problem, const Prediction& packed) {
  const dag::LeveledDataflow& graph = *problem.inspection.dataflow();
  const dag::Dataflow& dataflow = graph.dataflow;
  const bool isForced = problem.options.form == Form::Staged;
  const auto pays = [&](double micros) {
    const double planning = kPlanningStart + kPlanningPerInput * static_cast<double>(dataflow.graph.inputs.size());
    return isForced || (packed.micros - micros) * static_cast<double>(problem.expectedRuns) > planning;
  };
  // Halving the levels at least doubles the terms.
  const std::size_t fewestTerms = 2 * graph.levels.statistics.edges;
  if (!pays(predictMicros(problem.device, 1, fewestTerms, dataflow.nodes.size())) ||
      !problem.staging.obstacle().empty())
    return {};

  const Schedule start = stagedLike(packed.schedule, problem, dataflow);
  std::vector<Prediction> candidates;
  for (const int cuts : problem.staging.distinctCuts({0, 1, kManyCuts})) {
    candidates.push_back({start});
    candidates.back().schedule.staging.cuts = cuts;
  }
  const auto predict = [&](Prediction& candidate) {
    const dag::Stages* stages = problem.staging.stages(candidate.schedule.staging);
    if (stages)
      candidate.micros =
          predictMicros(problem.device, stages->network.depth, stages->network.inputs.size(), stages->network.size());
    return stages;
  };
  dag::forEachIndex(candidates.size(), 1, [&](std::size_t k) {
    const dag::Stages* stages = predict(candidates[k]);
    if (!stages || !stages->ranOutOfRoom) return;
    // Shorter rows in the first passes leave room for more passes.
    Prediction thrifty = candidates[k];
    thrifty.schedule.staging.terms_per_hop /= kThrift;
    predict(thrifty);
    if (thrifty.micros < candidates[k].micros) candidates[k] = thrifty;
  });
  Prediction best = std::ranges::min(candidates, {}, &Prediction::micros);
  if (!isForced && !(best.micros < packed.micros)) return {};
  best.schedule.reason =
      fmt::format("the loop is linear, and the cost model gives {:.0f} us a run, against {:.0f} us packed", best.micros,
                  packed.micros);
  return best;
}

}  // namespace lcd::scheduler
