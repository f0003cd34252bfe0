#pragma once

// lcd's solvers with the interface of Eigen's sparse ones. Needs Eigen 3.4 or later. See docs/eigen.md.

#include <Eigen/SparseCore>
#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "lcd/linear_solver.h"
#include "lcd/triangular_solver.h"

namespace lcd::eigen {

/// The arrays of a compressed `SparseMatrix`, or of a `Map` or `Ref` of one, for any solver of lcd. Nothing is copied.
template <class Derived>
auto viewOf(const Eigen::SparseCompressedBase<Derived>& a) {
  if (!a.isCompressed() || !a.outerIndexPtr() || a.outerIndexPtr()[0] != 0)
    throw InputError("this Eigen matrix has gaps in its arrays; call makeCompressed(), or copy it if it is a block");
  const auto entries = static_cast<std::size_t>(a.nonZeros());
  return MatrixView<typename Derived::Scalar, typename Derived::StorageIndex>(
      a.rows(), a.cols(), Derived::IsRowMajor ? Storage::Csr : Storage::Csc,
      {a.outerIndexPtr(), static_cast<std::size_t>(a.outerSize()) + 1, false}, {a.innerIndexPtr(), entries, false},
      {a.valuePtr(), entries, false});
}

/// What the solvers below share. `Derived` has `create(view)` and `solveColumn(b, x)`.
template <class Derived, class Solver, class T, class I>
class SolverBase : public Eigen::SparseSolverBase<Derived> {
 public:
  using Scalar = T;
  using RealScalar = typename Eigen::NumTraits<T>::Real;
  using StorageIndex = I;
  using MatrixType = Eigen::SparseMatrix<T, Eigen::ColMajor, I>;
  enum { ColsAtCompileTime = Eigen::Dynamic, MaxColsAtCompileTime = Eigen::Dynamic };

  /// For the next `factorize`, which then analyses afresh.
  Derived& setOptions(Options options) {
    options_ = std::move(options);
    return forgetAnalysis();
  }

  /// Keeps the last analysis if the pattern is the same. A new one waits for the values that `factorize` brings.
  template <class Matrix>
  Derived& analyzePattern(const Eigen::SparseMatrixBase<Matrix>& a) {
    return withView(a.derived(), [&](const MatrixView<T, I>& view) { notePattern(view); });
  }

  /// Analyses again if the pattern is not the one that was analysed.
  template <class Matrix>
  Derived& factorize(const Eigen::SparseMatrixBase<Matrix>& a) {
    return withView(a.derived(), [&](const MatrixView<T, I>& view) { takeValues(view); });
  }

  template <class Matrix>
  Derived& compute(const Eigen::SparseMatrixBase<Matrix>& a) {
    return factorize(a);
  }

  /// `NumericalIssue` after a bad pivot, which `lastErrorMessage` names and a solve throws. `NoConvergence` if a column
  /// of a `LinearSolver`'s last solve missed its tolerance.
  [[nodiscard]] Eigen::ComputationInfo info() const {
    if (badPivot_) return Eigen::NumericalIssue;
    return missedTolerance_ ? Eigen::NoConvergence : Eigen::Success;
  }
  [[nodiscard]] std::string lastErrorMessage() const { return badPivot_ ? badPivot_->what() : ""; }
  [[nodiscard]] Eigen::Index rows() const { return size_; }
  [[nodiscard]] Eigen::Index cols() const { return size_; }

  /// lcd's own solver, which also takes device arrays and streams.
  [[nodiscard]] const Solver& native() const {
    if (badPivot_) throw LoopFailure(*badPivot_);
    if (!solver_) throw InputError("this solver has no matrix yet; call compute() or factorize() first");
    return *solver_;
  }

