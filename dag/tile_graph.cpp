#include "dag/tile_graph.h"

#include <numeric>

namespace lcd::dag {

TileGraph::TileGraph(const LeveledDataflow& graph, const Tiling& tiling)
    : tiles(graph.tiler.cut(tiling)), work(tiles.size()), imports(tiles.size()), order(tiles.size()) {
  Buffer<std::uint32_t> tileOf(tiles.items.size());
  forEachIndex(tiles.size(), 1, [&](std::size_t tile) {
    for (const Ref node : tiles[tile]) tileOf[node] = tile;
  });
  std::vector<std::vector<Ref>> producersOf(tiles.size());
  forEachIndex(tiles.size(), 1, [&](std::size_t tile) {
    std::vector<Ref> found;
    std::size_t operands = 0;
    std::size_t imported = 0;
    for (const Ref node : tiles[tile]) {
      const auto inputs = graph.dataflow.graph.inputsOf(node);
      operands += inputs.size();
      for (const Ref input : inputs) {
        if (!isNode(input) || tileOf[input] == tile) continue;
        ++imported;
        if (found.empty() || found.back() != tileOf[input]) found.push_back(tileOf[input]);
      }
    }
    std::ranges::sort(found);
    producersOf[tile].assign(found.begin(), std::ranges::unique(found).begin());
    work[tile] = tiles[tile].size() + operands;
    imports[tile] = imported;
  });

  std::vector<std::size_t> start(tiles.size());
  for (std::size_t tile = 0; tile < tiles.size(); ++tile) {
    for (const Ref producer : producersOf[tile]) {
      producers.inputs.push_back(producer);
      start[tile] = std::max(start[tile], start[producer] + work[producer]);
    }
    producers.closeNode();
  }
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Ref tile) { return std::pair(start[tile], tile); });
}

}  // namespace lcd::dag
