#include "solvers/entry_order.h"

#include "lcd/atomics.h"
#include "lcd/sort.h"
#include "solvers/elimination.h"

namespace lcd::solvers {
namespace {

template <class I>
DeviceArray<I> rowsByLevel(ArrayView<const I> offsets, ArrayView<const I> indices, ArrayView<const I> diagonals,
                           const Options& options, Stream stream) {
  DeviceArray<I> levels(deviceOf(options), diagonals.size());
  DeviceArray<I> rows(deviceOf(options), diagonals.size());
  parallelOnce(
      [](const Pattern<I>& starts, const Pattern<I>& columns, const Pattern<I>& ends, const Out<I>& level,
         const Out<I>& row) {
        loop("i", 0, level.size(), [&](const Int& i) {
          Int own = 0;
          loop(kEntryLoop, starts[i], ends[i],
               [&](const Int& p) { when(columns[p] < i, [&] { own = max(own, level[columns[p]] + 1); }); });
          level[i] = own;
        });
        loop("i", 0, row.size(), [&](const Int& i) { row[i] = i; });
      },
      options)(stream, offsets, indices, diagonals, levels, rows);
  parallelOnce([](const Out<I>& level, const Out<I>& row) { detail::mergeSort<I, I>(level, row); },
               {.block_map = "merge", .device = options.device})(stream, levels, rows);
  return rows;
}

}  // namespace

template <MatrixIndex I>
EntryOrder<I>::EntryOrder(ArrayView<const I> offsets, ArrayView<const I> indices, ArrayView<const I> diagonals,
                          bool onlyLower, const Options& options, Stream stream)
    : entries(deviceOf(options), onlyLower ? (indices.size() + diagonals.size()) / 2 : indices.size()),
      shifts(deviceOf(options), diagonals.size()) {
  const DeviceArray<I> sortedRows = rowsByLevel(offsets, indices, diagonals, options, stream);
  parallelOnce(
      [&](const Pattern<I>& starts, const Pattern<I>& pivots, const Pattern<I>& rows, const Out<I>& entry,
          const Out<I>& shift) {
        const Array<I> firstPlace(rows.size());
        Int next = 0;
        loop("i", 0, rows.size(), [&](const Int& k) {
          const Int length = (onlyLower ? pivots[rows[k]] + 1 : starts[rows[k] + 1]) - starts[rows[k]];
          firstPlace[k] = next;
          next += length;
        });
        // Atomic only since nothing proves that the rows differ.
        loop("i", 0, rows.size(),
             [&](const Int& k) { atomicExchange(shift[rows[k]], firstPlace[k] - starts[rows[k]]); });
        loop("i", 0, entry.size(), [&](const Int& place) {
          const Int k = lowerBound(firstPlace, {0, rows.size()}, place + 1) - 1;
          entry[place] = starts[rows[k]] + place - firstPlace[k];
        });
      },
      {.form = Form::Parallel, .device = options.device},
      onlyLower)(stream, offsets, diagonals, sortedRows, entries, shifts);
}

template struct EntryOrder<std::int32_t>;
template struct EntryOrder<std::int64_t>;

}  // namespace lcd::solvers
