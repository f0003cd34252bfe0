#include "dag/coarsening.h"

#include <array>

namespace lcd::dag {

Graph quotient(const Graph& graph, const Groups& groups, std::span<const std::uint32_t> groupOf) {
  const Parts parts(groups.size(), grainFor(groups.size(), graph.inputs.size()));
  std::vector<Graph> ofPart(parts.size());
  parts.forEach([&](std::size_t part, std::size_t begin, std::size_t end) {
    // A small cache of the edges that were added last catches most repeats.
    std::array<std::uint64_t, 1021> recent;
    recent.fill(~std::uint64_t{0});
    Graph edges;
    for (std::size_t group = begin; group < end; ++group) {
      for (const Ref node : groups[group]) {
        for (const Ref input : graph.inputsOf(node)) {
          if (!isNode(input) || groupOf[input] == group) continue;
          const std::uint64_t edge = group << 32 | groupOf[input];
          if (std::exchange(recent[groupOf[input] % recent.size()], edge) != edge)
            edges.inputs.push_back(groupOf[input]);
        }
      }
      edges.closeNode();
    }
    ofPart[part] = std::move(edges);
  });

  Graph result;
  for (const Graph& edges : ofPart) {
    for (const std::uint32_t end : std::span(edges.offsets).subspan(1))
      result.offsets.push_back(result.inputs.size() + end);
    result.inputs.insert(result.inputs.end(), edges.inputs.begin(), edges.inputs.end());
  }
  return result;
}

Buffer<Ref> crossOrder(const Graph& graph) {
  // Depth first from the last node, always into the latest input that is left.
  enum class State : std::uint8_t { New, Expanded, Listed };
  Buffer<State> states(graph.size(), State::New);
  Buffer<Ref> order;
  order.reserve(graph.size());
  std::vector<Ref> stack;
  for (auto sink = static_cast<Ref>(graph.size()); sink-- > 0;) {
    for (stack.push_back(sink); !stack.empty();) {
      const Ref node = stack.back();
      if (states[node] != State::New) {
        if (std::exchange(states[node], State::Listed) == State::Expanded) order.push_back(node);
        stack.pop_back();
        continue;
      }
      states[node] = State::Expanded;
      const std::ptrdiff_t firstInput = std::ssize(stack);
      for (const Ref input : graph.inputsOf(node))
        if (isNode(input) && states[input] == State::New) stack.push_back(input);
      if (!std::is_sorted(stack.begin() + firstInput, stack.end())) std::sort(stack.begin() + firstInput, stack.end());
    }
  }
  return order;
}

Buffer<Ref> strandOffsets(std::span<const std::uint32_t> levelOf) {
  // The nodes of one task need not come in the order of their levels.
  constexpr std::uint32_t kLeastFall = 8;
  const Parts parts(levelOf.size(), 4 * kLightGrain);
  std::vector<std::vector<Ref>> ofPart(parts.size());
  parts.forEach([&](std::size_t part, std::size_t begin, std::size_t end) {
    for (std::size_t node = begin; node < end; ++node)
      if (node == 0 || levelOf[node] + kLeastFall <= levelOf[node - 1]) ofPart[part].push_back(node);
  });
  Buffer<Ref> offsets;
  for (const auto& starts : ofPart) offsets.insert(offsets.end(), starts.begin(), starts.end());
  offsets.push_back(levelOf.size());
  return offsets;
}

}  // namespace lcd::dag
