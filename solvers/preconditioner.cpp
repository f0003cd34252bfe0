#include "lcd/factorization.h"
#include "solvers/dense_blocks.h"
#include "solvers/instantiation.h"
#include "solvers/substitution.h"

namespace lcd {

using namespace solvers;

namespace {

template <class T, class I>
void substituteWithBoth(const TracedMatrix<T, I>& factors, Factorization kind, Storage storage, const In<T>& b,
                        const Out<T>& x) {
  if (kind == Factorization::Ic0) {
    substitute(factors, storage, {}, x, &b);
    substitute(factors, storage, {.operation = Operation::ConjugateTranspose}, x);
  } else {
    substitute(factors, storage, {.diagonal = Diagonal::Unit}, x, &b);
    substitute(factors, storage, {Triangle::Upper, factors.shape.size > 1 ? Diagonal::Unit : Diagonal::Stored}, x);
  }
}

template <class T, class I>
auto compileApplication(Factorization kind, Storage storage, BlockShape shape, bool reordered, Options options) {
  options = loopOptions(std::move(options), {"offsets", "indices", "diagonals", "order", "factors", "b", "x"},
                        canonicalPattern());
  if (kind == Factorization::Jacobi) options.thread_map.clear();
  return parallelOnce(
      [&](const Pattern<I>& offsets, const Pattern<I>& indices, const Pattern<I>& diagonals, const Pattern<I>& order,
          const Fixed<T>& factors, const In<T>& b, const Out<T>& x) {
        const TracedMatrix<T, I> a{.offsets = offsets, .indices = indices, .values = factors, .shape = shape};
        const auto forEachRow = [&](const auto& body) { loop("i", 0, a.segments(), body); };
        const bool isDiagonal = kind == Factorization::Jacobi;
        if (shape.size == 1 && isDiagonal) return forEachRow([&](const Int& i) { x[i] = b[i] / factors[i]; });
        if (shape.size == 1 && !reordered) return substituteWithBoth(a, kind, storage, b, x);

        const auto placeOf = [&](const Int& i) {
          return reordered ? order[i / shape.size] * shape.size + i % shape.size : i;
        };
        const auto bAt = [&](const Int& i) { return b[placeOf(i)]; };
        const Array<T> work(a.segments());
        forEachRow([&](const Int& i) {
          work[i] = shape.size == 1 ? bAt(i) : timesInversePivot(diagonals, factors, shape, i, bAt);
        });
        if (!isDiagonal) substituteWithBoth<T>(a, kind, storage, work, reordered ? work : x);
        if (isDiagonal || reordered) forEachRow([&](const Int& i) { x[placeOf(i)] = work[i]; });
      },
      std::move(options), kind, storage, shape.size, shape.layout, reordered);
}

}  // namespace

template <MatrixValue T, MatrixIndex I>
void FactoredSolver<T, I>::factorize(const BlockMatrixView<T, I>& matrix, const Preconditioning& kind,
                                     const Options& options, Stream stream) {
  // A plan expects 10,000 runs by default, and factors serve many runs each.
  constexpr std::int64_t kRunsPerFactorization = 100;
  Preconditioning counted = kind;
  if (!kind.expected_factorizations)
    counted.expected_factorizations = 1 + options.expected_runs.value_or(10'000) / kRunsPerFactorization;
  if (kind.expected_factorizations == 1 && leavesGpuFree(options) && !matrix.blocks.offsets.onDevice() &&
      !matrix.blocks.indices.onDevice())
    remote_ = deviceOf(options);
  factorizer_.emplace(matrix, counted, remote_ ? Options{.device = Target::Cpu} : options, remote_ ? Stream() : stream);
  factors_ =
      std::make_shared<DeviceArray<T>>(deviceOf(options), factorizer_->pattern().indices.size() * matrix.shape.area());
  computeFactors(stream, matrix.blocks.values);
  factorizer_->plan().wait();
}

template <MatrixValue T, MatrixIndex I>
void FactoredSolver<T, I>::computeFactors(Stream stream, ArrayView<const T> values) const {
  if (!remote_) return factorizer_->factorize(stream, values, *factors_);
  std::vector<T> fetched(values.onDevice() && values.data() ? values.size() : 0);
  remote_->copy(fetched.data(), values.data(), fetched.size() * sizeof(T), stream);
  std::vector<T> factors(factors_->size());
  factorizer_->factorize({}, values.onDevice() ? fetched : values, factors);
  factors_->assign(factors, stream);
}

template <MatrixValue T, MatrixIndex I>
void FactoredSolver<T, I>::update(Stream stream, ArrayView<const T> values) const {
  if (factorizer_) computeFactors(stream, values);
  plan_->update(stream, factorizer_ ? *factors_ : values);
  if (!values.onDevice()) wait();
}

template <MatrixValue T, MatrixIndex I>
void FactoredSolver<T, I>::wait() const {
  // A bad pivot fails both plans. Take both failures, so that neither is left over for later.
  const std::array failures{factorizer_ ? factorizer_->plan().status() : std::nullopt, plan().status()};
  for (const std::optional<LoopFailure>& failure : failures)
    if (failure) throw LoopFailure(*failure);
}

template <MatrixValue T, MatrixIndex I>
std::size_t FactoredSolver<T, I>::bytes() const {
  return plan().bytes() + (factorizer_ ? factorizer_->plan().bytes() + factors_->size() * sizeof(T) : 0);
}

template <MatrixValue T, MatrixIndex I>
Preconditioner<T, I>::Preconditioner(const BlockMatrixView<T, I>& matrix, const Preconditioning& kind,
                                     const Options& options, Stream stream) {
  this->factorize(matrix, kind, options, stream);
  const SparseMatrix<T, I>& pattern = factorizer().pattern();
  const std::vector<I>& order = factorizer().order();
  const ArrayView<const I> diagonals = matrix.shape.size > 1 ? factorizer().diagonals() : ArrayView<const I>();
  this->plan_ = compileApplication<T, I>(kind.kind, pattern.storage, matrix.shape, !order.empty(), options)
                    .plan(stream, pattern.offsets, pattern.indices, diagonals, order, *this->factors_,
                          ofSize<const T>(matrix.rows()), ofSize<T>(matrix.rows()));
}

template <MatrixValue T, MatrixIndex I>
SparseMatrix<T, I> Preconditioner<T, I>::factors(Stream stream) const {
  SparseMatrix<T, I> factors = factorizer().pattern();
  factors.values = this->factors_->toHost(stream);
  return factors;
}

LCD_INSTANTIATE_SOLVER(FactoredSolver)
LCD_INSTANTIATE_SOLVER(Preconditioner)

}  // namespace lcd
