#include "interop/petsc/local_solver.h"

#include <fmt/core.h>

#include "interop/petsc/shifts.h"

namespace lcd::petsc {

PetscErrorCode LocalSolver::guarded(const auto& call) {
  PetscFunctionBegin;
  try {
    tbb::task_arena* cores = ownCores();
    cores ? cores->execute(call) : call();
  } catch (const LoopFailure& failure) {
    failure_ = failure.what();
  } catch (const InputError& error) {
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "lcd, on this rank's rows: %s", error.what());
  } catch (const std::bad_alloc&) {
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_MEM, "lcd: out of memory on the host");
  } catch (const std::exception& error) {
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_LIB, "lcd: %s", error.what());
  }
  PetscFunctionReturn(0);
}

PetscErrorCode LocalSolver::setUp(Mat matrix) {
  LocalMatrix local;
  bool isSingular = false;
  PetscFunctionBegin;
  failure_.reset();
  PetscCall(MatGetSize(matrix, &rows_, nullptr));
  if (rows_ == 0) PetscFunctionReturn(0);
  refreshes_ += factors_ || sweeps_ || blockSweeps_;
  if (settings_.kind == Kind::Sor && settings_.omega == 1) PetscCall(inodes_.read(matrix, isSingular));
  if (isSingular) {
    failure_ = "the diagonal block of an inode is singular";
    PetscFunctionReturn(0);
  }
  PetscCall(borrow(matrix, local));
  const PetscErrorCode error = guarded([&] { takeValues(local); });
  PetscCall(restore(matrix, local));
  PetscCall(error);
  PetscFunctionReturn(0);
}

template <class Solver>
void LocalSolver::createOrUpdate(std::optional<Solver>& solver, const auto& view, std::span<const PetscScalar> values,
                                 const auto& description) {
  if (solver) return solver->update({}, values);
  placement_ = placementFor(settings_);
  Options options{.device = placement_->device};
  if (settings_.expectedRuns != PETSC_DECIDE) options.expected_runs = settings_.expectedRuns;
  solver.emplace(view, description, options);
}

void LocalSolver::takeValues(const LocalMatrix& matrix) {
  if (settings_.kind != Kind::Sor) {
    const bool isCholesky = settings_.usesCholesky() && matrix.blockSize == 1;
    // PETSc's ICC reads the upper triangle, and lcd's the lower. The transpose of complex values would be conjugated.
    const Storage storage = isCholesky && !ComplexMatrixValue<PetscScalar> ? Storage::Csc : Storage::Csr;
    const Preconditioning kind = isCholesky ? Factorization::Ic0 : Factorization::Ilu0;
    return factorizeWithShifts(
        matrix, settings_,
        [&](std::span<const PetscScalar> values) {
          createOrUpdate(factors_, matrix.with(values, storage), values, kind);
        },
        [&] { return factors_->factors(); });
  }

  const std::vector<PetscScalar> scaled = inodes_.empty() ? std::vector<PetscScalar>() : inodes_.scaledValues(matrix);
  const std::span<const PetscScalar> values = inodes_.empty() ? matrix.values : scaled;
  scaledB_.resize(inodes_.empty() ? 0 : rows_);
  const Relaxation relaxation{settings_.sweep, settings_.omega};
  // One symmetric sweep from zero reads each triangle once if it is taken as a product of factors.
  if (settings_.sweep == Sweep::Symmetric && settings_.localIterations == 1)
    createOrUpdate(factors_, matrix.with(values), values,
                   Preconditioning(Factorization::Ssor, Ordering::Natural, settings_.omega));
  else if (matrix.blockSize > 1)
    createOrUpdate(blockSweeps_, matrix.with(values), values, relaxation);
  else
    createOrUpdate(sweeps_, matrix.with(values).blocks, values, relaxation);
}

PetscErrorCode LocalSolver::apply(Vec b, Vec x) {
  const PetscScalar* from = nullptr;
  PetscScalar* to = nullptr;
  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(b, &from));
  PetscCall(VecGetArrayWrite(x, &to));
  const PetscErrorCode error =
      rows_ == 0 || failure_ ? 0 : guarded([&] { solve({from, from + rows_}, {to, to + rows_}); });
  PetscCall(VecRestoreArrayWrite(x, &to));
  PetscCall(VecRestoreArrayRead(b, &from));
  PetscCall(error);
  if (failure_) PetscCall(VecSetInf(x));
  PetscFunctionReturn(0);
}

void LocalSolver::solve(std::span<const PetscScalar> b, std::span<PetscScalar> x) {
  if (!inodes_.empty()) {
    inodes_.scale(b, scaledB_);
    b = scaledB_;
  }
  if (factors_) return factors_->apply(b, x);
  std::ranges::fill(x, 0);
  for (PetscInt sweep = 0; sweep < settings_.localIterations; ++sweep)
    sweeps_ ? sweeps_->sweep(b, x) : blockSweeps_->sweep(b, x);
}

std::string LocalSolver::describe() const {
  if (!placement_) return failure_.value_or("no rows");
  const DeviceFacts& facts = placement_->device.facts();
  return fmt::format("{} rows on {} device {} ({}); refreshes since the analysis: {}{}", rows_, toString(facts.target),
                     placement_->ordinal, facts.name, refreshes_, failure_ ? "; " + *failure_ : "");
}

}  // namespace lcd::petsc
