#pragma once

#include "lcd/linear_solver.h"

namespace lcd::solvers {

/// One way to solve a system.
struct Strategy {
  /// As in "cg with ic0".
  [[nodiscard]] std::string name() const;
  bool operator==(const Strategy&) const = default;

  Method method;
  PreconditionerChoice preconditioner;
};

struct MatrixTraits {
  bool hasBlocks = false;
  bool canFactorize = false;
  /// Hermitian with a positive diagonal. It is asked only if the answer matters.
  std::function<bool()> mayBePositiveDefinite;
};

/// What to try for `wanted`, in which either part may be `Auto`, best first.
std::vector<Strategy> strategiesFor(Strategy wanted, const MatrixTraits& traits);

/// What to do instead, when `choice` cannot be set up.
std::string_view cureFor(PreconditionerChoice choice);

}  // namespace lcd::solvers
