#pragma once

#include <string>

#include "lcd/complete_factors.h"
#include "lcd/factorization.h"
#include "lcd/krylov.h"

namespace lcd {

enum class PreconditionerChoice : std::uint8_t { Ilu0, Ic0, Dilu, Ssor, Jacobi, None, Auto };

/// "ilu0", "ic0", "dilu", "ssor", "jacobi", "none" or "auto".
[[nodiscard]] std::string_view nameOf(PreconditionerChoice choice);

/// What is `Auto` is picked from the matrix, and changed when it fails.
template <MatrixValue T = double>
struct SolverSettings {
  Method method = Method::Auto;
  PreconditionerChoice preconditioner = PreconditionerChoice::Auto;
  /// Of the factors. By default a preconditioner keeps the natural order, and `factorize` picks its own.
  std::optional<Ordering> ordering;
  /// Of SSOR. It must be above 0 and below 2, whether or not SSOR comes to be used.
  double omega = 1;
  /// If `max_iterations` is set, running out of them ends the solve. Otherwise `Auto` then tries another way.
  IterationSettings iteration;
  /// What `Method::Direct` needs, such as `lcd::completeFactors<T>`. With it, that is the last resort of `Auto`.
  std::function<CompleteFactors<T>(const SparseMatrix<T>&, std::optional<Ordering>)> factorize;
};

struct SolveResult : IterationResult {
  /// What gave x.
  Method method = Method::Auto;
  PreconditionerChoice preconditioner = PreconditionerChoice::None;
  /// What else was tried since the last solve, and why it was given up.
  std::vector<std::string> abandoned;
};

/// Solves A x = b on the device: analyse once, update the values, solve often. See docs/systems.md.
///
/// Every call waits. Threads may share a solver, and take turns; copies share everything.
template <MatrixValue T = double, MatrixIndex I = std::int32_t>
class LinearSolver {
 public:
  /// `options` constrain the preconditioner's plans, and `expected_runs` counts solves. If no method can start, this
  /// throws what stopped the last: an `InputError` for a missing diagonal entry, a `LoopFailure` for a bad pivot.
  explicit LinearSolver(const BlockMatrixView<T, I>& matrix, SolverSettings<T> settings = {}, Options options = {},
                        Stream stream = {});

  /// Improves the guess in `x`. The arrays may be on the host or the device.
  SolveResult solve(Stream stream, ArrayView<const T> b, ArrayView<T> x) const;
  SolveResult solve(ArrayView<const T> b, ArrayView<T> x) const { return solve(Stream(), b, x); }

  /// Takes new values for the same entries, and factorizes them.
  void update(Stream stream, ArrayView<const T> values) const;
  /// The same, but keeps the old factors.
  void updateMatrixOnly(Stream stream, ArrayView<const T> values) const;

  /// The plan that applies the current factors, if there are any.
  [[nodiscard]] std::optional<PlanBase> plan() const;
  /// All the device memory that the solver holds.
  [[nodiscard]] std::size_t bytes() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

template <class Matrix>
LinearSolver(const Matrix&, SolverSettings<detail::ValueOf<Matrix>> = {}, Options = {}, Stream = {})
    -> LinearSolver<detail::ValueOf<Matrix>, detail::IndexOf<Matrix>>;

}  // namespace lcd