  using Eigen::SparseSolverBase<Derived>::_solve_impl;
  /// Eigen evaluates `x = solve(b)` through this.
  template <class B, class X>
  void _solve_impl(const Eigen::MatrixBase<B>& b, Eigen::MatrixBase<X>& x) const {
    for (Eigen::Index j = 0; j < b.cols(); ++j) {
      const Eigen::Ref<const Vector> from = b.col(j);
      if constexpr (decltype(x.col(j))::InnerStrideAtCompileTime == 1) {
        solveInto(from, x.col(j));
      } else {
        Vector to(x.rows());
        solveInto(from, to);
        x.col(j) = to;
      }
    }
  }

 private:
  friend Derived;
  SolverBase() = default;

  using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

  [[nodiscard]] const Options& options() const { return options_; }
  Derived& forgetAnalysis() {
    solver_.reset();
    return this->derived();
  }

  void solveInto(const Eigen::Ref<const Vector>& b, Eigen::Ref<Vector> x) const {
    this->derived().solveColumn({b.data(), static_cast<std::size_t>(b.size()), false},
                                {x.data(), static_cast<std::size_t>(x.size()), false});
  }

  /// Copies only an expression, or a matrix with gaps.
  template <class Matrix>
  Derived& withView(const Matrix& a, const auto& use) {
    if constexpr (std::derived_from<Matrix, Eigen::SparseCompressedBase<Matrix>> &&
                  std::is_same_v<typename Matrix::StorageIndex, I>) {
      if (a.isCompressed() && a.outerIndexPtr()[0] == 0) {
        use(viewOf(a));
        return this->derived();
      }
    }
    Eigen::SparseMatrix<T, Matrix::IsRowMajor ? Eigen::RowMajor : Eigen::ColMajor, I> copy = a;
    copy.makeCompressed();
    use(viewOf(copy));
    return this->derived();
  }

  void notePattern(const MatrixView<T, I>& a) {
    const std::span offsets(a.offsets.data(), a.offsets.size());
    const std::span indices(a.indices.data(), a.indices.size());
    if (a.rows == size_ && a.cols == size_ && a.storage == storage_ && std::ranges::equal(offsets, offsets_) &&
        std::ranges::equal(indices, indices_))
      return;
    solver_.reset();
    badPivot_.reset();
    size_ = a.rows;
    storage_ = a.storage;
    offsets_.assign(offsets.begin(), offsets.end());
    indices_.assign(indices.begin(), indices.end());
  }

  void takeValues(const MatrixView<T, I>& a) {
    notePattern(a);
    badPivot_.reset();
    missedTolerance_ = false;
    this->m_isInitialized = true;
    try {
      if (solver_)
        solver_->update({}, a.values);
      else
        solver_.emplace(this->derived().create(a));
    } catch (const LoopFailure& failure) {
      badPivot_ = failure;
    }
  }

  Options options_;
  std::optional<Solver> solver_;
  std::optional<LoopFailure> badPivot_;
  mutable bool missedTolerance_ = false;
  Eigen::Index size_ = 0;
  Storage storage_ = Storage::Csc;
  std::vector<I> offsets_;
  std::vector<I> indices_;
};

/// For the last template argument of `Eigen::ConjugateGradient`, `BiCGSTAB` and the like.
template <Factorization Kind, MatrixValue T = double, MatrixIndex I = int>
class Preconditioner : public SolverBase<Preconditioner<Kind, T, I>, lcd::Preconditioner<T, I>, T, I> {
 public:
  Preconditioner() = default;
  template <class Matrix>
  explicit Preconditioner(const Eigen::SparseMatrixBase<Matrix>& a) {
    this->compute(a);
  }

  /// For the next `factorize`. Omega is that of SSOR.
  Preconditioner& setOrdering(Ordering ordering) {
    kind_.ordering = ordering;
    return this->forgetAnalysis();
  }
  Preconditioner& setOmega(double omega) {
    kind_.omega = omega;
    return this->forgetAnalysis();
  }

 private:
  friend typename Preconditioner::SolverBase;
  [[nodiscard]] lcd::Preconditioner<T, I> create(const MatrixView<T, I>& a) const {
    return {a, kind_, this->options()};
  }
  void solveColumn(ArrayView<const T> b, ArrayView<T> x) const { this->native().apply(b, x); }

