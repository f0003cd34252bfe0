// Compares the plug-in with PETSc's own preconditioners. package_test.sh runs this under mpirun, with -dll_append.

#include <gmock/gmock.h>
#include <petscksp.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <regex>

#include "lcd/gpu_count.h"
#include "lcd/load_matrix.h"
#include "test_support/test_data.h"

namespace lcd::test {
namespace {

using testing::HasSubstr;
using Matrix = SparseMatrix<>;

int rank = 0, ranks = 1;

void check(PetscErrorCode error) {
  if (error) throw std::runtime_error("PETSc's error " + std::to_string(error));
}

Matrix generated(const std::string& name) { return loadMatrix("gen:" + name); }

Matrix withDiagonal(Matrix a, const auto& change) {
  for (int row = 0; row < a.rows; ++row)
    for (int p = a.offsets[row]; p < a.offsets[row + 1]; ++p)
      if (a.indices[p] == row) a.values[p] = change(row, a.values[p]);
  return a;
}

struct Distribution {
  /// Above 1 the matrix is BAIJ.
  int blockSize = 1;
  /// With several ranks, the first then owns no rows.
  bool idleRank = false;
};

/// A KSP on a matrix, set up by options alone.
class System {
 public:
  System(const Matrix& matrix, const std::string& options, Distribution distribution = {}) {
    const int idle = distribution.idleRank && ranks > 1, blocks = matrix.rows / distribution.blockSize;
    const auto startOf = [&](int r) {
      return std::max(r - idle, 0) * blocks / (ranks - idle) * distribution.blockSize;
    };
    const int rows = startOf(rank + 1) - startOf(rank);
    check(MatCreate(PETSC_COMM_WORLD, &a_));
    check(MatSetSizes(a_, rows, rows, matrix.rows, matrix.rows));
    check(MatSetType(a_, distribution.blockSize > 1 ? MATBAIJ : MATAIJ));
    check(MatSetBlockSize(a_, distribution.blockSize));
    const std::vector<PetscInt> room(rows / distribution.blockSize,
                                     std::min<PetscInt>(rows / distribution.blockSize, 100));
    const std::vector<PetscInt> haloRoom(room.size(), std::min<PetscInt>(blocks - room.size(), 100));
    check(MatXAIJSetPreallocation(a_, distribution.blockSize, room.data(), haloRoom.data(), nullptr, nullptr));
    check(MatSetOption(a_, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    assemble(matrix);
    check(MatCreateVecs(a_, &x_, &b_));
    check(VecSetRandom(b_, nullptr));
    check(KSPCreate(PETSC_COMM_WORLD, &ksp_));
    // A subdomain's solver reads its options when it is set up, so each system keeps its own.
    static int systems = 0;
    const std::string prefix = "s" + std::to_string(systems++) + "_";
    const std::string all = "-ksp_rtol 1e-9 -ksp_max_it 500 -ksp_gmres_restart 200 " + options;
    check(PetscOptionsInsertString(nullptr, ("-prefix_push " + prefix + " " + all + " -prefix_pop").c_str()));
    check(KSPSetOptionsPrefix(ksp_, prefix.c_str()));
  }
  System(const System&) = delete;
  System& operator=(const System&) = delete;
  ~System() {
    KSPDestroy(&ksp_);
    VecDestroy(&x_);
    VecDestroy(&b_);
    MatDestroy(&a_);
    PetscOptionsClear(nullptr);
  }

  void assemble(const Matrix& matrix) {
    PetscInt first = 0, end = 0;
    check(MatGetOwnershipRange(a_, &first, &end));
    for (PetscInt row = first; row < end; ++row) {
      const std::vector<PetscInt> columns(&matrix.indices[matrix.offsets[row]],
                                          matrix.indices.data() + matrix.offsets[row + 1]);
      check(MatSetValues(a_, 1, &row, columns.size(), columns.data(), &matrix.values[matrix.offsets[row]],
                         INSERT_VALUES));
    }
    check(MatAssemblyBegin(a_, MAT_FINAL_ASSEMBLY));
    check(MatAssemblyEnd(a_, MAT_FINAL_ASSEMBLY));
  }

  void setUp() {
    check(KSPSetOperators(ksp_, a_, a_));
    check(KSPSetFromOptions(ksp_));
    check(KSPSetUp(ksp_));
  }

  struct Result {
    KSPConvergedReason reason;
    PetscInt iterations;
  };
  Result solve() {
    Result result{};
    setUp();
    check(KSPSolve(ksp_, b_, x_));
    check(KSPGetConvergedReason(ksp_, &result.reason));
    check(KSPGetIterationNumber(ksp_, &result.iterations));
    return result;
  }

  /// The norm of the preconditioned right-hand side, which tells preconditioners apart better than iterations do.
  double fingerprint() {
    PC pc = nullptr;
    PetscReal norm = 0;
    check(KSPGetPC(ksp_, &pc));
    check(PCApply(pc, b_, x_));
    check(VecNorm(x_, NORM_2, &norm));
    return norm;
  }

  /// On the first rank.
  std::string view() {
    const std::string path = std::filesystem::temp_directory_path() / ("lcd-view-" + std::to_string(getpid()));
    PetscViewer viewer = nullptr;
    check(PetscViewerASCIIOpen(PETSC_COMM_WORLD, path.c_str(), &viewer));
    check(KSPView(ksp_, viewer));
    check(PetscViewerDestroy(&viewer));
    std::string text;
    std::getline(std::ifstream(path), text, '\0');
    std::filesystem::remove(path);
    return text;
  }

 private:
  Mat a_ = nullptr;
  Vec x_ = nullptr, b_ = nullptr;
  KSP ksp_ = nullptr;
};

/// The options that ask lcd for what these ask of PETSc.
std::string forLcd(const std::string& options) {
  return std::regex_replace(options, std::regex("-(sub_|)pc_type (ilu|icc|sor)"), "-$1pc_type lcd -$1pc_lcd_type $2");
}

/// Solves with each of `matrices` in turn, by PETSc's options and by ours.
void expectSameIterations(const std::vector<Matrix>& matrices, const std::string& theirs,
                          Distribution distribution = {}, const std::string& ours = {}) {
  SCOPED_TRACE(theirs + ", block size " + std::to_string(distribution.blockSize));
  const auto solveAll = [&](const std::string& options) {
    std::vector<std::pair<System::Result, double>> results;
    System system(matrices[0], options, distribution);
    for (const Matrix& matrix : matrices) {
      system.assemble(matrix);
      const System::Result result = system.solve();
      results.emplace_back(result, system.fingerprint());
    }
    return results;
  };
  const auto expected = solveAll(theirs), actual = solveAll(ours.empty() ? forLcd(theirs) : ours);
  for (std::size_t k = 0; k < matrices.size(); ++k) {
    EXPECT_GT(expected[k].first.reason, 0);
    EXPECT_GT(actual[k].first.reason, 0);
    EXPECT_NEAR(actual[k].first.iterations, expected[k].first.iterations, 1);
    EXPECT_NEAR(actual[k].second / expected[k].second, 1, 1e-8);
  }
}

/// What PETSc's error says, from a call that fails on every rank.
std::string errorOf(const auto& call) {
  std::string message;
  const auto note = [](MPI_Comm, int, const char*, const char*, PetscErrorCode error, PetscErrorType type,
                       const char* text, void* message) {
    if (type == PETSC_ERROR_INITIAL) *static_cast<std::string*>(message) = text;
    return error;
  };
  check(PetscPushErrorHandler(note, &message));
  EXPECT_ANY_THROW(call());
  check(PetscPopErrorHandler());
  return message;
}

TEST(Petsc, SubdomainSolversAgreeOnAijAndBaij) {
  const Matrix general = generated("fem3-5"), symmetric = generated("laplace-fem3-5");
  for (const std::string outer : {"-pc_type bjacobi", "-pc_type asm -pc_asm_type basic"}) {
    for (const int blockSize : {1, 3}) {
      expectSameIterations({general}, outer + " -sub_pc_type ilu", {blockSize});
      expectSameIterations({symmetric}, outer + " -sub_pc_type icc -ksp_type cg", {blockSize});
      expectSameIterations({general}, outer + " -sub_pc_type sor", {blockSize});
    }
  }
}

TEST(Petsc, OnAParallelMatrixItIsBlockJacobi) {
  const Matrix a = generated("laplace-5pt-30");
  for (const int blockSize : {1, 3}) {
    expectSameIterations({a}, "-pc_type bjacobi -sub_pc_type ilu", {blockSize}, "-pc_type lcd");
    expectSameIterations({a}, "-ksp_type cg -pc_type bjacobi -sub_pc_type icc", {blockSize},
                         "-ksp_type cg -pc_type lcd -pc_lcd_type icc");
    expectSameIterations({a}, "-pc_type sor", {blockSize});
  }
}

TEST(Petsc, SorTakesItsOptions) {
  for (const std::string options : {"-pc_sor_omega 1.4", "-pc_sor_local_forward", "-pc_sor_its 2",
                                    "-pc_sor_local_backward -pc_sor_omega 0.8 -pc_sor_its 3"}) {
    expectSameIterations({generated("5pt-24")}, "-pc_type sor " + options);
    expectSameIterations({generated("fem3-4")}, "-pc_type sor " + options);
  }
  expectSameIterations({generated("5pt-24")}, "-pc_type sor -pc_sor_its 2 -pc_sor_lits 2");
  expectSameIterations({generated("fem3-4")}, "-pc_type sor -pc_sor_local_forward -pc_sor_its 2", {3});
}

TEST(Petsc, AgreesOnMatricesOfTheCollection) {
  LCD_SKIP_WITHOUT_TEST_DATA("matrices");
  const auto load = [](const std::string& name) {
    return loadMatrix(testData("matrices/" + name + ".mtx.xz").string());
  };
  // Classical Gram-Schmidt would let rounding decide the count.
  expectSameIterations({load("sherman3")}, "-ksp_gmres_modifiedgramschmidt -pc_type asm -sub_pc_type ilu");
  // Its inodes differ in size.
  const Matrix stiffness = load("bcsstk16");
  expectSameIterations({stiffness}, "-ksp_type cg -pc_type bjacobi -sub_pc_type icc");
  expectSameIterations({stiffness}, "-ksp_type cg -pc_type sor");
}

TEST(Petsc, IluCanBeTransposed) {
  const Matrix a = generated("fem3-4"), other = withDiagonal(a, [](int, double d) { return 2 * d; });
  for (const int blockSize : {1, 3})
    expectSameIterations({a, other}, "-ksp_type bicg -pc_type bjacobi -sub_pc_type ilu", {blockSize});
}

TEST(Petsc, ShiftsAgree) {
  const Matrix a = generated("laplace-5pt-12");
  const Matrix indefinite = withDiagonal(a, [](int, double d) { return 0.7 * d; });
  const Matrix zeroPivot = withDiagonal(a, [](int row, double d) { return row == 0 ? 0 : d; });
  for (const std::string kind : {"ilu", "icc"}) {
    const std::string options = "-pc_type bjacobi -sub_pc_type " + kind;
    const std::string shifted = options + " -sub_pc_factor_shift_amount 0.3 -sub_pc_factor_shift_type ";
    expectSameIterations({indefinite, a}, options);
    expectSameIterations({indefinite, a, zeroPivot}, shifted + "positive_definite");
    expectSameIterations({zeroPivot, a}, shifted + "nonzero");
    expectSameIterations({zeroPivot, a}, shifted + "inblocks");
    expectSameIterations({indefinite}, shifted + "none");
  }
}

TEST(Petsc, ARankMayOwnNoRows) {
  const Matrix a = generated("laplace-5pt-18");
  for (const int blockSize : {1, 3}) {
    const Distribution distribution{blockSize, true};
    expectSameIterations({a}, "-pc_type bjacobi -sub_pc_type ilu", distribution);
    // PETSc's own ICC crashes on an empty BAIJ matrix, and its ILU is the same preconditioner here.
    expectSameIterations({a}, "-pc_type asm -sub_pc_type ilu", distribution, forLcd("-pc_type asm -sub_pc_type icc"));
    expectSameIterations({a}, "-pc_type sor -pc_sor_its 2", distribution);
  }
}

TEST(Petsc, NewValuesAreARefreshAndANewPatternIsNot) {
  const Matrix a = generated("7pt-6"), heavier = withDiagonal(a, [](int, double d) { return 3 * d; });
  for (const std::string options :
       {"-pc_type bjacobi -sub_pc_type ilu", "-pc_type asm -sub_pc_type ilu", "-pc_type sor"}) {
    expectSameIterations({a, heavier, generated("27pt-6")}, options);
    System system(a, forLcd(options));
    for (const Matrix& matrix : {a, heavier, a}) {
      system.assemble(matrix);
      system.solve();
    }
    const std::string view = system.view();
    if (rank == 0) EXPECT_THAT(view, HasSubstr("refreshes since the analysis: 2")) << options;
  }
}

TEST(Petsc, AZeroPivotOnOneRankFailsTheSolveOnAllUntilNewValuesCome) {
  const Matrix a = generated("5pt-8"), singular = withDiagonal(a, [](int row, double d) { return row == 0 ? 0 : d; });
  EXPECT_EQ(System(singular, "-pc_type bjacobi -sub_pc_type lcd").solve().reason, KSP_DIVERGED_PC_FAILED);
  for (const std::string options : {"-pc_type lcd", "-pc_type lcd -pc_lcd_type sor -pc_sor_local_forward"}) {
    System system(singular, options);
    for (int round = 0; round < 2; ++round) {
      system.assemble(singular);
      EXPECT_EQ(system.solve().reason, KSP_DIVERGED_PC_FAILED) << options;
      system.assemble(a);
      EXPECT_GT(system.solve().reason, 0) << options;
    }
  }
}

TEST(Petsc, WhatLcdCannotDoIsRefusedByName) {
  const auto refusalOf = [](const Matrix& a, const std::string& options) {
    System system(a, "-pc_type lcd " + options);
    return errorOf([&] { system.setUp(); });
  };
  const Matrix a = generated("5pt-4");
  EXPECT_THAT(refusalOf(a, "-pc_factor_levels 1"), HasSubstr("-pc_factor_levels must be 0"));
  EXPECT_THAT(refusalOf(a, "-pc_factor_mat_ordering_type rcm"), HasSubstr("must be natural"));
  EXPECT_THAT(refusalOf(a, "-pc_lcd_type sor -pc_sor_omega 2"), HasSubstr("omega"));
  const Matrix swaps{8, 8, Storage::Csr, {0, 1, 2, 3, 4, 5, 6, 7, 8}, {1, 0, 3, 2, 5, 4, 7, 6}, std::vector(8, 1.0)};
  EXPECT_THAT(refusalOf(swaps, ""), HasSubstr("row 0 (counting from 0) has no diagonal entry"));
}

/// Of the four GPUs of HIP's stand-in, lcd cannot use the last.
TEST(Petsc, EachRankTakesTheNextGpu) {
  if (gpuCount(Target::Cuda) > 0) GTEST_SKIP() << "a real GPU comes before the stand-in";
  System system(generated("5pt-8"), "-pc_type lcd");
  system.setUp();
  const std::string view = system.view();
  if (rank > 0) return;
  for (const char* line : {"rank 0: 16 rows on hip device 0", "rank 1: 16 rows on hip device 1",
                           "rank 2: 16 rows on hip device 2", "rank 3: 16 rows on cpu"})
    EXPECT_THAT(view, HasSubstr(line));
}

}  // namespace
}  // namespace lcd::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  PetscCall(PetscInitialize(&argc, &argv, nullptr, nullptr));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &lcd::test::rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &lcd::test::ranks));
  const int status = RUN_ALL_TESTS();
  PetscCall(PetscFinalize());
  return status;
}
