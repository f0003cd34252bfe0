#pragma once

// The loops of the incomplete factorizations.

#include "lcd/factorization.h"
#include "solvers/dense_blocks.h"

namespace lcd::solvers {

/// Positions of entries in one segment.
struct Positions {
  Int begin;
  Int end;
};

/// The first of the positions whose index is at least `wanted`, or their end.
Int lowerBound(const auto& indices, Positions range, const Int& wanted) {
  loopWhile([&] { return range.begin < range.end; },
            [&] {
              const Int middle = (range.begin + range.end) >> 1;
              when(indices[middle] < wanted, [&] { range.begin = middle + 1; }, [&] { range.end = middle; });
            });
  return range.begin;
}

/// Lanes can share searches. A single thread is quicker to merge.
enum class Matching : std::uint8_t { Search, Merge };

/// Calls `body(p, q)` for each p of `first` and q of `second` that hold the same index. It walks the shorter and
/// looks in the longer, so a dense row costs its neighbours only a logarithm.
void forEachMatch(const auto& indices, const Positions& first, const Positions& second, const auto& body,
                  Matching matching = Matching::Search) {
  constexpr int kMostStepsOfAMerge = 8;
  const Bool walkFirst = first.end - first.begin <= second.end - second.begin;
  const auto pick = [&](const Positions& a, const Positions& b) {
    return Positions{select(walkFirst, a.begin, b.begin), select(walkFirst, a.end, b.end)};
  };
  const Positions walked = pick(first, second);
  const Positions searched = pick(second, first);
  const auto visit = [&](const Int& j, const Int& index, const Int& found) {
    when(found < searched.end && indices[found] == index,
         [&] { body(select(walkFirst, j, found), select(walkFirst, found, j)); });
  };
  if (matching == Matching::Search)
    return loop(kEntryLoop, walked.begin, walked.end, [&](const Int& j) {
      const Int index = indices[j];
      visit(j, index, lowerBound(indices, searched, index));
    });
  const Bool isLopsided = searched.end - searched.begin > kMostStepsOfAMerge * (walked.end - walked.begin);
  Int found = searched.begin;
  loop("merge", walked.begin, walked.end, [&](const Int& j) {
    const Int index = indices[j];
    when(isLopsided, [&] { found = lowerBound(indices, {found, searched.end}, index); });
    loopWhile([&] { return found < searched.end && indices[found] < index; }, [&] { ++found; });
    visit(j, index, found);
  });
}

/// Traced factors on a canonical pattern.
template <class T, class I>
struct TracedFactors {
  Pattern<I> offsets;
  Pattern<I> indices;
  Pattern<I> diagonals;
  Out<T> values;
  Matching matching;
};

/// The steps of LU for scalars. The storages differ only in who divides by a pivot: L's entries come before the
/// diagonal in a row, and after it in a column.
template <class T, class I>
struct ScalarSteps {
  [[nodiscard]] Var<T> multiplierAt(const Int& p, const Int& k) const {
    Var<T> multiplier = f.values[p];
    if (storage == Storage::Csr) {
      multiplier /= f.values[f.diagonals[k]];
      f.values[p] = multiplier;
    }
    return multiplier;
  }
  void subtract(const Int& own, const Var<T>& multiplier, const Int& earlier) const {
    f.values[own] -= multiplier * f.values[earlier];
  }
  void finish(const Int& i, const Int& reportedRow) const {
    const Var<T> pivot = f.values[f.diagonals[i]];
    require(pivot != T{}, kZeroPivot, reportedRow);
    if (storage == Storage::Csc)
      loop(kEntryLoop, f.diagonals[i] + 1, f.offsets[i + 1], [&](const Int& j) { f.values[j] /= pivot; });
  }

