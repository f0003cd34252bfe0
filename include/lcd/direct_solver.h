#pragma once

#include "lcd/complete_factors.h"
#include "lcd/options.h"
#include "lcd/plan.h"

namespace lcd {

/// Solves A x = b on the device with complete factors, such as those of <lcd/suitesparse.h>. The permutations, the
/// scaling and both substitutions are one plan. Streams, failures and threads are as for `TriangularSolver`.
template <MatrixValue T = double>
class DirectSolver {
 public:
  explicit DirectSolver(const CompleteFactors<T>& factors, Options options = {}, Stream stream = {});

  /// `x` may be `b`.
  void solve(Stream stream, ArrayView<const T> b, ArrayView<T> x) const { plan_.run(stream, b, x); }
  void solve(ArrayView<const T> b, ArrayView<T> x) const { solve(Stream(), b, x); }

  [[nodiscard]] const PlanBase& plan() const { return plan_; }

 private:
  Plan<detail::TypeList<ArrayView<const T>, ArrayView<T>>, detail::TypeList<ArrayView<const T>>> plan_;
};

}  // namespace lcd
