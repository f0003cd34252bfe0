#include "lcd/factorization.h"
#include "solvers/instantiation.h"
#include "solvers/substitution.h"

namespace lcd {

using namespace solvers;

namespace {

template <class T, class I>
auto compileApplication(Factorization kind, Storage storage, const Options& options) {
  using Systems = std::pair<TriangularSystem, TriangularSystem>;
  const Systems systems = kind == Factorization::Ilu0
                              ? Systems{{.diagonal = Diagonal::Unit}, {.triangle = Triangle::Upper}}
                              : Systems{{}, {.operation = Operation::ConjugateTranspose}};
  return parallelOnce(
      [&](const Pattern<I>& offsets, const Pattern<I>& indices, const Fixed<T>& factors, const In<T>& b,
          const Out<T>& x) {
        substitute<T, I>({offsets, indices, factors}, storage, systems.first, x, &b);
        substitute<T, I>({offsets, indices, factors}, storage, systems.second, x);
      },
      loopOptions(options, {"offsets", "indices", "factors", "b", "x"}, canonicalPattern()), kind, storage);
}

}  // namespace

template <MatrixValue T, MatrixIndex I>
struct Preconditioner<T, I>::State {
  Factorizer<T, I> factorizer;
  DeviceArray<T> factors;
  SolvePlan<T> plan;
};

template <MatrixValue T, MatrixIndex I>
Preconditioner<T, I>::Preconditioner(const MatrixView<T, I>& matrix, Factorization kind, const Options& options,
                                     Stream stream) {
  const Factorizer<T, I> factorizer(matrix, kind, options, stream);
  const SparseMatrix<T, I>& pattern = factorizer.pattern();
  DeviceArray<T> factors(deviceOf(options), pattern.indices.size());
  factorizer.factorize(stream, matrix.values, factors);
  factorizer.plan().wait();

  SolvePlan<T> plan = compileApplication<T, I>(kind, pattern.storage, options)
                          .plan(stream, pattern.offsets, pattern.indices, factors, ofSize<const T>(matrix.rows),
                                ofSize<T>(matrix.rows));
  state_ = std::make_shared<State>(State{factorizer, std::move(factors), std::move(plan)});
}

template <MatrixValue T, MatrixIndex I>
void Preconditioner<T, I>::apply(Stream stream, ArrayView<const T> b, ArrayView<T> x) const {
  state_->plan.run(stream, b, x);
}

template <MatrixValue T, MatrixIndex I>
void Preconditioner<T, I>::update(Stream stream, ArrayView<const T> values) const {
  state_->factorizer.factorize(stream, values, state_->factors);
  state_->plan.update(stream, state_->factors);
  if (!values.onDevice()) wait();
}

template <MatrixValue T, MatrixIndex I>
void Preconditioner<T, I>::wait() const {
  // A bad pivot fails both plans. Take both failures, so that neither is left over for later.
  const std::array failures{factorizer().plan().status(), plan().status()};
  for (const std::optional<LoopFailure>& failure : failures)
    if (failure) throw LoopFailure(*failure);
}

template <MatrixValue T, MatrixIndex I>
SparseMatrix<T, I> Preconditioner<T, I>::factors(Stream stream) const {
  SparseMatrix<T, I> factors = factorizer().pattern();
  factors.values = state_->factors.toHost(stream);
  return factors;
}

template <MatrixValue T, MatrixIndex I>
const Factorizer<T, I>& Preconditioner<T, I>::factorizer() const {
  return state_->factorizer;
}

template <MatrixValue T, MatrixIndex I>
const PlanBase& Preconditioner<T, I>::plan() const {
  return state_->plan;
}

template <MatrixValue T, MatrixIndex I>
std::size_t Preconditioner<T, I>::bytes() const {
  return factorizer().plan().bytes() + state_->factors.size() * sizeof(T) + plan().bytes();
}

LCD_INSTANTIATE_SOLVER(Preconditioner)

}  // namespace lcd
