#include "dag/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace lcd::dag {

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
