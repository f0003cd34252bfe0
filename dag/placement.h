#pragma once

#include "dag/tiles.h"
#include "lcd/placement.h"

namespace lcd::dag {

/// `tiles` has the nodes of each by level.
inline std::vector<Placement::Tile> summarise(const Groups& tiles, const Levels& levels) {
  std::vector<Placement::Tile> all;
  for (std::size_t tile = 0; tile < tiles.size(); ++tile)
    if (const auto nodes = tiles[tile]; !nodes.empty())
      all.push_back({std::ssize(nodes), levels.of[nodes.front()], levels.of[nodes.back()]});
  return all;
}

}  // namespace lcd::dag
