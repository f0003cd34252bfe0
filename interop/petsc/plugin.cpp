// The preconditioner type "lcd", which PETSc loads with -dll_append. See docs/petsc.md.

#include <petsc/private/pcimpl.h>

#include "interop/petsc/local_solver.h"

namespace lcd::petsc {
namespace {

struct State {
  Settings settings;
  std::optional<LocalSolver> solver;
  /// Of ILU. It is set up when it is first applied after each change of the matrix.
  std::optional<LocalSolver> transposed;
  bool transposedIsCurrent = false;
  /// For the iterations of SOR after the first.
  Vec residual = nullptr;
  Vec correction = nullptr;
};

State& stateOf(PC pc) { return *static_cast<State*>(pc->data); }

PetscErrorCode reportFailure(PC pc, const LocalSolver& solver) {
  PetscFunctionBegin;
  if (!solver.failure()) PetscFunctionReturn(0);
  PetscCheck(!pc->erroriffailure, PETSC_COMM_SELF, PETSC_ERR_MAT_LU_ZRPVT, "lcd, on this rank's rows: %s",
             solver.failure()->c_str());
  PetscCall(PetscInfo(pc, "lcd, on this rank's rows: %s\n", solver.failure()->c_str()));
  pc->failedreason = PC_FACTOR_NUMERIC_ZEROPIVOT;
  PetscFunctionReturn(0);
}

PetscErrorCode reset(PC pc) {
  State& state = stateOf(pc);
  PetscFunctionBegin;
  PetscCall(VecDestroy(&state.residual));
  PetscCall(VecDestroy(&state.correction));
  state = {state.settings};
  PetscFunctionReturn(0);
}

PetscErrorCode setUp(PC pc) {
  State& state = stateOf(pc);
  Mat block = nullptr;
  PetscFunctionBegin;
  if (!state.solver || !pc->setupcalled || pc->flag != SAME_NONZERO_PATTERN) {
    PetscCall(reset(pc));
    state.solver.emplace(state.settings);
    if (state.settings.kind == Kind::Sor && state.settings.iterations > 1)
      PetscCall(MatCreateVecs(pc->pmat, &state.correction, &state.residual));
  }
  state.transposedIsCurrent = false;
  pc->failedreason = PC_NOERROR;
  PetscCall(MatGetDiagonalBlock(pc->pmat, &block));
  PetscCall(state.solver->setUp(block));
  PetscCall(reportFailure(pc, *state.solver));
  PetscFunctionReturn(0);
}

PetscErrorCode apply(PC pc, Vec b, Vec x) {
  State& state = stateOf(pc);
  PetscFunctionBegin;
  PetscCall(state.solver->apply(b, x));
  // Sweeps from x with a fresh halo add to x what sweeps from zero make of its residual.
  for (PetscInt iteration = 1; state.residual && iteration < state.settings.iterations; ++iteration) {
    PetscCall(MatResidual(pc->pmat, b, x, state.residual));
    PetscCall(state.solver->apply(state.residual, state.correction));
    PetscCall(VecAXPY(x, 1, state.correction));
  }
  PetscCall(reportFailure(pc, *state.solver));
  PetscFunctionReturn(0);
}

PetscErrorCode applyTransposed(PC pc, Vec b, Vec x) {
  State& state = stateOf(pc);
  PetscFunctionBegin;
  if (state.settings.kind != Kind::Ilu) {
    // As with PETSc's own ICC and SOR, the matrix is taken to be symmetric.
    PetscCheck(state.settings.kind == Kind::Icc || state.settings.sweep == Sweep::Symmetric, PETSC_COMM_SELF,
               PETSC_ERR_SUP, "only a symmetric sweep can be transposed");
    PetscCall(apply(pc, b, x));
    PetscFunctionReturn(0);
  }
  if (!state.transposedIsCurrent) {
    Mat block = nullptr, transpose = nullptr;
    if (!state.transposed) state.transposed.emplace(state.settings);
    PetscCall(MatGetDiagonalBlock(pc->pmat, &block));
    PetscCall(MatTranspose(block, MAT_INITIAL_MATRIX, &transpose));
    const PetscErrorCode error = state.transposed->setUp(transpose);
    PetscCall(MatDestroy(&transpose));
    PetscCall(error);
    state.transposedIsCurrent = true;
  }
  PetscCall(state.transposed->apply(b, x));
  PetscCall(reportFailure(pc, *state.transposed));
  PetscFunctionReturn(0);
}

PetscErrorCode setFromOptions(PC pc, PetscOptionItems* options) {
  State& state = stateOf(pc);
  const Settings before = state.settings;
  PetscFunctionBegin;
  PetscCall(state.settings.read(options));
  if (state.settings != before) pc->setupcalled = 0;
  PetscFunctionReturn(0);
}

PetscErrorCode view(PC pc, PetscViewer viewer) {
  const State& state = stateOf(pc);
  PetscBool isText = PETSC_FALSE;
  int rank = 0;
  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare(reinterpret_cast<PetscObject>(viewer), PETSCVIEWERASCII, &isText));
  if (!isText) PetscFunctionReturn(0);
  PetscCall(state.settings.view(viewer));
  if (!state.solver) PetscFunctionReturn(0);
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(PetscViewerASCIIPushSynchronized(viewer));
  PetscCall(PetscViewerASCIISynchronizedPrintf(viewer, "  rank %d: %s\n", rank, state.solver->describe().c_str()));
  PetscCall(PetscViewerFlush(viewer));
  PetscCall(PetscViewerASCIIPopSynchronized(viewer));
  PetscFunctionReturn(0);
}

PetscErrorCode destroy(PC pc) {
  PetscFunctionBegin;
  PetscCall(reset(pc));
  delete &stateOf(pc);
  pc->data = nullptr;
  PetscFunctionReturn(0);
}

PetscErrorCode create(PC pc) {
  PetscFunctionBegin;
  pc->data = new State;
  pc->ops->setup = setUp;
  pc->ops->apply = apply;
  pc->ops->applytranspose = applyTransposed;
  pc->ops->setfromoptions = setFromOptions;
  pc->ops->view = view;
  pc->ops->reset = reset;
  pc->ops->destroy = destroy;
  PetscFunctionReturn(0);
}

}  // namespace
}  // namespace lcd::petsc

/// PETSc derives this name from that of the file.
extern "C" [[gnu::visibility("default")]] PetscErrorCode PetscDLLibraryRegister_lcd_petsc() {
  PetscFunctionBegin;
  PetscCall(lcd::petsc::findLocalRank());
  PetscCall(PCRegister("lcd", lcd::petsc::create));
  PetscFunctionReturn(0);
}
