#include "lcd/factorization.h"
#include "solvers/elimination.h"
#include "solvers/factor_pattern.h"
#include "solvers/instantiation.h"
#include "solvers/relaxation.h"

namespace lcd {

using namespace solvers;

namespace {

template <class T, class I>
auto compileFactorization(Factorization kind, const FactorPattern<I>& pattern, BlockShape shape, bool relaxes,
                          Options options) {
  std::vector<Property> properties = canonicalPattern();
  properties.push_back(diagonal_positions("offsets", "indices", "diagonals"));
  options = loopOptions(
      std::move(options),
      {"offsets", "indices", "diagonals", "sourceOffsets", "sources", "order", "values", "factors", "omega"},
      std::move(properties));
  if (shape.size > 1) {
    // A packed plan would grow with the cube of the block size.
    options.form = Form::Direct;
    options.thread_map = kScalarLoop;
  }
  const bool gathers = !pattern.sourceOffsets.empty();
  const bool reordered = !pattern.order.empty();
  const Matching matching = deviceOf(options).facts().lanes == 1 ? Matching::Merge : Matching::Search;
  return parallelOnce(
      [&](const Pattern<I>& offsets, const Pattern<I>& indices, const Pattern<I>& diagonals,
          const Pattern<I>& sourceOffsets, const Pattern<I>& sources, const Pattern<I>& order, const In<T>& values,
          const Out<T>& factors, const Var<Real<T>>& omega) {
        // Of the scalar that `scalarOf(p)` names in entry p.
        const auto startingValue = [&](const Int& i, const Int& p, const auto& scalarOf) {
          Var<T> value = gathers ? Var<T>() : values[scalarOf(p)];
          if (gathers)
            loop("source", sourceOffsets[p], sourceOffsets[p + 1],
                 [&](const Int& q) { value += values[scalarOf(sources[q])]; });
          return relaxes ? relaxed(value, p == diagonals[i], omega) : value;
        };
        const TracedFactors<T, I> traced{offsets, indices, diagonals, factors, matching};
        loop("i", 0, diagonals.size(), [&](const Int& i) {
          if (shape.size == 1)
            loop(kEntryLoop, offsets[i], offsets[i + 1],
                 [&](const Int& j) { factors[j] = startingValue(i, j, [](const Int& p) { return p; }); });
          else
            loop(kScalarLoop, offsets[i] * shape.area(), offsets[i + 1] * shape.area(), [&](const Int& j) {
              factors[j] =
                  startingValue(i, j / shape.area(), [&](const Int& p) { return p * shape.area() + j % shape.area(); });
            });
          const Int reportedRow = reordered ? order[i] : i;
          if (kind == Factorization::Ic0)
            eliminateCholesky(traced, i, reportedRow);
          else if (shape.size == 1)
            eliminateLu(ScalarSteps<T, I>{traced, pattern.storage}, kind, i, reportedRow);
          else
            eliminateLu(BlockSteps<T, I>{traced, shape}, kind, i, reportedRow);
        });
      },
      std::move(options), kind, pattern.storage, gathers, reordered, relaxes, shape.size, shape.layout, matching);
}

}  // namespace

template <MatrixValue T, MatrixIndex I>
struct Factorizer<T, I>::State {
  Plan<detail::TypeList<ArrayView<const T>, ArrayView<T>, Real<T>>, detail::TypeList<>> plan;
  SparseMatrix<T, I> pattern;
  std::vector<I> diagonals;
  std::vector<I> order;
  BlockShape shape;
  Real<T> omega;
};

template <MatrixValue T, MatrixIndex I>
Factorizer<T, I>::Factorizer(const BlockMatrixView<T, I>& matrix, const Preconditioning& kind, Options options,
                             Stream stream) {
  const BlockShape shape = matrix.shape;
  const std::size_t values = matrix.blocks.indices.size() * shape.area();
  BlockMatrixView<T, I> withoutValues = matrix;
  withoutValues.blocks.values = ofSize<const T>(values);
  const CheckedPattern<I> checked(patternOnly(withoutValues), deviceOf(options), stream);
  checked.requireSquare("a factorization");
  checked.requireDiagonal();
  if (kind.kind == Factorization::Ic0 && shape.size > 1) throw InputError("IC0 takes no blocks; use ILU0 or DILU");
  const Real<T> omega = kind.kind == Factorization::Ssor ? checkedOmega<T>(kind.omega) : 1;
  if (kind.expected_factorizations) options.expected_runs = kind.expected_factorizations;

  FactorPattern<I> pattern(checked, kind.kind, kind.kind == Factorization::Jacobi ? Ordering::Natural : kind.ordering);
  auto plan =
      compileFactorization<T>(kind.kind, pattern, shape, omega != 1, std::move(options))
          .plan(stream, pattern.offsets, pattern.indices, pattern.diagonals, pattern.sourceOffsets, pattern.sources,
                pattern.order, ofSize<const T>(values), ofSize<T>(pattern.indices.size() * shape.area()), omega);
  const auto n = static_cast<I>(matrix.blocks.rows);
  state_ =
      std::make_shared<State>(State{std::move(plan),
                                    {n, n, pattern.storage, std::move(pattern.offsets), std::move(pattern.indices)},
                                    std::move(pattern.diagonals),
                                    std::move(pattern.order),
                                    shape,
                                    omega});
}

template <MatrixValue T, MatrixIndex I>
const std::vector<I>& Factorizer<T, I>::diagonals() const {
  return state_->diagonals;
}

template <MatrixValue T, MatrixIndex I>
const std::vector<I>& Factorizer<T, I>::order() const {
  return state_->order;
}

template <MatrixValue T, MatrixIndex I>
const SparseMatrix<T, I>& Factorizer<T, I>::pattern() const {
  return state_->pattern;
}

template <MatrixValue T, MatrixIndex I>
void Factorizer<T, I>::factorize(Stream stream, ArrayView<const T> values, ArrayView<T> factors) const {
  state_->plan.run(stream, values, factors, state_->omega);
}

template <MatrixValue T, MatrixIndex I>
SparseMatrix<T, I> Factorizer<T, I>::factorize(ArrayView<const T> values) const {
  SparseMatrix<T, I> factors = pattern();
  factors.values.resize(factors.indices.size() * state_->shape.area());
  factorize(Stream(), values, factors.values);
  return factors;
}

template <MatrixValue T, MatrixIndex I>
const PlanBase& Factorizer<T, I>::plan() const {
  return state_->plan;
}

LCD_INSTANTIATE_SOLVER(Factorizer)

}  // namespace lcd
