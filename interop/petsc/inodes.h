#pragma once

#include <vector>

#include "interop/petsc/local_matrix.h"

namespace lcd::petsc {

/// An inode is a run of AIJ rows with the same columns, and PETSc's SOR solves each as one block. With D for those
/// blocks, that is a plain sweep over D^-1 A x = D^-1 b, whose pattern is still A's.
class Inodes {
 public:
  /// Finds the blocks and inverts them. A singular one sets `isSingular`.
  PetscErrorCode read(Mat matrix, bool& isSingular);

  [[nodiscard]] bool empty() const { return sizes_.empty(); }
  [[nodiscard]] std::vector<PetscScalar> scaledValues(const LocalMatrix& matrix) const;
  void scale(std::span<const PetscScalar> b, std::span<PetscScalar> scaled) const;

 private:
  std::vector<PetscInt> sizes_;
  /// Column-major, one after another.
  std::vector<PetscScalar> inverses_;
};

}  // namespace lcd::petsc
