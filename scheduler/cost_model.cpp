#include "scheduler/cost_model.h"

#include <queue>

#include "scheduler/occupancy.h"

namespace lcd::scheduler {
namespace {

// Fitted to sweeps on an H100.
constexpr Costs kGpuCosts{.launch = 5.2,
                          .tileHop = 0.103,
                          .globalHop = 0.55,
                          .pollingWarp = 0.0017,
                          .laneSum = 0.25,
                          .laneStep = 0.056,
                          .laneTerm = 0.011,
                          .chunkFetch = 0.71,
                          .batchFetch = 0.21,
                          .cacheBytes = 24e6,
                          .uncachedFetch = 0.69,
                          .chunkIssue = 0.04,
                          .rowIssue = 0.0011,
                          .stepIssue = 0.0056,
                          .remoteRun = 0.00045,
                          .tileStart = 0.32,
                          .bytesPerMicrosecond = 2.6e6};

constexpr Costs kCpuCosts{.launch = 15,
                          .globalHop = 0.2,
                          .chunkFetch = 0.007,
                          .batchFetch = 0.006,
                          .remoteRun = 0.004,
                          .tileStart = 1,
                          .bytesPerMicrosecond = 4e4};

constexpr double kBytesPerOperand = 6;
constexpr double kBytesPerNode = 24;

double bytesOf(const dag::Dataflow& dataflow) {
  return kBytesPerOperand * dataflow.graph.inputs.size() + kBytesPerNode * dataflow.nodes.size();
}

}  // namespace

const Costs& costsOf(const DeviceFacts& device) { return device.lanes > 1 ? kGpuCosts : kCpuCosts; }

double predictMicros(const dag::Dataflow& dataflow, const ChunkGraph& chunks, const Schedule& schedule,
                     const DeviceFacts& device, const Costs& costs) {
  const int warps = schedule.threads_per_block / device.lanes;
  const std::size_t perMultiprocessor = std::max<std::size_t>(
      1, std::min<std::size_t>(residentThreads(device, dataflow, termsInFlight(schedule)) / schedule.threads_per_block,
                               maxTileCapacity(device, dataflow) / chunks.largestTile));
  const std::size_t places = perMultiprocessor * device.multiprocessors;
  const double sharing = std::clamp<double>(static_cast<double>(chunks.tiles()) / device.multiprocessors, 1,
                                            static_cast<double>(perMultiprocessor));
  const double tileHop = costs.tileHop + costs.pollingWarp * warps * sharing;
  const double uncached = bytesOf(dataflow) > costs.cacheBytes ? costs.uncachedFetch : 0;
  const double laneSum = costs.laneSum + costs.laneTerm * schedule.unroll;

  std::priority_queue<double, std::vector<double>, std::greater<>> residentEnds;
  dag::Buffer<float> doneAt(chunks.entries.size());
  std::vector<double> warpFree(warps);
  double end = 0;
  for (std::size_t tile = 0; tile < chunks.tiles(); ++tile) {
    double start = costs.tileStart;
    if (residentEnds.size() == places) {
      start += residentEnds.top();
      residentEnds.pop();
    }
    std::ranges::fill(warpFree, start);
    double issued = start;
    const std::uint32_t first = chunks.tileOffsets[tile];
    const auto arrivalOf = [&](ChunkGraph::Producer producer) {
      return producer == dag::kNone ? 0.0 : doneAt[producer] + (producer >= first ? tileHop : costs.globalHop);
    };
    for (std::uint32_t number = first; number < chunks.tileOffsets[tile + 1]; ++number) {
      const ChunkGraph::Entry& chunk = chunks.entries[number];
      const double sumLanes = chunk.steps ? laneSum + costs.laneStep * chunk.logWidth : 0;
      const double ready = std::max({arrivalOf(chunk.lastInTile), arrivalOf(chunk.deepestRemote),
                                     arrivalOf(chunk.lastRemote), arrivalOf(chunk.beforeSum) + sumLanes});
      double& free = warpFree[(number - first) % warps];
      const int batches = (chunk.steps + schedule.unroll - 1) / schedule.unroll;
      const double issue = costs.chunkIssue + costs.rowIssue * chunk.rows +
                           costs.stepIssue * batches * schedule.unroll + costs.remoteRun * chunk.remoteRuns;
      issued = std::max(issued, free) + sharing * issue;
      const double fetch = costs.chunkFetch + uncached + (costs.batchFetch + uncached) * std::max(batches - 1, 0);
      free = std::max(ready, issued + fetch + sumLanes);
      doneAt[number] = static_cast<float>(free);
    }
    residentEnds.push(std::ranges::max(warpFree));
    end = std::max(end, std::ranges::max(warpFree));
  }

  return costs.launch + end + bytesOf(dataflow) / costs.bytesPerMicrosecond;
}

double estimateMicros(const dag::LeveledDataflow& graph, const Schedule& schedule, const DeviceFacts& device) {
  const Costs& costs = costsOf(device);
  const auto levels = static_cast<double>(graph.levels.statistics.levels);
  const double crossings = std::min<double>(levels, schedule.tiling.slabs + schedule.tiling.cross_slabs);
  const double tileHop = costs.tileHop + costs.pollingWarp * schedule.threads_per_block / device.lanes;
  return costs.launch + tileHop * (levels - crossings) + costs.globalHop * crossings +
         2 * bytesOf(graph.dataflow) / costs.bytesPerMicrosecond;
}

}  // namespace lcd::scheduler
