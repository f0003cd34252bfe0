#include "lcd/factorization.h"
#include "solvers/elimination.h"
#include "solvers/factor_pattern.h"
#include "solvers/instantiation.h"

namespace lcd {

using namespace solvers;

namespace {

template <class T, class I>
auto compileFactorization(Factorization kind, const FactorPattern<I>& pattern, Options options) {
  std::vector<Property> properties = canonicalPattern();
  properties.push_back(diagonal_positions("offsets", "indices", "diagonals"));
  return parallelOnce(
      [&](const Pattern<I>& offsets, const Pattern<I>& indices, const Pattern<I>& diagonals,
          const Pattern<I>& sourceOffsets, const Pattern<I>& sources, const In<T>& values, const Out<T>& factors) {
        const auto startingValue = [&](const Int& p) {
          if (pattern.sourceOffsets.empty()) return values[p];
          Var<T> sum;
          loop("source", sourceOffsets[p], sourceOffsets[p + 1], [&](const Int& q) { sum += values[sources[q]]; });
          return sum;
        };
        const TracedFactors<T, I> traced{offsets, indices, diagonals, factors};
        loop("i", 0, diagonals.size(), [&](const Int& i) {
          loop(kEntryLoop, offsets[i], offsets[i + 1], [&](const Int& j) { factors[j] = startingValue(j); });
          if (kind == Factorization::Ilu0)
            eliminateLu(traced, pattern.storage, i);
          else
            eliminateCholesky(traced, i);
        });
      },
      loopOptions(std::move(options),
                  {"offsets", "indices", "diagonals", "sourceOffsets", "sources", "values", "factors"},
                  std::move(properties)),
      kind, pattern.storage, pattern.sourceOffsets.empty());
}

}  // namespace

template <MatrixValue T, MatrixIndex I>
struct Factorizer<T, I>::State {
  Plan<detail::TypeList<ArrayView<const T>, ArrayView<T>>, detail::TypeList<>> plan;
  SparseMatrix<T, I> pattern;
};

template <MatrixValue T, MatrixIndex I>
Factorizer<T, I>::Factorizer(const MatrixView<T, I>& matrix, Factorization kind, Options options, Stream stream) {
  MatrixView<T, I> withoutValues = matrix;
  withoutValues.values = ofSize<const T>(matrix.indices.size());
  const CheckedPattern<I> checked(withoutValues, deviceOf(options), stream);
  checked.requireSquare("a factorization");
  checked.requireDiagonal();

  FactorPattern<I> pattern(checked, kind);
  auto plan = compileFactorization<T>(kind, pattern, std::move(options))
                  .plan(stream, pattern.offsets, pattern.indices, pattern.diagonals, pattern.sourceOffsets,
                        pattern.sources, withoutValues.values, ofSize<T>(pattern.indices.size()));
  const auto n = static_cast<I>(matrix.rows);
  state_ = std::make_shared<State>(
      State{std::move(plan), {n, n, pattern.storage, std::move(pattern.offsets), std::move(pattern.indices)}});
}

template <MatrixValue T, MatrixIndex I>
const SparseMatrix<T, I>& Factorizer<T, I>::pattern() const {
  return state_->pattern;
}

template <MatrixValue T, MatrixIndex I>
void Factorizer<T, I>::factorize(Stream stream, ArrayView<const T> values, ArrayView<T> factors) const {
  state_->plan.run(stream, values, factors);
}

template <MatrixValue T, MatrixIndex I>
SparseMatrix<T, I> Factorizer<T, I>::factorize(ArrayView<const T> values) const {
  SparseMatrix<T, I> factors = pattern();
  factors.values.resize(factors.indices.size());
  factorize(Stream(), values, factors.values);
  return factors;
}

template <MatrixValue T, MatrixIndex I>
const PlanBase& Factorizer<T, I>::plan() const {
  return state_->plan;
}

LCD_INSTANTIATE_SOLVER(Factorizer)

}  // namespace lcd
