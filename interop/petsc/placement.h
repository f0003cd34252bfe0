#pragma once

// How the ranks of one machine share its GPUs and cores.

#include <tbb/task_arena.h>

#include "interop/petsc/settings.h"

namespace lcd::petsc {

/// Collective over all ranks, which the set-up of a subdomain's preconditioner is not. Call it before the rest.
PetscErrorCode findLocalRank();

struct Placement {
  Device device;
  int ordinal = 0;
};
/// Opens no other device, so that a rank takes memory only on its own.
[[nodiscard]] Placement placementFor(const Settings& settings);

/// This rank's share of the machine's cores, or null if it may use all that it is bound to.
[[nodiscard]] tbb::task_arena* ownCores();

}  // namespace lcd::petsc
