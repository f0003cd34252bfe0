#pragma once

#include <memory>

#include "lcd/matrix_view.h"
#include "lcd/options.h"
#include "lcd/plan.h"

namespace lcd {

enum class Operation : std::uint8_t { None, Transpose, ConjugateTranspose };

/// The system `operation(triangle of A) x = b`. Entries of the other triangle are never read.
struct TriangularSystem {
  Triangle triangle = Triangle::Lower;
  Diagonal diagonal = Diagonal::Stored;
  Operation operation = Operation::None;
};

/// Solves with one triangle of a square matrix: analyse once, solve often. See docs/solvers.md.
///
/// With device arrays, `solve` and `update` only enqueue work, and `plan().wait()` throws a zero pivot. With host
/// arrays they wait and throw. Threads may share a solver, and copies share its plan.
template <MatrixValue T = double, MatrixIndex I = std::int32_t>
class TriangularSolver {
 public:
  /// Takes what it needs of `matrix`, after the work on `stream`. A bad index or missing diagonal is an `InputError`.
  explicit TriangularSolver(const MatrixView<T, I>& matrix, TriangularSystem system = {}, Options options = {},
                            Stream stream = {});

  /// `x` may be `b`.
  void solve(Stream stream, ArrayView<const T> b, ArrayView<T> x) const;
  void solve(ArrayView<const T> b, ArrayView<T> x) const { solve(Stream(), b, x); }
  /// Solves for each of `columns` right-hand sides. `x` may be `b` if their layouts are equal.
  void solve(Stream stream, std::size_t columns, ArrayView<const T> b, Layout bLayout, ArrayView<T> x,
             Layout xLayout) const;
  /// The first solve with device arrays of more columns, or of a new row stride, allocates. This does so ahead of time.
  void prepare(std::size_t columns, Layout layout) const;

  /// Takes new values for the same entries.
  void update(Stream stream, ArrayView<const T> values) const;

  [[nodiscard]] const PlanBase& plan() const;
  /// All the device memory that the solver holds.
  [[nodiscard]] std::size_t bytes() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

template <class T, class I>
TriangularSolver(const SparseMatrix<T, I>&, TriangularSystem = {}, Options = {}, Stream = {}) -> TriangularSolver<T, I>;

}  // namespace lcd
