#pragma once

#include <cstdint>
#include <vector>

namespace lcd {

/// Where a packed or staged plan has put the values of its last phase.
struct Placement {
  struct Tile {
    std::int64_t values;
    std::int64_t first_level;
    std::int64_t last_level;
  };
  std::vector<Tile> tiles;
  /// Of a staged plan: how many sums come after no wait, after one, and so on.
  std::vector<std::int64_t> sums_by_hop;
};

}  // namespace lcd
