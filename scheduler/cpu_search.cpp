#include "scheduler/cpu_search.h"

#include <fmt/format.h>

#include <cmath>
#include <queue>

#include "dag/tile_graph.h"
#include "scheduler/occupancy.h"

namespace lcd::scheduler {
namespace {

// Times in microseconds.
constexpr double kPerOperand = 0.0004;
/// What an operand costs on top if another thread may have computed it.
constexpr double kPerImport = 0.001;
constexpr double kPerTile = 0.5;
constexpr double kWakingThreads = 40;
/// Enough for long runs of like nodes, and few enough for their elements to stay in the cache.
constexpr int kSerialCapacity = 4096;

double parallelMicros(const dag::TileGraph& graph, int threads) {
  std::priority_queue<double, std::vector<double>, std::greater<>> idleFrom({}, std::vector<double>(threads));
  std::vector<double> ends(graph.tiles.size());
  for (const dag::Ref tile : graph.order) {
    double start = idleFrom.top();
    idleFrom.pop();
    for (const dag::Ref producer : graph.producers.inputsOf(tile)) start = std::max(start, ends[producer]);
    ends[tile] = start + kPerTile + kPerOperand * static_cast<double>(graph.work[tile]) +
                 kPerImport * static_cast<double>(graph.imports[tile]);
    idleFrom.push(ends[tile]);
  }
  return kWakingThreads + (ends.empty() ? 0 : std::ranges::max(ends));
}

}  // namespace

Prediction searchStreams(const Problem& problem, const dag::LeveledDataflow& graph) {
  const int threads = problem.device.multiprocessors;
  const auto nodes = static_cast<double>(graph.dataflow.nodes.size());
  const int largest = maxTileCapacity(problem.device, graph.dataflow);
  const auto countOf = [](double share) { return std::max(static_cast<int>(std::ceil(share)), 1); };
  const double serial = kPerOperand * (nodes + static_cast<double>(graph.dataflow.graph.inputs.size()));
  Prediction best{{.form = Form::Packed,
                   .protocol = DependenceProtocol::Value,
                   .unroll = problem.options.thread_unroll.value_or(4),
                   .serial = !asksForParallelTasks(problem.options),
                   .tiling = {countOf(nodes / kSerialCapacity), 1, kSerialCapacity},
                   .reason = "threads would cost more than they save"},
                  serial};
  if (!best.schedule.serial) best.schedule.reason = "the options ask for threads";
  if (threads == 1 || serial < 2 * kWakingThreads) return best;

  // Pencils and levels, in tiles that are small enough to keep all threads busy.
  std::vector<Tiling> tilings;
  for (const int side : {threads, 3 * threads}) {
    const int capacity = std::clamp(countOf(1.2 * nodes / (side * side)), 64, largest);
    const int count = countOf(std::sqrt(1.2 * nodes / capacity));
    tilings.push_back({count, count, capacity});
  }
  const double width = nodes / static_cast<double>(graph.levels.statistics.levels);
  tilings.push_back({1, 1, std::clamp(countOf(width / (4 * threads)), 256, kSerialCapacity)});
  std::vector<double> times(tilings.size());
  dag::forEachIndex(tilings.size(), 1, [&](std::size_t k) { times[k] = parallelMicros({graph, tilings[k]}, threads); });

  constexpr double kClearGain = 0.7;
  const auto fastest = std::ranges::min_element(times);
  if (*fastest > kClearGain * serial) return best;
  best.schedule.serial = false;
  best.schedule.tiling = tilings[fastest - times.begin()];
  best.schedule.reason =
      fmt::format("{} threads take {:.0f} us in the cost model, and one {:.0f} us", threads, *fastest, serial);
  best.micros = *fastest;
  return best;
}

}  // namespace lcd::scheduler
