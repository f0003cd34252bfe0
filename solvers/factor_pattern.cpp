#include "solvers/factor_pattern.h"

#include <algorithm>
#include <numeric>

#include "matrices/parallel_ranges.h"

namespace lcd::solvers {
namespace {

/// A square pattern in its other storage, and where each entry came from.
template <MatrixIndex I>
struct Transposition {
  explicit Transposition(const PatternView<I>& matrix)
      : offsets(matrix.rows + 1), indices(matrix.indices.size()), positions(matrix.indices.size()) {
    for (const I index : matrix.indices) ++offsets[index + 1];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    std::vector<I> next = offsets;
    for (I s = 0; s < matrix.rows; ++s) {
      for (I p = matrix.offsets[s]; p < matrix.offsets[s + 1]; ++p) {
        const I q = next[matrix.indices[p]]++;
        indices[q] = s;
        positions[q] = p;
      }
    }
  }

  std::vector<I> offsets;
  std::vector<I> indices;
  std::vector<I> positions;
};

template <MatrixIndex I>
bool storesOneTriangle(const PatternView<I>& matrix) {
  bool below = false;
  bool above = false;
  for (I s = 0; s < matrix.rows && !(below && above); ++s) {
    for (const I index : matrix.segment(s)) {
      below |= index < s;
      above |= index > s;
    }
  }
  return below != above;
}

}  // namespace

template <MatrixIndex I>
FactorPattern<I>::FactorPattern(const CheckedPattern<I>& matrix, Factorization kind, Ordering ordering)
    : storage(kind == Factorization::Ic0 ? Storage::Csr : matrix.view().storage) {
  const PatternView<I>& view = matrix.view();
  if (kind == Factorization::Ic0 && ordering != Ordering::Natural && storesOneTriangle(view))
    throw InputError("IC0 with an ordering needs both triangles, and this matrix stores only one");
  if (ordering != Ordering::Natural) order = orderOf(view, ordering);
  if (storage != view.storage) {
    const Transposition<I> rows(view);
    collectEntries({view.rows, view.cols, storage, rows.offsets, rows.indices}, rows.positions, kind);
  } else if (kind == Factorization::Ic0 || kind == Factorization::Jacobi || !order.empty() || !matrix.isCanonical()) {
    collectEntries(view, {}, kind);
  } else {
    offsets.assign(view.offsets.begin(), view.offsets.end());
    indices.assign(view.indices.begin(), view.indices.end());
  }
  diagonals.resize(view.rows);
  matrices::forEachRange(view.rows, [&](I first, I last) {
    for (I s = first; s < last; ++s)
      diagonals[s] = std::lower_bound(&indices[offsets[s]], indices.data() + offsets[s + 1], s) - indices.data();
  });
}

template <MatrixIndex I>
void FactorPattern<I>::collectEntries(const PatternView<I>& matrix, std::span<const I> positions, Factorization kind) {
  const std::vector<I> places = inverseOf(order);
  // Calls `visit(s, index, source, isNew)` for the kept entries, in order within each segment s.
  const auto forEachKeptEntry = [&](const auto& visit) {
    matrices::forEachRange(matrix.rows, [&](I first, I last) {
      std::vector<std::pair<I, I>> kept;
      for (I s = first; s < last; ++s) {
        const I old = order.empty() ? s : order[s];
        kept.clear();
        for (I p = matrix.offsets[old]; p < matrix.offsets[old + 1]; ++p) {
          const I index = order.empty() ? matrix.indices[p] : places[matrix.indices[p]];
          if (kind == Factorization::Jacobi ? index == s : kind != Factorization::Ic0 || index <= s)
            kept.emplace_back(index, positions.empty() ? p : positions[p]);
        }
        std::ranges::sort(kept);
        for (std::size_t k = 0; k < kept.size(); ++k)
          visit(s, kept[k].first, kept[k].second, k == 0 || kept[k].first != kept[k - 1].first);
      }
    });
  };
  offsets.resize(matrix.rows + 1);
  std::vector<I> nextSource(matrix.rows + 1);
  forEachKeptEntry([&](I s, I, I, bool isNew) {
    offsets[s + 1] += isNew;
    ++nextSource[s + 1];
  });
  for (std::vector<I>* counts : {&offsets, &nextSource})
    std::partial_sum(counts->begin(), counts->end(), counts->begin());

  indices.resize(offsets.back());
  sourceOffsets.resize(indices.size() + 1, nextSource.back());
  sources.resize(nextSource.back());
  std::vector<I> nextEntry = offsets;
  forEachKeptEntry([&](I s, I index, I source, bool isNew) {
    if (isNew) {
      indices[nextEntry[s]] = index;
      sourceOffsets[nextEntry[s]++] = nextSource[s];
    }
    sources[nextSource[s]++] = source;
  });
}

template struct FactorPattern<std::int32_t>;
template struct FactorPattern<std::int64_t>;

}  // namespace lcd::solvers
