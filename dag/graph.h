#pragma once

#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <utility>

#include "dag/buffer.h"
#include "lcd/schedule.h"

namespace lcd::dag {

/// A node's number, or with `kElementBit` an input that no node produces.
using Ref = std::uint32_t;
constexpr Ref kElementBit = 0x8000'0000;
constexpr Ref kNone = 0xffff'ffff;
constexpr bool isNode(Ref ref) { return ref < kElementBit; }

inline auto upTo(std::size_t count) { return std::views::iota(Ref{0}, static_cast<Ref>(count)); }

/// The pattern, or the traced function, needs more than a graph's numbering allows.
class TooLarge : public InputError {
 public:
  explicit TooLarge(const std::string& what, const std::string& culprit = "pattern")
      : InputError("the " + culprit + " is too large: " + what) {}
};

/// A DAG whose nodes are numbered in serial order, so every edge points to a higher number.
struct Graph {
  Buffer<std::uint32_t> offsets{0};
  Buffer<Ref> inputs;

  [[nodiscard]] std::size_t size() const { return offsets.size() - 1; }
  [[nodiscard]] std::span<const Ref> inputsOf(std::size_t node) const {
    return {inputs.data() + offsets[node], inputs.data() + offsets[node + 1]};
  }
  /// Ends a node that has the inputs added since the last one.
  void closeNode() {
    if (inputs.size() >= kNone || offsets.size() >= kElementBit) throw TooLarge("over 2^32 edges or 2^31 tasks");
    offsets.push_back(static_cast<std::uint32_t>(inputs.size()));
  }
};

/// Items sorted into groups, keeping their order within each.
struct Groups {
  Buffer<std::uint32_t> offsets;
  Buffer<std::uint32_t> items;

  [[nodiscard]] std::size_t size() const { return offsets.size() - 1; }
  [[nodiscard]] std::span<const std::uint32_t> operator[](std::size_t group) const {
    return {items.data() + offsets[group], items.data() + offsets[group + 1]};
  }
};

/// A counting sort of `items` by `keyOf`, which is below `groups` and is called from several threads.
template <class Items, class KeyOf>
Groups groupBy(const Items& items, std::size_t groups, KeyOf keyOf) {
  const std::size_t size = std::ranges::size(items);
  // Each part has a counter for every group, and these must stay few beside the items.
  const Parts parts(size, std::max(kLightGrain, 8 * groups));
  std::vector<Buffer<std::uint32_t>> next(parts.size());
  parts.forEach([&](std::size_t part, std::size_t begin, std::size_t end) {
    next[part].assign(groups, 0);
    for (std::size_t k = begin; k < end; ++k) ++next[part][keyOf(items[k])];
  });
  Groups result{Buffer<std::uint32_t>(groups + 1), Buffer<std::uint32_t>(size)};
  std::uint32_t total = 0;
  for (std::size_t group = 0; group < groups; ++group) {
    result.offsets[group] = total;
    for (auto& ofPart : next) total += std::exchange(ofPart[group], total);
  }
  result.offsets[groups] = total;
  parts.forEach([&](std::size_t part, std::size_t begin, std::size_t end) {
    for (std::size_t k = begin; k < end; ++k) result.items[next[part][keyOf(items[k])]++] = items[k];
  });
  return result;
}

/// A node's level is the length of the longest path to it.
struct Levels {
  explicit Levels(const Graph& graph);

  Buffer<std::uint32_t> of;
  Groups nodes;
  GraphStatistics statistics;
};

/// The same edges, listed by producer. Every input must be a node.
Graph reversed(const Graph& graph);

/// Throws unless each edge joins two nodes and its producer comes first in `order`, which lists every node once and
/// may be padded with `kNone`. Gives the number of edges.
std::size_t validateEndpoints(const Graph& graph, std::span<const Ref> order);

}  // namespace lcd::dag
