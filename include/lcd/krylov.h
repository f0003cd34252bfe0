#pragma once

// Krylov methods on operators of the caller's own. For a sparse matrix, `LinearSolver` is shorter. See docs/systems.md.

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "lcd/device.h"
#include "lcd/sparse_matrix.h"

namespace lcd {

enum class Method : std::uint8_t {
  Auto,
  /// For a Hermitian positive definite matrix and preconditioner.
  Cg,
  BiCgStab,
  Gmres,
  /// The preconditioner is the inverse but for rounding, which a few steps of refinement remove.
  Direct,
};

enum class Outcome : std::uint8_t { Converged, OutOfIterations, Stagnated, Diverged, Breakdown, NotPositiveDefinite };

/// "auto", "cg", "bicgstab", "gmres" or "direct".
[[nodiscard]] std::string_view nameOf(Method method);
/// A clause, such as "the residual stopped falling".
[[nodiscard]] std::string_view describe(Outcome outcome);

struct IterationSettings {
  static constexpr std::int64_t kUsualIterations = 10'000;

  /// `tolerance`, or its default for values of type `T`.
  template <MatrixValue T>
  [[nodiscard]] double toleranceFor() const {
    return tolerance.value_or(std::same_as<decltype(std::real(T{})), float> ? 1e-4 : 1e-8);
  }

  /// For the 2-norm of b - A x over that of b. By default 1e-8, and 1e-4 in single precision.
  std::optional<double> tolerance;
  /// By default `kUsualIterations`. When they run out, x is the last iterate, even if its residual is not the least.
  std::optional<std::int64_t> max_iterations;
  /// How many iterations GMRES takes before it starts afresh.
  int restart = 30;
  /// Called whenever the host looks at the iteration, with the method's own estimate of the relative residual.
  std::function<void(std::int64_t iterations, double residual)> on_progress;
};

struct IterationResult {
  [[nodiscard]] bool converged() const { return outcome == Outcome::Converged; }

  Outcome outcome = Outcome::Converged;
  std::int64_t iterations = 0;
  /// Computed from the x that is returned.
  double relative_residual = 0;
  /// The method's estimate of it, at the start and after each iteration.
  std::vector<double> history;
};

/// Enqueues y = f(x) on the stream. Both are distinct device arrays.
template <class T>
using LinearOperator = std::function<void(Stream stream, ArrayView<const T> x, ArrayView<T> y)>;

/// Iterates on the device, which also decides when to stop. The host enqueues iterations in batches, so the operators
/// may be called a few times after the end, on vectors that mean nothing.
template <MatrixValue T = double>
class KrylovSolver {
 public:
  /// `preconditioner` may be empty. BiCGStab and GMRES apply it on the right.
  KrylovSolver(Method method, std::size_t size, LinearOperator<T> matrix, LinearOperator<T> preconditioner = {},
               IterationSettings settings = {}, const Device& device = {});

  /// Improves the guess in `x`, and waits. The arrays may be on the host. Threads that share a solver take turns.
  IterationResult solve(Stream stream, ArrayView<const T> b, ArrayView<T> x) const;
  IterationResult solve(ArrayView<const T> b, ArrayView<T> x) const { return solve(Stream(), b, x); }

  /// The device memory of its vectors.
  [[nodiscard]] std::size_t bytes() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace lcd
