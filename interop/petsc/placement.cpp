#include "interop/petsc/placement.h"

#include <tbb/info.h>

#include <algorithm>
#include <thread>

#include "lcd/gpu_count.h"

namespace lcd::petsc {
namespace {

int localRank = 0;
int localRanks = 1;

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
    if (settings.target != Target::Auto && settings.target != target) continue;
    if (const int gpus = gpuCount(target))
      return {target, settings.device == PETSC_DECIDE ? localRank % gpus : static_cast<int>(settings.device)};
  }
  return {settings.target == Target::Auto ? Target::Cpu : settings.target};
}

tbb::task_arena* ownCores() {
  static const int share = std::max(1, static_cast<int>(std::thread::hardware_concurrency()) / localRanks);
  static auto* const arena = share < tbb::info::default_concurrency() ? new tbb::task_arena(share) : nullptr;
  return arena;
}

}  // namespace lcd::petsc
