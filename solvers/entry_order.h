#pragma once

#include "lcd/matrix_view.h"
#include "lcd/options.h"

namespace lcd::solvers {

/// A matrix's entries with its rows sorted by their level in the lower triangle. A GPU overlaps only the tasks that it
/// holds at once, and in serial order those of a large mesh are little more than one chain.
template <MatrixIndex I>
struct EntryOrder {
  /// All arrays are on the device, and rows are sorted. With `onlyLower`, which needs a symmetric pattern, a row ends
  /// at its diagonal entry. `options` are for the loop that finds the levels.
  EntryOrder(ArrayView<const I> offsets, ArrayView<const I> indices, ArrayView<const I> diagonals, bool onlyLower,
             const Options& options, Stream stream);

  /// The entry at each place.
  DeviceArray<I> entries;
  /// For each row, an entry's place less its position in the matrix.
  DeviceArray<I> shifts;
};

}  // namespace lcd::solvers
