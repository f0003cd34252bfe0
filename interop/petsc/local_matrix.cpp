#include "interop/petsc/local_matrix.h"

namespace lcd::petsc {
namespace {

PetscErrorCode hasBlocks(Mat matrix, PetscBool& isBaij) {
  PetscBool isAij = PETSC_FALSE;
  MatType type = nullptr;
  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompare(reinterpret_cast<PetscObject>(matrix), MATSEQAIJ, &isAij));
  PetscCall(PetscObjectBaseTypeCompare(reinterpret_cast<PetscObject>(matrix), MATSEQBAIJ, &isBaij));
  PetscCall(MatGetType(matrix, &type));
  PetscCheck(isAij || isBaij, PETSC_COMM_SELF, PETSC_ERR_SUP, "lcd takes AIJ and BAIJ matrices, not %s", type);
  PetscFunctionReturn(0);
}

}  // namespace

PetscErrorCode borrow(Mat matrix, LocalMatrix& local) {
  PetscBool isBaij = PETSC_FALSE, done = PETSC_FALSE;
  PetscInt rows = 0, columns = 0, blockSize = 1;
  const PetscInt *offsets = nullptr, *indices = nullptr;
  const PetscScalar* values = nullptr;
  PetscFunctionBegin;
  PetscCall(hasBlocks(matrix, isBaij));
  PetscCall(MatGetSize(matrix, &rows, &columns));
  PetscCheck(rows == columns, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "this rank owns %" PetscInt_FMT " rows but %" PetscInt_FMT " columns; lcd needs as many of each", rows,
             columns);
  PetscCall(MatGetRowIJ(matrix, 0, PETSC_FALSE, isBaij, &rows, &offsets, &indices, &done));
  PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_SUP, "PETSc does not give the pattern of this matrix");
  if (isBaij) PetscCall(MatGetBlockSize(matrix, &blockSize));
  PetscCall(isBaij ? MatSeqBAIJGetArray(matrix, const_cast<PetscScalar**>(&values))
                   : MatSeqAIJGetArrayRead(matrix, &values));
  const std::size_t entries = offsets[rows];
  local = {{offsets, offsets + rows + 1},
           {indices, entries},
           {values, entries * blockSize * blockSize},
           static_cast<int>(blockSize)};
  PetscFunctionReturn(0);
}

PetscErrorCode restore(Mat matrix, const LocalMatrix& local) {
  PetscBool isBaij = PETSC_FALSE, done = PETSC_FALSE;
  PetscInt rows = local.blockRows();
  const PetscInt *offsets = local.offsets.data(), *indices = local.indices.data();
  const PetscScalar* values = local.values.data();
  PetscFunctionBegin;
  PetscCall(hasBlocks(matrix, isBaij));
  PetscCall(isBaij ? MatSeqBAIJRestoreArray(matrix, const_cast<PetscScalar**>(&values))
                   : MatSeqAIJRestoreArrayRead(matrix, &values));
  PetscCall(MatRestoreRowIJ(matrix, 0, PETSC_FALSE, isBaij, &rows, &offsets, &indices, &done));
  PetscFunctionReturn(0);
}

}  // namespace lcd::petsc
