#include "dag/regions.h"

#include <algorithm>
#include <numeric>

namespace lcd::dag {
namespace {

constexpr std::size_t kSmallestRegion = 512;
constexpr double kLargeShare = 0.2;

void forEachEdge(const Graph& graph, Ref first, Ref node, auto visit) {
  for (const Ref input : graph.inputsOf(node))
    if (isNode(input) && input >= first) visit(input);
}

/// Appends the ends of the regions into which the range is cut.
void cut(const Graph& graph, Ref first, Ref end, int cuts, std::vector<Ref>& bounds) {
  const std::size_t size = end - first;
  if (cuts > 0 && size >= 2 * kSmallestRegion) {
    std::vector<Ref> lastReader(size);
    for (Ref node = first; node < end; ++node)
      forEachEdge(graph, first, node, [&](Ref input) { lastReader[input - first] = node; });
    std::vector<std::int32_t> live(size + 1);
    for (std::size_t node = 0; node < size; ++node)
      if (lastReader[node]) ++live[node + 1], --live[lastReader[node] - first + 1];
    std::partial_sum(live.begin(), live.end(), live.begin());
    const auto peak = std::max_element(live.begin() + static_cast<std::ptrdiff_t>(size / 3),
                                       live.end() - static_cast<std::ptrdiff_t>(size / 3));
    if (*peak >= kLargeShare * static_cast<double>(size)) {
      const auto middle = static_cast<Ref>(first + (peak - live.begin()));
      cut(graph, first, middle, cuts - 1, bounds);
      return cut(graph, middle, end, cuts - 1, bounds);
    }
  }
  bounds.push_back(end);
}

}  // namespace

std::vector<Ref> cutIntoRegions(const Graph& graph, int cuts) {
  std::vector<Ref> bounds{0};
  cut(graph, 0, graph.size(), cuts, bounds);
  return bounds;
}

Regions::Regions(const Graph& graph, int cuts) : bounds(cutIntoRegions(graph, cuts)), positionOf(graph.size()) {
  std::vector<std::uint32_t> level(graph.size());
  std::vector<std::uint32_t> latest(graph.size(), kNone);
  std::uint32_t depth = 0;
  for (std::size_t region = 1; region < bounds.size(); ++region) {
    const Ref first = bounds[region - 1];
    const std::uint32_t firstLevel = depth;
    for (Ref node = first; node < bounds[region]; ++node) {
      level[node] = firstLevel;
      forEachEdge(graph, first, node, [&](Ref input) { level[node] = std::max(level[node], level[input] + 1); });
      depth = std::max(depth, level[node] + 1);
    }
    // Just before its first reader a node is soon merged away. Long before it, it would be a column of many rows.
    for (Ref node = bounds[region]; node-- > first;) {
      if (latest[node] != kNone) level[node] = latest[node];
      forEachEdge(graph, first, node, [&](Ref input) { latest[input] = std::min(latest[input], level[node] - 1); });
    }
  }
  levels = groupBy(upTo(graph.size()), depth, [&](Ref node) { return level[node]; });
  for (std::uint32_t position = 0; position < graph.size(); ++position) positionOf[levels.items[position]] = position;
}

}  // namespace lcd::dag
