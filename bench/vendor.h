#pragma once

#include "bench/problem.h"

namespace lcd::bench {

enum class VendorRoutine : std::uint8_t {
  Solve,
  SolveMany,
  TypedSolve,
  Sweep,
  Ilu0,
  Ic0,
  ApplyIlu0,
  Krylov,
  JacobiCg,
  Spmv,
  Triad,
  Stencil,
  Sum,
  Scan
};

/// A GPU maker's timer and sparse library. It lives in a module, so that the programs start without its libraries.
class Vendor {
 public:
  virtual ~Vendor() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  /// The time between two events on the default stream, around `call`.
  virtual double microsecondsOf(const std::function<void()>& call) = 0;
  /// Every way in which the library offers `routine` for the problem's storage.
  virtual std::vector<Setting> settings(VendorRoutine routine, const Problem& problem, Operands& operands) = 0;
};

}  // namespace lcd::bench

/// A module's entry point. The caller owns the result.
extern "C" lcd::bench::Vendor* lcdBenchCreateVendor();
