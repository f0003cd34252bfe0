#include "scheduler/layouts.h"

#include <cmath>
#include <numbers>

#include "scheduler/occupancy.h"

namespace lcd::scheduler {
namespace {

constexpr std::size_t kSmallestSlab = 256;
/// Larger slabs save few hops, unless that leaves many of them.
constexpr double kInputsOfLargeSlab = 40'000;
constexpr double kManySlabs = 48;
/// A block's warps can load about this many chunks in the time of a hop.
constexpr double kChunksPerLevel = 1.3;
constexpr std::size_t kSampledNodes = 251;

int ceilOf(double number) { return std::max(static_cast<int>(std::ceil(number)), 1); }

std::vector<double> slabWidthsOf(std::span<const std::uint32_t> levelOf) {
  std::vector<std::ranges::minmax_result<std::uint32_t>> spans((levelOf.size() + kSmallestSlab - 1) / kSmallestSlab);
  dag::forEachIndex(spans.size(), 8 * dag::kLightGrain / kSmallestSlab, [&](std::size_t slab) {
    auto [least, most] = std::pair(dag::kNone, 0U);
    for (const std::uint32_t level : levelOf.subspan(slab * kSmallestSlab) | std::views::take(kSmallestSlab)) {
      least = std::min(least, level);
      most = std::max(most, level);
    }
    spans[slab] = {least, most};
  });
  std::vector<double> widths;
  for (; spans.size() > 1; spans.resize((spans.size() + 1) / 2)) {
    double levels = 0;
    for (std::size_t slab = 0; slab < spans.size(); ++slab) {
      const auto [least, most] = spans[slab];
      levels += most - least + 1;
      auto& merged = spans[slab / 2];
      merged =
          slab % 2 ? decltype(spans)::value_type{std::min(merged.min, least), std::max(merged.max, most)} : spans[slab];
    }
    widths.push_back(static_cast<double>(levelOf.size()) / levels);
  }
  return widths;
}

}  // namespace

Layouts::Layouts(const Problem& problem, const dag::LeveledDataflow& graph)
    : device_(problem.device),
      options_(problem.options),
      graph_(graph),
      nodes_(static_cast<double>(graph.dataflow.nodes.size())),
      largest_(maxTileCapacity(device_, graph.dataflow)),
      slabWidths_(slabWidthsOf(graph.levels.of)) {
  const auto& nodes = graph.dataflow.nodes;
  // The golden ratio keeps the samples from following a grid's period.
  for (std::size_t k = 0; k < std::min(kSampledNodes, nodes.size()); ++k)
    sampledTerms_.push_back(
        nodes[static_cast<std::size_t>(std::fmod(std::numbers::phi * static_cast<double>(k), 1) * nodes_)].terms);
}

Schedule Layouts::untiled(Layout layout) const {
  constexpr int kLongTail = 5;
  const int tail = layout.longTail ? kLongTail : dag::kUsualTail;
  return {.form = Form::Packed,
          .protocol = DependenceProtocol::Value,
          .unroll = layout.unroll,
          .tail = device_.lanes > 1 ? tail : 0};
}

double Layouts::nodesPerChunk(Layout layout) const {
  const Schedule schedule = untiled(layout);
  int lanes = 0;
  for (const int terms : sampledTerms_) lanes += 1 << dag::shapeFor(terms, schedule, device_.lanes).logWidth;
  return lanes ? 1.0 * device_.lanes * static_cast<double>(sampledTerms_.size()) / lanes : device_.lanes;
}

int Layouts::guessUnroll() const {
  if (options_.thread_unroll) return *options_.thread_unroll;
  const auto fillsBlock = [&](int unroll) {
    return residentThreads(device_, graph_.dataflow, unroll) == device_.max_threads_per_block;
  };
  if ((!fillsBlock(4) && fillsBlock(2)) || spillsInAnyBlock(graph_.dataflow, 4)) return 2;
  if (spillsInAnyBlock(graph_.dataflow, 8)) return 4;
  // More terms in flight lengthen a hop. They pay where they let fewer chunks hold a wide level.
  constexpr double kWideLevel = 4;
  const double width = nodes_ / static_cast<double>(std::max<std::int64_t>(graph_.levels.statistics.levels, 1));
  const double usual = nodesPerChunk({.unroll = 4});
  return nodesPerChunk({.unroll = 8}) > 1.7 * usual && width > kWideLevel * usual ? 8 : 4;
}

double Layouts::slabSize(Layout layout) const {
  const double rows = nodesPerChunk(layout);
  const double large = kInputsOfLargeSlab * nodes_ / static_cast<double>(graph_.dataflow.graph.inputs.size() + 1);
  const double most = std::min<double>(std::max(large, nodes_ / kManySlabs), largest_);
  // No warp should be left without a chunk.
  const int warps = halfBlock(device_) / device_.lanes;
  double size = kSmallestSlab;
  for (std::size_t next = 1; next < slabWidths_.size(); ++next) {
    if (2 * size > most || (slabWidths_[next] > kChunksPerLevel * rows && size >= warps * rows)) break;
    size *= 2;
  }
  return size;
}

Layout Layouts::guess() const {
  Layout layout{.unroll = guessUnroll()};
  // Wide levels gain from a longer tail if it saves each node half of its lanes.
  layout.longTail = layout.unroll == 8 && nodesPerChunk({.unroll = 8, .longTail = true}) > 1.7 * nodesPerChunk(layout);
  // Slabs that the device cannot hold at once wait for each other. Finding strands takes a pass over the graph.
  const bool slabsQueue = nodes_ / slabSize(layout) > 2 * device_.multiprocessors;
  layout.across = slabsQueue && graph_.tiler.strands().count > 0;
  return layout;
}

/// With some room, as the two cuts do not fill all cells alike.
Tiling Layouts::squares(double size) const {
  const int slabs = ceilOf(std::sqrt(nodes_ / size));
  return {slabs, ceilOf(nodes_ / size / slabs), std::min(ceilOf(1.25 * size), largest_)};
}

Tiling Layouts::pencils(double strandsPerTile) const {
  const auto [count, reach] = graph_.tiler.strands();
  const auto strands = static_cast<double>(count);
  const double length = nodes_ / strands;
  strandsPerTile = std::max(std::min(strandsPerTile, std::floor(largest_ / length) - 1), 1.0);
  // Strands reach back by about one plane.
  const double planesPerSlab = std::exp2(std::floor(std::log2(strandsPerTile) / 2));
  const int slabs = ceilOf(std::round(strands / std::max(reach, 1.0) / planesPerSlab));
  return {slabs, ceilOf(strands / slabs / strandsPerTile),
          std::min(ceilOf(1.25 * (strandsPerTile + 1) * length), largest_)};
}

Schedule Layouts::scheduleOf(Layout layout) const {
  Schedule schedule = untiled(layout);
  const double scale = std::exp2(layout.doublings);
  const std::vector<int> counts = threadCounts(schedule);
  schedule.threads_per_block = counts[(counts.size() - 1) / 2];
  if (layout.across && graph_.tiler.strands().count > 0) {
    schedule.tiling = pencils(2 * scale * std::exp2(std::round(std::log2(nodesPerChunk(layout)))));
    schedule.threads_per_block = counts.back();
    return schedule;
  }
  const double size = std::clamp<double>(scale * slabSize(layout), 1, largest_);
  schedule.tiling = nodes_ <= size  ? Tiling{1, 1, largest_}
                    : layout.across ? squares(size)
                                    : Tiling{ceilOf(nodes_ / size), 1, ceilOf(size)};
  return schedule;
}

std::vector<int> Layouts::threadCounts(const Schedule& schedule) const {
  if (device_.lanes == 1) return {1};
  if (options_.threads_per_block) return {*options_.threads_per_block};
  const int half = halfBlock(device_);
  return {std::max(half / 2, device_.lanes), half, residentThreads(device_, graph_.dataflow, termsInFlight(schedule))};
}

}  // namespace lcd::scheduler
