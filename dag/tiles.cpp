#include "dag/tiles.h"

#include <algorithm>
#include <numeric>

namespace lcd::dag {
namespace {

/// Splits each group evenly into pieces of at most `capacity`, and drops the empty ones.
Groups splitEvenly(Groups groups, std::size_t capacity) {
  Buffer<std::uint32_t> offsets{0};
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const std::size_t size = groups[group].size();
    const std::size_t pieces = (size + capacity - 1) / capacity;
    for (std::size_t piece = 1; piece <= pieces; ++piece)
      offsets.push_back(groups.offsets[group] + size * piece / pieces);
  }
  return {std::move(offsets), std::move(groups.items)};
}

}  // namespace

const std::vector<std::uint32_t>& Tiler::crossOrder() const {
  std::call_once(once_, [&] {
    // Depth first from the last node, always into the latest input that is left.
    constexpr std::uint32_t kExpanded = kNone - 1;
    crossOrder_.assign(graph_.size(), kNone);
    std::uint32_t next = 0;
    std::vector<Ref> stack;
    for (auto sink = static_cast<Ref>(graph_.size()); sink-- > 0;) {
      for (stack.push_back(sink); !stack.empty();) {
        std::uint32_t& position = crossOrder_[stack.back()];
        if (position != kNone) {
          if (position == kExpanded) position = next++;
          stack.pop_back();
          continue;
        }
        position = kExpanded;
        const std::ptrdiff_t firstInput = std::ssize(stack);
        for (const Ref input : graph_.inputsOf(stack.back()))
          if (isNode(input) && crossOrder_[input] == kNone) stack.push_back(input);
        std::sort(stack.begin() + firstInput, stack.end());
      }
    }
  });
  return crossOrder_;
}

Groups Tiler::cut(const Tiling& tiling) const {
  const std::size_t slabs = tiling.slabs;
  const std::size_t crossSlabs = tiling.cross_slabs;
  // Cells go by anti-diagonal, which is about the order in which they can start.
  std::vector<std::uint32_t> rankOfCell(slabs * crossSlabs);
  const Groups diagonals = groupBy(std::views::iota(Ref{0}, static_cast<Ref>(rankOfCell.size())), slabs + crossSlabs,
                                   [&](Ref cell) { return cell / crossSlabs + cell % crossSlabs; });
  for (std::uint32_t rank = 0; rank < rankOfCell.size(); ++rank) rankOfCell[diagonals.items[rank]] = rank;

  const std::uint32_t* across = crossSlabs > 1 ? crossOrder().data() : nullptr;
  const double slabsPerNode = static_cast<double>(slabs) / static_cast<double>(graph_.size());
  const double crossSlabsPerNode = static_cast<double>(crossSlabs) / static_cast<double>(graph_.size());
  std::vector<std::uint32_t> rankOf(graph_.size());
  for (Ref node = 0; node < graph_.size(); ++node) {
    const auto slab = static_cast<std::size_t>((node + 0.5) * slabsPerNode);
    const auto crossSlab = across ? static_cast<std::size_t>((across[node] + 0.5) * crossSlabsPerNode) : 0;
    rankOf[node] = rankOfCell[slab * crossSlabs + crossSlab];
  }
  return splitEvenly(groupBy(levels_.nodes.items, rankOfCell.size(), [&](Ref node) { return rankOf[node]; }),
                     tiling.capacity);
}

Groups Tiler::cutLevels(std::size_t capacity) const { return splitEvenly(levels_.nodes, capacity); }

}  // namespace lcd::dag
