#pragma once

// Lesson 5: how much rain flows through each cell of a terrain.
//
// Cells are visited from the highest down, and each hands its water to its lowest neighbour. Every address goes through
// an index array, and nothing is declared about them: the inspector finds the river network when the plan is made.
// The pattern of the matrix says which cells are neighbours; that of the bundled one is a grid.

#include <algorithm>

#include "demos/demo.h"

namespace demos {

using namespace lcd;

/// `water` starts as the rain on each cell. A cell with no lower neighbour has -1 for `downhill`.
inline void accumulateFlow(Indices highestFirst, Indices downhill, Out<double> water) {
  loop("k", 0, highestFirst.size(), [&](Int k) {
    const Int cell = highestFirst[k];
    when(downhill[cell] >= 0, [&] { water[downhill[cell]] += water[cell]; });
  });
}

struct Terrain {
  /// A slope, with `height` as its roughness.
  Terrain(const Matrix& neighbours, Vector height) : downhill(neighbours.rows, -1) {
    for (int cell = 0; cell < neighbours.rows; ++cell) height[cell] += 0.1 * cell;
    for (int cell = 0; cell < neighbours.rows; ++cell) {
      int lowest = cell;
      for (int j = neighbours.offsets[cell]; j < neighbours.offsets[cell + 1]; ++j)
        if (height[neighbours.indices[j]] < height[lowest]) lowest = neighbours.indices[j];
      if (lowest != cell) downhill[cell] = lowest;
      highestFirst.push_back(cell);
    }
    std::ranges::sort(highestFirst, std::greater(), [&](int cell) { return height[cell]; });
  }

  std::vector<int> highestFirst;
  std::vector<int> downhill;
};

inline void accumulateFlowSerially(const Terrain& terrain, std::span<double> water) {
  for (const int cell : terrain.highestFirst)
    if (terrain.downhill[cell] >= 0) water[terrain.downhill[cell]] += water[cell];
}

}  // namespace demos
