#include "scheduler/cost_model.h"

#include <queue>

#include "scheduler/occupancy.h"

namespace lcd::scheduler {
namespace {

// Fitted to sweeps on an H100.
constexpr Costs kGpuCosts{.launch = 6,
                          .tileHop = 0.095,
                          .globalHop = 0.5,
                          .chunkFetch = 0.9,
                          .batchFetch = 0.8,
                          .chunkIssue = 0.03,
                          .stepIssue = 0.008,
                          .laneStep = 0.03,
                          .pollingWarp = 0.0022,
                          .tileStart = 1.2,
                          .remoteOperand = 0.0003,
                          .bytesPerMicrosecond = 2e6,
                          .cacheBytes = 24e6,
                          .uncachedFetch = 0.9};

constexpr Costs kCpuCosts{.launch = 15,
                          .tileHop = 0,
                          .globalHop = 0.2,
                          .chunkFetch = 0.007,
                          .batchFetch = 0.006,
                          .chunkIssue = 0,
                          .stepIssue = 0,
                          .laneStep = 0,
                          .pollingWarp = 0,
                          .tileStart = 1,
                          .remoteOperand = 0.004,
                          .bytesPerMicrosecond = 4e4,
                          .cacheBytes = 0,
                          .uncachedFetch = 0};

constexpr double kBytesPerOperand = 6;
constexpr double kBytesPerNode = 24;

}  // namespace

const Costs& costsOf(const DeviceFacts& device) { return device.lanes > 1 ? kGpuCosts : kCpuCosts; }

double predictMicros(const dag::Dataflow& dataflow, const ChunkGraph& chunks, const Schedule& schedule,
                     const DeviceFacts& device) {
  const Costs& costs = costsOf(device);
  const int warps = schedule.threads_per_block / device.lanes;
  const std::size_t perMultiprocessor = std::max<std::size_t>(
      1, std::min<std::size_t>(residentThreads(device, dataflow, schedule.unroll) / schedule.threads_per_block,
                               maxTileCapacity(device, dataflow) / chunks.largestTile));
  const std::size_t places = perMultiprocessor * device.multiprocessors;
  const double sharing = std::clamp<double>(static_cast<double>(chunks.tiles()) / device.multiprocessors, 1,
                                            static_cast<double>(perMultiprocessor));
  const auto tileHop = static_cast<float>(costs.tileHop + costs.pollingWarp * warps * sharing);
  const auto globalHop = static_cast<float>(costs.globalHop);
  const double bytes = kBytesPerOperand * dataflow.graph.inputs.size() + kBytesPerNode * dataflow.nodes.size();
  const double fetch = costs.chunkFetch + (bytes > costs.cacheBytes ? costs.uncachedFetch : 0);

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
      return producer == dag::kNone ? 0.0 : doneAt[producer] + (producer >= first ? tileHop : globalHop);
    };
    for (std::uint32_t number = first; number < chunks.tileOffsets[tile + 1]; ++number) {
      const ChunkGraph::Entry& chunk = chunks.entries[number];
      const double sumLanes = chunk.steps ? costs.laneStep * (chunk.logWidth + 2) : 0;
      const double ready = std::max({arrivalOf(chunk.lastInTile), arrivalOf(chunk.deepestRemote),
                                     arrivalOf(chunk.lastRemote), arrivalOf(chunk.beforeSum) + sumLanes});
      double& free = warpFree[(number - first) % warps];
      const int batches = (chunk.steps + schedule.unroll - 1) / schedule.unroll;
      issued = std::max(issued, free) + sharing * (costs.chunkIssue + costs.stepIssue * batches * schedule.unroll +
                                                   costs.remoteOperand * chunk.remote);
      free = std::max(ready, issued + fetch + costs.batchFetch * std::max(batches - 1, 0) + sumLanes);
      doneAt[number] = static_cast<float>(free);
    }
    residentEnds.push(std::ranges::max(warpFree));
    end = std::max(end, std::ranges::max(warpFree));
  }

  return costs.launch + std::max(end, bytes / costs.bytesPerMicrosecond);
}

}  // namespace lcd::scheduler
