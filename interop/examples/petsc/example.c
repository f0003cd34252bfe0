// A PETSc program that knows nothing of lcd. It solves a heat equation on a square grid, with the options it is given:
//
//   mpirun -n 4 petsc_example -dll_append liblcd_petsc.so -pc_type asm -sub_pc_type lcd

#include <petscksp.h>

int main(int argc, char** argv) {
  const PetscInt side = 60, n = side * side;
  PetscInt first, end, iterations;
  PetscReal error;
  Mat a;
  Vec x, b;
  KSP ksp;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n, n, 5, NULL, 4, NULL, &a));
  PetscCall(MatGetOwnershipRange(a, &first, &end));
  for (PetscInt row = first; row < end; ++row) {
    // PETSc ignores a negative column.
    const PetscInt columns[] = {row - side, row % side > 0 ? row - 1 : -1, row, (row + 1) % side > 0 ? row + 1 : -1,
                                row + side < n ? row + side : -1};
    const PetscScalar values[] = {-1, -1, 4, -1, -1};
    PetscCall(MatSetValues(a, 1, &row, 5, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
  PetscCall(MatCreateVecs(a, &x, &b));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(a, x, b));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, a, a));
  PetscCall(KSPSetTolerances(ksp, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));

  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(VecShift(x, -1));
  PetscCall(VecNorm(x, NORM_2, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "iterations: %" PetscInt_FMT ", error: %.1e\n", iterations, (double)error));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&a));
  PetscCall(PetscFinalize());
  return error < 1e-4 ? 0 : 1;
}
