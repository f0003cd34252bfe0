// Dividing each block row by its diagonal block leaves identity blocks there, and what remains is the scalar loop with
// a unit diagonal. That division is the factorization of SSOR.

#include "lcd/block_solvers.h"

#include "solvers/checked_pattern.h"
#include "solvers/dense_blocks.h"
#include "solvers/instantiation.h"
#include "solvers/loop_options.h"
#include "solvers/relaxation.h"

namespace lcd {

using namespace solvers;

namespace {

/// Plans `body(a, diagonals, b, x)` on the divided matrix if there is a `factorizer`, and else on `matrix` itself.
template <class T, class I>
SolvePlan<T> planOn(
    const BlockMatrixView<T, I>& matrix, const std::optional<Factorizer<T, I>>& factorizer,
    const DeviceArray<T>* factors, Options options, Stream stream,
    const std::type_identity_t<
        std::function<void(const TracedMatrix<T, I>&, const Pattern<I>&, const In<T>&, const Out<T>&)>>& body) {
  options = loopOptions(std::move(options), {"offsets", "indices", "diagonals", "values", "b", "x"});
  // Duplicates in a column would keep lanes from sharing it.
  options.thread_map.clear();
  const MatrixView<T, I> blocks = factorizer ? factorizer->pattern() : matrix.blocks;
  return parallel(
             [&](const Pattern<I>& offsets, const Pattern<I>& indices, const Pattern<I>& diagonals,
                 const Fixed<T>& values, const In<T>& b, const Out<T>& x) {
               body({.offsets = offsets, .indices = indices, .values = values, .shape = matrix.shape}, diagonals, b, x);
             },
             std::move(options))
      .plan(stream, blocks.offsets, blocks.indices, factorizer ? factorizer->diagonals() : ArrayView<const I>(),
            factorizer ? *factors : blocks.values, ofSize<const T>(matrix.rows()), ofSize<T>(matrix.rows()));
}

template <class T, class I>
void checkPattern(const BlockMatrixView<T, I>& matrix, Diagonal diagonal, const Options& options, Stream stream) {
  const CheckedPattern<I> pattern(patternOnly(matrix), deviceOf(options), stream);
  pattern.requireSquare("a block solver");
  if (diagonal == Diagonal::Stored) pattern.requireDiagonal();
}

/// `to` = `operation`(D)^-1 `from`.
template <class T, class I>
void divide(const TracedMatrix<T, I>& a, const Pattern<I>& diagonals, Operation operation, const In<T>& from,
            const Out<T>& to) {
  BlockShape shape = a.shape;
  if (operation != Operation::None)
    shape.layout = shape.layout == BlockLayout::RowMajor ? BlockLayout::ColumnMajor : BlockLayout::RowMajor;
  const auto adjusted = [&](const Var<T>& value) {
    return operation == Operation::ConjugateTranspose ? conj(value) : value;
  };
  loop("i", 0, a.segments(), [&](const Int& i) {
    to[i] = adjusted(timesInversePivot(diagonals, a.values, shape, i, [&](const Int& k) { return adjusted(from[k]); }));
  });
}

}  // namespace

template <MatrixValue T, MatrixIndex I>
BlockTriangularSolver<T, I>::BlockTriangularSolver(const BlockMatrixView<T, I>& matrix, TriangularSystem system,
                                                   const Options& options, Stream stream) {
  checkPattern(matrix, system.diagonal, options, stream);
  const bool divided = matrix.shape.size > 1 && system.diagonal == Diagonal::Stored;
  if (divided) {
    this->factorize(matrix, Factorization::Ssor, options, stream);
    system.diagonal = Diagonal::Unit;
  }
  const Storage storage = matrix.blocks.storage;
  this->plan_ = planOn(matrix, this->factorizer_, this->factors_.get(), options, stream,
                       [&](const TracedMatrix<T, I>& a, const Pattern<I>& diagonals, const In<T>& b, const Out<T>& x) {
                         if (!divided) return substitute(a, storage, system, x, &b);
                         const Array<T> work(a.segments());
                         const In<T> between = work;
                         if (system.operation == Operation::None) {
                           divide(a, diagonals, system.operation, b, work);
                           substitute(a, storage, system, x, &between);
                         } else {
                           substitute(a, storage, system, work, &b);
                           divide(a, diagonals, system.operation, between, x);
                         }
                       });
}

template <MatrixValue T, MatrixIndex I>
BlockGaussSeidel<T, I>::BlockGaussSeidel(const BlockMatrixView<T, I>& matrix, Relaxation relaxation,
                                         const Options& options, Stream stream) {
  const auto omega = checkedOmega<T>(relaxation.omega);
  requireRows(matrix.blocks.storage);
  checkPattern(matrix, Diagonal::Stored, options, stream);
  const bool divided = matrix.shape.size > 1;
  if (divided) this->factorize(matrix, Factorization::Ssor, options, stream);
  this->plan_ = planOn(matrix, this->factorizer_, this->factors_.get(), options, stream,
                       [&](const TracedMatrix<T, I>& a, const Pattern<I>& diagonals, const In<T>& b, const Out<T>& x) {
                         const auto blend = [&](const Int& i, const Var<T>& solved) {
                           return omega == 1 ? solved : (1 - omega) * x[i] + omega * solved;
                         };
                         if (!divided) return relax(a, relaxation.sweep, Diagonal::Stored, b, x, blend);
                         const Array<T> dividedB(a.segments());
                         divide(a, diagonals, Operation::None, b, dividedB);
                         relax<T>(a, relaxation.sweep, Diagonal::Unit, dividedB, x, blend);
                       });
}

LCD_INSTANTIATE_SOLVER(BlockTriangularSolver)
LCD_INSTANTIATE_SOLVER(BlockGaussSeidel)

}  // namespace lcd
