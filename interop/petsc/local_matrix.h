#pragma once

#include <petscmat.h>

#include <span>

#include "lcd/block_matrix.h"

namespace lcd::petsc {

/// A sequential AIJ or BAIJ matrix, in PETSc's own arrays.
struct LocalMatrix {
  [[nodiscard]] PetscInt blockRows() const { return static_cast<PetscInt>(offsets.size()) - 1; }
  /// The same pattern with `others` for values. As CSC it is the transpose.
  [[nodiscard]] BlockMatrixView<PetscScalar, PetscInt> with(std::span<const PetscScalar> others,
                                                            Storage storage = Storage::Csr) const {
    return {{blockRows(), blockRows(), storage, offsets, indices, others}, {blockSize, BlockLayout::ColumnMajor}};
  }

  std::span<const PetscInt> offsets;
  std::span<const PetscInt> indices;
  std::span<const PetscScalar> values;
  int blockSize = 1;
};

/// The arrays stay valid until `restore`.
PetscErrorCode borrow(Mat matrix, LocalMatrix& local);
PetscErrorCode restore(Mat matrix, const LocalMatrix& local);

}  // namespace lcd::petsc
