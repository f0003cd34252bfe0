#pragma once

// Incomplete factorizations without fill. Streams and failures are as for `TriangularSolver`; see docs/solvers.md.

#include <memory>

#include "lcd/block_matrix.h"
#include "lcd/options.h"
#include "lcd/ordering.h"
#include "lcd/plan.h"

namespace lcd {

/// All but `Ic0` give L and U in one matrix of the input's storage, with L's unit diagonal implied.
enum class Factorization : std::uint8_t {
  Ilu0,
  /// L of L L^H, in CSR. In natural order only the lower triangle of the input is read.
  Ic0,
  /// ILU0 that updates only the diagonal.
  Dilu,
  /// Symmetric SOR from a guess of zero, which updates nothing.
  Ssor,
  /// The diagonal alone.
  Jacobi,
};

struct Preconditioning {
  Preconditioning(Factorization kind, Ordering ordering = Ordering::Natural, double omega = 1)
      : kind(kind), ordering(ordering), omega(omega) {}

  Factorization kind;
  /// The factors are those of the renumbered matrix. Vectors and messages keep the caller's numbers.
  Ordering ordering;
  /// Of `Ssor`: above 0 and below 2.
  double omega;
  /// How often it will factorize, if that differs from `Options::expected_runs`. If it is 1 and the pattern is on the
  /// host, a `Preconditioner` factorizes there, which takes less time than planning would; its updates then wait.
  std::optional<std::int64_t> expected_factorizations;
};

/// Computes the factors of any matrix with one pattern. With blocks above 1 they are D (I + L) (I + U), stored as L,
/// the inverse of D, and U.
template <MatrixValue T = double, MatrixIndex I = std::int32_t>
class Factorizer {
 public:
  /// Analyses the pattern of `matrix`, and does not read its values.
  Factorizer(const BlockMatrixView<T, I>& matrix, const Preconditioning& kind, Options options = {},
             Stream stream = {});

  /// The pattern of the factors, sorted and free of duplicates. Its `values` are empty.
  [[nodiscard]] const SparseMatrix<T, I>& pattern() const;
  /// Where each segment of `pattern()` has its diagonal entry.
  [[nodiscard]] const std::vector<I>& diagonals() const;
  /// The matrix's number for each row of the factors. Empty in natural order.
  [[nodiscard]] const std::vector<I>& order() const;

  /// `values` has an element or block for each entry of the matrix, and `factors` for each entry of `pattern()`.
  void factorize(Stream stream, ArrayView<const T> values, ArrayView<T> factors) const;
  /// Waits, and gives the factors as a host matrix.
  [[nodiscard]] SparseMatrix<T, I> factorize(ArrayView<const T> values) const;

  [[nodiscard]] const PlanBase& plan() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// The base of the solvers that keep factors of their matrix on the device. Their constructors factorize and wait, so a
/// bad pivot is a `LoopFailure` there.
template <MatrixValue T, MatrixIndex I>
class FactoredSolver {
 public:
  /// Factorizes new values of the same entries. Updates on different streams must not overlap.
  void update(Stream stream, ArrayView<const T> values) const;
  /// Waits for updates and runs, and throws the first failure.
  void wait() const;

  /// The plan of a run.
  [[nodiscard]] const PlanBase& plan() const { return *plan_; }
  /// All the device memory that the solver holds.
  [[nodiscard]] std::size_t bytes() const;

 protected:
  /// Sets `factorizer_` and `factors_`.
  void factorize(const BlockMatrixView<T, I>& matrix, const Preconditioning& kind, const Options& options,
                 Stream stream);
  void run(Stream stream, ArrayView<const T> b, ArrayView<T> x) const { plan_->run(stream, b, x); }

  /// Without one, the plan takes the matrix's own values.
  std::optional<Factorizer<T, I>> factorizer_;
  std::shared_ptr<DeviceArray<T>> factors_;
  std::optional<Plan<detail::TypeList<ArrayView<const T>, ArrayView<T>>, detail::TypeList<ArrayView<const T>>>> plan_;

 private:
  void computeFactors(Stream stream, ArrayView<const T> values) const;

  /// The solver's device, if the factorizer runs on the CPU instead.
  std::optional<Device> remote_;
};

/// Solves with the product of a matrix's factors.
template <MatrixValue T = double, MatrixIndex I = std::int32_t>
class Preconditioner : public FactoredSolver<T, I> {
 public:
  Preconditioner(const BlockMatrixView<T, I>& matrix, const Preconditioning& kind, const Options& options = {},
                 Stream stream = {});

  /// Solves L U x = b or L L^H x = b, in one run. `x` may be `b`. Threads may apply one preconditioner at once.
  void apply(Stream stream, ArrayView<const T> b, ArrayView<T> x) const { this->run(stream, b, x); }
  void apply(ArrayView<const T> b, ArrayView<T> x) const { apply(Stream(), b, x); }

  /// Copies the factors to the host, after the work on `stream`.
  [[nodiscard]] SparseMatrix<T, I> factors(Stream stream = {}) const;
  [[nodiscard]] const Factorizer<T, I>& factorizer() const { return *this->factorizer_; }
};

template <class Matrix>
Factorizer(const Matrix&, const Preconditioning&, Options = {}, Stream = {})
    -> Factorizer<detail::ValueOf<Matrix>, detail::IndexOf<Matrix>>;
template <class Matrix>
Preconditioner(const Matrix&, const Preconditioning&, const Options& = {}, Stream = {})
    -> Preconditioner<detail::ValueOf<Matrix>, detail::IndexOf<Matrix>>;

}  // namespace lcd
