#include "interop/petsc/inodes.h"

#include <numeric>

namespace lcd::petsc {
namespace {

/// Row i of the inode that starts at row r has the elements from `startOf(r) + i * length`, up to the next row's.
void multiplyRows(std::span<const PetscInt> sizes, const PetscScalar* inverse, const auto& startOf,
                  const PetscScalar* from, PetscScalar* to) {
  PetscInt row = 0;
  for (const PetscInt size : sizes) {
    const PetscInt start = startOf(row), length = startOf(row + 1) - start;
    for (PetscInt i = 0; i < size; ++i) {
      for (PetscInt j = 0; j < length; ++j) {
        PetscScalar sum = 0;
        for (PetscInt k = 0; k < size; ++k) sum += inverse[k * size + i] * from[start + k * length + j];
        to[start + i * length + j] = sum;
      }
    }
    row += size;
    inverse += size * size;
  }
}

}  // namespace

PetscErrorCode Inodes::read(Mat matrix, bool& isSingular) {
  PetscInt count = 0, limit = 0, *sizes = nullptr;
  MatFactorError error = MAT_FACTOR_NOERROR;
  PetscFunctionBegin;
  PetscCall(MatInodeGetInodeSizes(matrix, &count, &sizes, &limit));
  sizes_.assign(sizes, sizes + (sizes ? count : 0));
  if (empty()) PetscFunctionReturn(0);
  inverses_.resize(std::inner_product(sizes_.begin(), sizes_.end(), sizes_.begin(), std::size_t{0}));
  PetscCall(MatFactorClearError(matrix));
  PetscCall(MatInvertVariableBlockDiagonal(matrix, count, sizes, inverses_.data()));
  PetscCall(MatFactorGetError(matrix, &error));
  isSingular = error != MAT_FACTOR_NOERROR;
  PetscFunctionReturn(0);
}

std::vector<PetscScalar> Inodes::scaledValues(const LocalMatrix& matrix) const {
  std::vector<PetscScalar> scaled(matrix.values.size());
  multiplyRows(
      sizes_, inverses_.data(), [&](PetscInt row) { return matrix.offsets[row]; }, matrix.values.data(), scaled.data());
  return scaled;
}

void Inodes::scale(std::span<const PetscScalar> b, std::span<PetscScalar> scaled) const {
  multiplyRows(sizes_, inverses_.data(), std::identity(), b.data(), scaled.data());
}

}  // namespace lcd::petsc
