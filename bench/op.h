#pragma once

#include <span>
#include <string_view>

#include "bench/subject.h"
#include "bench/vendor.h"
#include "lcd/options.h"

namespace lcd::bench {

/// Thrown by `Op::make` for a matrix that the operation is not meant for, with the reason.
class Excluded : public Error {
 public:
  using Error::Error;
};

/// What one timed call holds besides its runs.
enum class Setup : std::uint8_t { None, Planning, Update };

/// `matrix` is the problem's, in host or device memory.
using Planner = std::function<Routine(const Problem& problem, const MatrixView<>& matrix, Operands& operands,
                                      const Options& options)>;

/// One variant of an operation to benchmark. A new one joins `allOps`.
struct Op {
  /// As in "sptrsv:csr:lower".
  [[nodiscard]] std::string fullName() const;

  std::string name;
  /// What tells it from the other variants.
  std::vector<std::string> tags;
  std::function<Problem(Subject&)> make;
  /// Operations with one such name share a problem. By default it is the full name.
  std::string problemName;
  Planner plan;
  /// The baseline on a GPU, if the vendor has one.
  std::optional<VendorRoutine> vendor;
  /// If set, this is the baseline: the library's routine for the same problem.
  Planner library;
  /// The routine on one core, which is the baseline if there is no other. The operands are the CPU's.
  std::function<Setting(const Problem& problem, Operands& operands)> serial;
  /// The error of what `routine` left in `output`; NaN if any of it is not finite.
  double (*error)(const Problem& problem, const Routine& routine, std::span<const double> output);
  Setup setup = Setup::None;
  int runs = 1;
  /// Roughly the multiplications of one call, which bound the size of a plan.
  double (*work)(const Matrix& matrix) = [](const Matrix& matrix) -> double { return matrix.entries(); };
  /// A result with a larger error is wrong.
  double errorBound = 1e-12;
  /// Another method on the GPU, which users might pick instead.
  std::optional<VendorRoutine> rival;
};

SharedProblem problemOf(const Op& op, Subject& subject);

Op sptrsvOp(Storage storage, Triangle triangle);
Op gaussSeidelOp(Sweep sweep);
Op spmvOp();
std::vector<Op> solveOps();
std::vector<Op> typedOps();
std::vector<Op> factorizationOps();
std::vector<Op> krylovOps();
std::vector<Op> demoOps();
std::vector<Op> allOps();

/// The operations that `selector` names: "NAME", or "NAME:TAG..." for the variants that have those tags.
std::vector<Op> selectOps(const std::string& selector);

// What the operations share.

inline std::string nameOf(Storage storage) { return storage == Storage::Csr ? "csr" : "csc"; }
inline std::string nameOf(Triangle triangle) { return triangle == Triangle::Lower ? "lower" : "upper"; }

/// Uniform in [-1, 1).
Vector randomVector(std::size_t size, unsigned seed);
Matrix serialIlu0(Matrix a);
/// Solves L U x = b.
void applySerially(const Matrix& lu, const double* b, double* x);
/// The routine of a plan that is bound to its operands by `run`.
inline Routine routineOf(const PlanBase& plan, std::function<void()> run) {
  return {.run = std::move(run), .bytes = plan.bytes(), .plan = plan};
}
/// A setting that needs no planning.
inline Setting serialLoop(const std::function<void()>& run) {
  return {"serial loop", [run] { return Routine{.run = run}; }};
}

}  // namespace lcd::bench