  TracedFactors<T, I> f;
  Storage storage;
};

/// The same for blocks. A finished row is divided by its pivot on both sides of it, so that solves only ever multiply.
template <class T, class I>
struct BlockSteps {
  [[nodiscard]] TracedBlock<T> at(const Int& p) const { return {f.values, p * shape.area(), shape}; }
  [[nodiscard]] Int multiplierAt(const Int& p, const Int& /*k*/) const { return p; }
  void subtract(const Int& own, const Int& multiplier, const Int& earlier) const {
    // This always holds. It is the proof that lanes can share the block.
    when(earlier < multiplier && multiplier < own, [&] {
      loop(kScalarLoop, 0, shape.area(), [&](const Int& scalar) {
        const Line row{scalar / shape.size};
        const Line column{scalar % shape.size};
        Var<T> sum;
        forEachLine(shape, [&](const Line& k) { sum += at(multiplier)(row, k) * at(earlier)(k, column); });
        at(own)(row, column) -= sum;
      });
    });
  }
  void finish(const Int& i, const Int& reportedRow) const {
    const PivotedBlock<T> pivot(at(f.diagonals[i]), reportedRow);
    loop(kScalarLoop, 0, (f.offsets[i + 1] - f.offsets[i]) * shape.size, [&](const Int& ofRow) {
      const Int p = f.offsets[i] + ofRow / shape.size;
      const Line column{ofRow % shape.size};
      LocalBlock<T> divided(shape, 1);
      forEachLine(shape, [&](const Line& row) {
        const Var<T> ofIdentity = select(row.number() == column.number(), Var<T>(T{1}), Var<T>());
        divided.set(row, 0, select(p == f.diagonals[i], ofIdentity, at(p)(row, column)));
      });
      pivot.solve(divided);
      forEachLineInLoop(shape, [&](const Line& row) { at(p)(row, column) = divided(row); });
    });
  }

  TracedFactors<T, I> f;
  BlockShape shape;
};

/// Turns segment i of the matrix into that of its factors. The kinds differ only in which entries take updates.
void eliminateLu(const auto& steps, Factorization kind, const Int& i, const Int& reportedRow) {
  const auto& f = steps.f;
  const Int diagonal = f.diagonals[i];
  const Int end = f.offsets[i + 1];
  loop("k", f.offsets[i], diagonal, [&](const Int& p) {
    const Int k = f.indices[p];
    const auto multiplier = steps.multiplierAt(p, k);
    if (kind != Factorization::Ilu0 && kind != Factorization::Dilu) return;
    const Positions updated = kind == Factorization::Ilu0 ? Positions{p + 1, end} : Positions{diagonal, diagonal + 1};
    forEachMatch(
        f.indices, updated, {f.diagonals[k] + 1, f.offsets[k + 1]},
        [&](const Int& own, const Int& earlier) { steps.subtract(own, multiplier, earlier); }, f.matching);
  });
  steps.finish(i, reportedRow);
}

inline constexpr std::string_view kIc0Breakdown = "IC0 breaks down: the pivot is not positive at row";

/// Turns row i of the lower triangle into that of its IC0 factor.
template <class T, class I>
void eliminateCholesky(const TracedFactors<T, I>& f, const Int& i, const Int& reportedRow) {
  const Int begin = f.offsets[i];
  const Int diagonal = f.diagonals[i];
  Var<T> pivot = f.values[diagonal];
  loop("k", begin, diagonal, [&](const Int& p) {
    const Int k = f.indices[p];
    Var<T> sum = f.values[p];
    forEachMatch(
        f.indices, {begin, p}, {f.offsets[k], f.diagonals[k]},
        [&](const Int& own, const Int& earlier) { sum -= f.values[own] * conj(f.values[earlier]); }, f.matching);
    const Var<T> entry = sum / f.values[f.diagonals[k]];
    f.values[p] = entry;
    pivot -= entry * conj(entry);
  });
  require(real(pivot) > 0, kIc0Breakdown, reportedRow);
  f.values[diagonal] = Var<T>(sqrt(real(pivot)));
}

}  // namespace lcd::solvers
