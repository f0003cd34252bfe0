#include "lcd/gauss_seidel.h"

#include "solvers/checked_pattern.h"
#include "solvers/instantiation.h"
#include "solvers/relaxation.h"

namespace lcd {

using namespace solvers;

namespace {

template <class T, class I>
auto compileSweep(Sweep sweep, bool blends, Options options) {
  return parallelOnce(
      [&](const Pattern<I>& offsets, const Pattern<I>& indices, const Fixed<T>& values, const Fixed<Real<T>>& omega,
          const In<T>& b, const Out<T>& x) {
        const TracedMatrix<T, I> a{offsets, indices, values};
        relax(a, sweep, Diagonal::Stored, b, x, [&](const Int& i, const Var<T>& solved) {
          return blends ? (1 - omega[0]) * x[i] + omega[0] * solved : solved;
        });
      },
      loopOptions(std::move(options), {"offsets", "indices", "values", "omega", "b", "x"}), sweep, blends);
}

}  // namespace

template <MatrixValue T, MatrixIndex I>
struct GaussSeidel<T, I>::State {
  Plan<detail::TypeList<ArrayView<const T>, ArrayView<T>>,
       detail::TypeList<ArrayView<const T>, ArrayView<const Real<T>>>>
      plan;
  /// A coefficient like the matrix's, so that the sweep can be staged.
  DeviceArray<Real<T>> omega;
};

template <MatrixValue T, MatrixIndex I>
GaussSeidel<T, I>::GaussSeidel(const MatrixView<T, I>& matrix, Relaxation relaxation, Options options, Stream stream) {
  const auto omega = checkedOmega<T>(relaxation.omega);
  requireRows(matrix.storage);
  const CheckedPattern<I> pattern(matrix, deviceOf(options), stream, Diagonal::Stored);
  if (matrix.rows > matrix.cols)
    throw InputError(fmt::format("a sweep needs at least as many columns as rows, and this matrix is {} by {}",
                                 matrix.rows, matrix.cols));
  pattern.requireDiagonal();

  DeviceArray<Real<T>> factor(deviceOf(options), std::vector{omega});
  auto plan = compileSweep<T, I>(relaxation.sweep, omega != 1, std::move(options))
                  .plan(stream, pattern.offsets(), pattern.indices(), matrix.values, factor,
                        ofSize<const T>(matrix.rows), ofSize<T>(matrix.cols));
  state_ = std::make_shared<State>(State{std::move(plan), std::move(factor)});
}

template <MatrixValue T, MatrixIndex I>
void GaussSeidel<T, I>::sweep(Stream stream, ArrayView<const T> b, ArrayView<T> x) const {
  state_->plan.run(stream, b, x);
}

template <MatrixValue T, MatrixIndex I>
void GaussSeidel<T, I>::update(Stream stream, ArrayView<const T> values) const {
  state_->plan.update(stream, values, state_->omega);
}

template <MatrixValue T, MatrixIndex I>
const PlanBase& GaussSeidel<T, I>::plan() const {
  return state_->plan;
}

LCD_INSTANTIATE_SOLVER(GaussSeidel)

}  // namespace lcd
