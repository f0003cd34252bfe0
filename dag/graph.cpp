#include "dag/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace lcd::dag {

Levels::Levels(const Graph& graph) : of(graph.size()) {
  const auto count = static_cast<Ref>(graph.size());
  std::uint32_t deepest = 0;
  std::int64_t edges = 0;
  for (Ref node = 0; node < count; ++node) {
    std::uint32_t level = 0;
    for (const Ref input : graph.inputsOf(node)) {
      if (!isNode(input)) continue;
      level = std::max(level, of[input] + 1);
      ++edges;
    }
    of[node] = level;
    deepest = std::max(deepest, level + 1);
  }
  statistics = {.tasks = count, .edges = edges, .levels = deepest};
  nodes = groupBy(std::views::iota(Ref{0}, static_cast<Ref>(graph.size())), statistics.levels,
                  [&](Ref node) { return of[node]; });
  for (std::size_t level = 0; level < nodes.size(); ++level)
    statistics.widest_level = std::max(statistics.widest_level, std::ssize(nodes[level]));
}

Graph reversed(const Graph& graph) {
  Graph result{Buffer<std::uint32_t>(graph.size() + 2, 0), Buffer<Ref>(graph.inputs.size())};
  for (const Ref producer : graph.inputs) ++result.offsets[producer + 2];
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  for (Ref node = 0; node < graph.size(); ++node)
    for (const Ref producer : graph.inputsOf(node)) result.inputs[result.offsets[producer + 1]++] = node;
  result.offsets.pop_back();
  return result;
}

std::size_t validateEndpoints(const Graph& graph, std::span<const Ref> order) {
  std::vector<bool> done(graph.size());
  std::size_t edges = 0;
  for (const Ref node : order) {
    if (node == kNone) continue;
    if (node >= graph.size() || done[node])
      throw InternalError(fmt::format("the schedule repeats or invents task {}", node));
    for (const Ref producer : graph.inputsOf(node)) {
      if (!isNode(producer)) continue;
      if (producer >= graph.size())
        throw InternalError(fmt::format("task {} depends on {}, which is not a task", node, producer));
      if (!done[producer])
        throw InternalError(fmt::format("task {} is scheduled before task {}, which it depends on", node, producer));
      ++edges;
    }
    done[node] = true;
  }
  if (const auto missing = std::ranges::find(done, false); missing != done.end())
    throw InternalError(fmt::format("the schedule leaves out task {}", missing - done.begin()));
  return edges;
}

}  // namespace lcd::dag
