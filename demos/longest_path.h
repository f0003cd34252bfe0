#pragma once

// Lesson 4: the longest path to each vertex of a DAG.
//
// This is a triangular solve with max for + and + for *. lcd knows no algorithm by name: it sees a reduction by max,
// and schedules the loop as it would the solve.

#include <algorithm>
#include <cmath>

#include "demos/demo.h"

namespace demos {

using namespace lcd;

/// Row v lists the edges into vertex v, which come from earlier vertices.
inline void longestPaths(Indices offsets, Indices sources, Fixed<double> weights, Out<double> length) {
  loop("v", 0, length.size(), [&](Int v) {
    Var longest = 0.0;
    loop("e", offsets[v], offsets[v + 1], [&](Int e) { longest = max(longest, length[sources[e]] + abs(weights[e])); });
    length[v] = longest;
  });
}

inline void longestPathsSerially(const Matrix& edges, std::span<double> length) {
  for (int v = 0; v < edges.rows; ++v) {
    length[v] = 0;
    for (int e = edges.offsets[v]; e < edges.offsets[v + 1]; ++e)
      length[v] = std::max(length[v], length[edges.indices[e]] + std::abs(edges.values[e]));
  }
}

}  // namespace demos
