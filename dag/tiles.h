#pragma once

#include <memory>

#include "dag/graph.h"

namespace lcd::dag {

/// Cuts a graph into tiles that depend only on earlier tiles. Each cut follows a topological order, which is what
/// keeps the tiles acyclic. All members are safe to call from several threads.
class Tiler {
 public:
  /// Runs of the serial order along which the level rises, such as the lines of a grid.
  struct Strands {
    /// 0 unless the strands are long and many can run side by side, as in a 3-D grid. Cross cuts then keep them whole.
    std::size_t count = 0;
    /// How far back, in strands, one typically reads.
    double reach = 0;
  };

  Tiler(const Graph& graph, const Levels& levels);
  Tiler(const Tiler&) = delete;
  ~Tiler();

  /// The nodes of each tile, by level.
  [[nodiscard]] Groups cut(const Tiling& tiling) const;
  /// Tiles that each lie within one level.
  [[nodiscard]] Groups cutLevels(std::size_t capacity) const;
  [[nodiscard]] Strands strands() const;

 private:
  class Units;
  [[nodiscard]] Groups cutAcross(const Tiling& tiling) const;

  const Graph& graph_;
  const Levels& levels_;
  std::unique_ptr<Units> units_;
};

}  // namespace lcd::dag