  Preconditioning kind_ = Kind;
};

template <MatrixValue T = double, MatrixIndex I = int>
using Ilu0 = Preconditioner<Factorization::Ilu0, T, I>;
/// Reads the lower triangle, as `Eigen::ConjugateGradient` does by default. With an ordering it needs both.
template <MatrixValue T = double, MatrixIndex I = int>
using Ic0 = Preconditioner<Factorization::Ic0, T, I>;

/// Does what `a.triangularView<Mode>().solve(b)` does.
template <Eigen::UpLoType Mode, MatrixValue T = double, MatrixIndex I = int>
  requires(Mode == Eigen::Lower || Mode == Eigen::Upper || Mode == Eigen::UnitLower || Mode == Eigen::UnitUpper)
class TriangularSolver : public SolverBase<TriangularSolver<Mode, T, I>, lcd::TriangularSolver<T, I>, T, I> {
 public:
  TriangularSolver() = default;
  template <class Matrix>
  explicit TriangularSolver(const Eigen::SparseMatrixBase<Matrix>& a) {
    this->compute(a);
  }

 private:
  friend typename TriangularSolver::SolverBase;
  [[nodiscard]] lcd::TriangularSolver<T, I> create(const MatrixView<T, I>& a) const {
    return lcd::TriangularSolver<T, I>(a,
                                       {(Mode & Eigen::Lower) != 0 ? Triangle::Lower : Triangle::Upper,
                                        (Mode & Eigen::UnitDiag) != 0 ? Diagonal::Unit : Diagonal::Stored},
                                       this->options());
  }
  void solveColumn(ArrayView<const T> b, ArrayView<T> x) const { this->native().solve(b, x); }
};

/// Solves A x = b with the whole iteration on the device. The matrix stores both triangles.
template <MatrixValue T = double, MatrixIndex I = int>
class LinearSolver : public SolverBase<LinearSolver<T, I>, lcd::LinearSolver<T, I>, T, I> {
  using Base = typename LinearSolver::SolverBase;

 public:
  explicit LinearSolver(SolverSettings<T> settings = {}) : settings_(std::move(settings)) {}
  template <class Matrix>
  explicit LinearSolver(const Eigen::SparseMatrixBase<Matrix>& a, SolverSettings<T> settings = {})
      : settings_(std::move(settings)) {
    this->compute(a);
  }

  /// Of the last solve's first column that did not converge, or else its last.
  [[nodiscard]] const SolveResult& result() const { return result_; }

  using Base::_solve_impl;
  template <class B, class X>
  void _solve_impl(const Eigen::MatrixBase<B>& b, Eigen::MatrixBase<X>& x) const {
    this->missedTolerance_ = false;
    Base::_solve_impl(b, x);
  }
  /// In one piece: Eigen would take a few columns at a time, and a miss in the first few would be forgotten.
  template <class B, class X>
  void _solve_impl(const Eigen::SparseMatrixBase<B>& b, Eigen::SparseMatrixBase<X>& x) const {
    const Eigen::MatrixX<T> dense = b;
    Eigen::MatrixX<T> solved(b.rows(), b.cols());
    _solve_impl(dense, solved);
    x.derived() = solved.sparseView();
  }

 private:
  friend Base;
  [[nodiscard]] lcd::LinearSolver<T, I> create(const MatrixView<T, I>& a) const {
    return lcd::LinearSolver<T, I>(a, settings_, this->options());
  }
  void solveColumn(ArrayView<const T> b, ArrayView<T> x) const {
    // In `x = solve(x)`, the guess of zero would overwrite b.
    const std::vector<T> saved(b.data(), b.data() + (b.data() == x.data() ? b.size() : 0));
    std::fill_n(x.data(), x.size(), T{});
    SolveResult result = this->native().solve(saved.empty() ? b : saved, x);
    if (this->missedTolerance_) return;
    this->missedTolerance_ = !result.converged();
    result_ = std::move(result);
  }

  SolverSettings<T> settings_;
  mutable SolveResult result_;
};

}  // namespace lcd::eigen
