// L y = b - F z and U z = y alternate block by block, from the last block up. With y and z numbered in that order, the
// whole solve is one lower triangular system of twice the size.

#include "lcd/direct_solver.h"

#include <algorithm>

#include "lcd/matrix_operations.h"
#include "lcd/ordering.h"
#include "matrices/segments.h"
#include "matrices/value_types.h"
#include "solvers/substitution.h"

namespace lcd {

using namespace solvers;

namespace {

using Index = std::int32_t;

template <class T>
SparseMatrix<T> checkedRows(const SparseMatrix<T>& part, std::string_view name, Index n) {
  validate(part);
  if (part.rows != n || part.cols != n)
    throw InputError(fmt::format("`{}` is {} by {}, but the row order has {} elements", name, part.rows, part.cols, n));
  return withStorage(part, Storage::Csr);
}

template <class T>
struct JoinedSystem {
  explicit JoinedSystem(const CompleteFactors<T>& factors) {
    const Index n = matrices::checkedEntryCount<Index>(2 * std::ssize(factors.rowOrder)) / 2;
    std::ignore = inverseOf(factors.rowOrder);
    const std::vector<Index> columnPlaces = inverseOf(factors.columnOrder);
    if (std::ssize(columnPlaces) != n || (!factors.rowScales.empty() && std::ssize(factors.rowScales) != n))
      throw InputError("the row order, the column order and the row scales differ in length");
    number(factors.blockStarts, n);
    sources.assign(2 * n, -1);
    for (Index i = 0; i < n; ++i) {
      sources[y[i]] = factors.rowOrder[i];
      results.push_back(z[columnPlaces[i]]);
    }

    const SparseMatrix<T> lower = checkedRows(factors.lower, "lower", n);
    const SparseMatrix<T> upper = checkedRows(factors.upper, "upper", n);
    const SparseMatrix<T> couplings =
        factors.couplings.rows == 0 ? SparseMatrix<T>() : checkedRows(factors.couplings, "couplings", n);
    matrix = matrices::scatterEntries<T>(2 * n, 2 * n, Storage::Csr, [&](const auto& emit) {
      // Scaling a row of the left side spares b a product.
      const auto add = [&](const SparseMatrix<T>& part, const std::vector<Index>& rows,
                           const std::vector<Index>& columns) {
        matrices::forEachEntry(part, [&](Index i, Index j, T value) {
          if (columns[j] > rows[i])
            throw InputError(fmt::format("a factor has an entry at ({}, {}), outside its triangle or blocks", i, j));
          const double scale = &rows == &y && !factors.rowScales.empty() ? factors.rowScales[i] : 1;
          emit(rows[i], columns[j], value * static_cast<matrices::RealPart<T>>(scale));
        });
      };
      add(couplings, y, z);
      add(lower, y, y);
      for (Index i = 0; i < n; ++i) emit(z[i], y[i], T{-1});
      add(upper, z, z);
    });
    const std::vector<T> pivots = diagonalOf(matrix);
    for (Index i = 0; i < n; ++i)
      if (pivots[y[i]] == T{} || pivots[z[i]] == T{})
        throw LoopFailure(std::string(kZeroPivot), factors.rowOrder[i], {});
  }

  void number(const std::vector<Index>& blockStarts, Index n) {
    if (blockStarts.empty() || blockStarts[0] != 0 || !std::ranges::is_sorted(blockStarts) || blockStarts.back() > n)
      throw InputError("the starts of the blocks must rise from 0, and not pass the number of rows");
    y.resize(n);
    z.resize(n);
    Index next = 0;
    Index end = n;
    for (auto start = blockStarts.rbegin(); start != blockStarts.rend(); end = *start++) {
      for (Index i = *start; i < end; ++i) y[i] = next++;
      for (Index i = end - 1; i >= *start; --i) z[i] = next++;
    }
  }

  /// The numbers of the unknowns.
  std::vector<Index> y;
  std::vector<Index> z;
  SparseMatrix<T> matrix;
  /// For each row, its element of b, or -1.
  std::vector<Index> sources;
  /// For each element of x, its unknown.
  std::vector<Index> results;
};

template <class T>
SolvePlan<T> planSolve(const JoinedSystem<T>& system, Options options, Stream stream) {
  const std::size_t n = system.results.size();
  return parallelOnce(
             [](Indices offsets, Indices indices, Indices sources, Indices results, Fixed<T> values, In<T> b,
                Out<T> x) {
               const Array<T> work(sources.size());
               loop("i", 0, sources.size(), [&](Int i) { when(sources[i] >= 0, [&] { work[i] = b[sources[i]]; }); });
               substitute<T, Index>({offsets, indices, values}, Storage::Csr, {}, work);
               loop("i", 0, results.size(), [&](Int i) { x[i] = work[results[i]]; });
             },
             loopOptions(std::move(options), {"offsets", "indices", "sources", "results", "values", "b", "x"}))
      .plan(stream, system.matrix.offsets, system.matrix.indices, system.sources, system.results, system.matrix.values,
            ofSize<const T>(n), ofSize<T>(n));
}

}  // namespace

template <MatrixValue T>
DirectSolver<T>::DirectSolver(const CompleteFactors<T>& factors, Options options, Stream stream)
    : plan_(planSolve(JoinedSystem<T>(factors), std::move(options), stream)) {}

#define LCD_INSTANTIATE(T) template class DirectSolver<T>;
LCD_FOR_EACH_VALUE(LCD_INSTANTIATE)

}  // namespace lcd
