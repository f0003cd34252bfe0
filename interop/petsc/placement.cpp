#include "interop/petsc/placement.h"

#include <tbb/info.h>

#include <algorithm>
#include <thread>

#include "lcd/gpu_count.h"

namespace lcd::petsc {
namespace {

int localRank = 0;
int localRanks = 1;

/// Counted once, since the search for an absent driver takes as long as a small set-up.
int gpusOf(Target target) {
  if (target == Target::Cuda) {
    static const int cuda = gpuCount(target);
    return cuda;
  }
  static const int hip = gpuCount(target);
  return hip;
}

}  // namespace

PetscErrorCode findLocalRank() {
  MPI_Comm machine = MPI_COMM_NULL;
  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_split_type(PETSC_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
  PetscCallMPI(MPI_Comm_rank(machine, &localRank));
  PetscCallMPI(MPI_Comm_size(machine, &localRanks));
  PetscCallMPI(MPI_Comm_free(&machine));
  PetscFunctionReturn(0);
}

Placement placementFor(const Settings& settings) {
  for (const Target target : {Target::Cuda, Target::Hip}) {
    if ((settings.target != Target::Auto && settings.target != target) || gpusOf(target) == 0) continue;
    if (settings.device != PETSC_DECIDE) return {Device(target, settings.device), static_cast<int>(settings.device)};
    const int ordinal = localRank % gpusOf(target);
    try {
      return {Device(target, ordinal), ordinal};
    } catch (const DeviceError&) {
      // As everywhere, auto passes over a GPU that lcd cannot use.
      if (settings.target != Target::Auto) throw;
    }
  }
  return {settings.target == Target::Auto ? Target::Cpu : settings.target};
}

tbb::task_arena* ownCores() {
  static const int share = std::max(1, static_cast<int>(std::thread::hardware_concurrency()) / localRanks);
  static auto* const arena = share < tbb::info::default_concurrency() ? new tbb::task_arena(share) : nullptr;
  return arena;
}

}  // namespace lcd::petsc
