#include "cli/tests/program.h"
#include "lcd/matrix_market.h"
#include "test_support/test_data.h"

namespace lcd::test {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;
using Complex = std::complex<double>;
using Vector = std::vector<double>;

class Commands : public Program {
 protected:
  void SetUp() override {
    writeFile("full.mtx", "array real", "3 3\n2\n1\n3\n7\n4\n-2\n7\n7\n8\n");
    writeFile("b.mtx", "array real", "3 1\n2\n9\n23\n");
    writeFile("a.mtx", "coordinate real",
              "4 4 12\n1 1 4\n1 2 2\n1 3 2\n1 4 4\n2 1 2\n2 2 5\n2 3 3\n3 1 -2\n3 2 1\n3 3 4\n4 1 1\n4 4 5\n");
  }

  template <class T = double>
  std::vector<T> resultOf(const std::string& arguments) {
    outputOf(arguments + " -o x.mtx");
    return readDenseMatrix<T>(path("x.mtx")).values;
  }
};

TEST_F(Commands, EachRunsOnTheBundledMatrixByDefault) {
  for (const std::string command : {"sptrsv", "gauss-seidel", "ilu0", "ic0"})
    EXPECT_THAT(outputOf(command), AllOf(HasSubstr("gen:laplace-5pt-32"), HasSubstr("schedule"), HasSubstr("plan time"),
                                         HasSubstr("run time"), HasSubstr("backward error")));
}

TEST_F(Commands, TheManualsExamplesRun) {
  writeFile("bcsstk17.mtx.xz", "array real", "2 2\n4\n1\n1\n3\n");
  std::istringstream manual(contentsOf(LCD_MANUAL));
  int examples = 0;
  for (std::string line; std::getline(manual, line);) {
    if (!line.starts_with("lcd ")) continue;
    EXPECT_NE(outputOf(line.substr(4)), "") << line;
    ++examples;
  }
  EXPECT_GT(examples, 0);
}

TEST_F(Commands, TheSimulatorsAreTargets) {
  for (const std::string target : {"sim32", "sim64"}) {
    const auto report = jsonOf("sptrsv gen:5pt-8 --target " + target).at("runs").at(0);
    EXPECT_EQ(report.at("target"), target);
    EXPECT_LE(report.at("backward_error").get<double>(), 1e-14);
  }
}

TEST_F(Commands, HelpListsTheCommandsAndTheirOptions) {
  EXPECT_THAT(outputOf("--help"), AllOf(HasSubstr("sptrsv"), HasSubstr("gauss-seidel"), HasSubstr("explain")));
  EXPECT_THAT(outputOf("sptrsv --help"), AllOf(HasSubstr("--unit-diagonal"), HasSubstr("sync_free")));
}

TEST_F(Commands, InfoCountsEntriesAfterExpandingSymmetryAndSummingDuplicates) {
  folder_.write("s.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 4\n1 1 4\n2 1 3\n2 1 1\n3 3 0\n");
  const nlohmann::json info = jsonOf("info s.mtx");
  EXPECT_EQ(info["rows"], 3);
  EXPECT_EQ(info["cols"], 3);
  EXPECT_EQ(info["entries"], 4);
  EXPECT_EQ(info["symmetry"], "symmetric");
  EXPECT_EQ(info["levels"], 2);
  EXPECT_EQ(info["first_bad_diagonal"], 1);
  EXPECT_EQ(jsonOf("info s.mtx --normalize")["full_diagonal"], true);
  EXPECT_EQ(jsonOf("info gen:chain-100 --max-n 010")["rows"], 10);
}

TEST_F(Commands, SptrsvTakesTheTriangleThatItIsToldTo) {
  const std::string solve = "sptrsv full.mtx --rhs b.mtx ";
  EXPECT_THAT(resultOf(solve), ElementsAre(1, 2, 3));
  EXPECT_THAT(resultOf(solve + "--upper --storage csc"), ElementsAre(43. / 64, -89. / 32, 23. / 8));
  EXPECT_THAT(resultOf(solve + "--unit-diagonal --transpose"), ElementsAre(-122, 55, 23));
  EXPECT_THAT(resultOf("sptrsv full.mtx --upper --transpose --unit-diagonal"), Each(1));
}

TEST_F(Commands, SptrsvSolvesEveryColumnOfTheRightHandSide) {
  writeFile("two.mtx", "array real", "3 2\n2\n9\n23\n6\n-1\n27\n");
  EXPECT_THAT(resultOf("sptrsv full.mtx --rhs two.mtx"), ElementsAre(1, 2, 3, 3, -1, 2));
}

TEST_F(Commands, SptrsvIsComplexIfEitherFileIs) {
  writeFile("c.mtx", "coordinate complex", "2 2 3\n1 1 1 1\n2 1 0 2\n2 2 1 -1\n");
  writeFile("cb.mtx", "array complex", "2 1\n2 0\n0 4\n");
  EXPECT_THAT(resultOf<Complex>("sptrsv c.mtx --rhs cb.mtx"), ElementsAre(Complex(1, -1), Complex(-2)));
  EXPECT_THAT(resultOf<Complex>("sptrsv full.mtx --max-n 2 --rhs cb.mtx"), ElementsAre(Complex(1), Complex(-0.25, 1)));
}

TEST_F(Commands, SptrsvReportsARunForEachStorageUnderTheGivenConstraints) {
  const nlohmann::json runs =
      jsonOf("sptrsv gen:7pt-9 --storage both --target cpu --form packed --execution-mode wavefront")["runs"];
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[0]["storage"], "csr");
  EXPECT_EQ(runs[1]["storage"], "csc");
  for (const nlohmann::json& run : runs) {
    EXPECT_EQ(run["target"], "cpu");
    EXPECT_EQ(run["form"], "packed");
    EXPECT_EQ(run["execution_mode"], "wavefront");
    EXPECT_LE(run["backward_error"].get<double>(), 1e-14);
  }
}

TEST_F(Commands, SptrsvSolvesACompressedMatrixOfTheCollection) {
  LCD_SKIP_WITHOUT_TEST_DATA("matrices");
  const nlohmann::json report = jsonOf("sptrsv '" + testData("matrices/bcsstk17.mtx.xz").string() + "'");
  EXPECT_EQ(report["entries"], 428650);
  EXPECT_LE(report["runs"][0]["backward_error"].get<double>(), 1e-12);
}

TEST_F(Commands, NanInAnInputIsPassedOnWithAWarning) {
  writeFile("nan.mtx", "array real", "3 1\n2\nnan\n23\n");
  EXPECT_THAT(outputOf("sptrsv full.mtx --rhs nan.mtx -o x.mtx"), HasSubstr("warning"));
  EXPECT_THAT(readVector(path("x.mtx")), ElementsAre(1, testing::IsNan(), testing::IsNan()));
}

TEST_F(Commands, GaussSeidelSweepsFromTheGivenStart) {
  writeFile("c.mtx", "array real", "4 1\n12\n10\n3\n6\n");
  writeFile("x0.mtx", "array real", "4 1\n1\n0\n-1\n2\n");
  const auto near = [](const Vector& expected) { return Pointwise(DoubleNear(1e-14), expected); };
  const std::string sweep = "gauss-seidel a.mtx --rhs c.mtx --x0 x0.mtx ";
  EXPECT_THAT(resultOf(sweep), near({1.5, 2, 1, 0.9}));
  EXPECT_THAT(resultOf(sweep + "--sweep backward"), near({0.95, 0.85, 1.25, 1}));
  EXPECT_THAT(resultOf(sweep + "--sweep symmetric --omega 1.5"),
              near({19103. / 12800, 429. / 3200, 139. / 320, 91. / 80}));
  EXPECT_THAT(resultOf("gauss-seidel a.mtx"), near({3, 0.8, 2.05, 0.6}));
  EXPECT_THAT(resultOf("gauss-seidel a.mtx --iterations 200"), near({1, 1, 1, 1}));
}

TEST_F(Commands, Ilu0WritesBothFactorsAsOneMatrix) {
  for (const std::string storage : {"csr", "csc"}) {
    EXPECT_EQ(jsonOf("ilu0 a.mtx -o lu.mtx --storage " + storage)["runs"][0]["backward_error"], 0);
    EXPECT_THAT(readMatrix(path("lu.mtx")).values, ElementsAre(4, 2, 2, 4, 0.5, 4, 2, -0.5, 0.5, 4, 0.25, 4));
  }
}

TEST_F(Commands, Ic0WritesTheLowerFactorAndWarnsOfAnUnsymmetricMatrix) {
  folder_.write("h.mtx", "%%MatrixMarket matrix coordinate complex hermitian\n2 2 3\n1 1 4 0\n2 1 2 2\n2 2 6 0\n");
  const nlohmann::json report = jsonOf("ic0 h.mtx -o l.mtx");
  EXPECT_FALSE(report.contains("warning"));
  EXPECT_EQ(report["runs"][0]["backward_error"], 0);
  EXPECT_THAT(readMatrix<Complex>(path("l.mtx")).values, ElementsAre(Complex(2), Complex(1, 1), Complex(2)));
  EXPECT_THAT(outputOf("ic0 a.mtx"), HasSubstr("upper triangle does not mirror"));
}

TEST_F(Commands, ExplainDescribesEachCommandWithItsSourceLines) {
  EXPECT_THAT(outputOf("explain sptrsv --storage csc"), AllOf(HasSubstr("substitution.h:"), HasSubstr("reduction")));
  EXPECT_THAT(outputOf("explain gauss-seidel --sweep symmetric"), HasSubstr("substitution.h:"));
  EXPECT_THAT(outputOf("explain ilu0"), HasSubstr("elimination.h:"));
  EXPECT_THAT(outputOf("explain ic0"), HasSubstr("elimination.h:"));
  EXPECT_EQ(jsonOf("explain sptrsv gen:chain-50 --form direct --execution-mode wavefront")["runs"][0]["levels"], 50);
}

TEST_F(Commands, ExplainPrintsEveryStageForAGpuThatNeedNotBePresent) {
  const std::string explain = "explain sptrsv --target cuda --arch sm_80 --emit ";
  for (const auto& [stage, expected] : {std::pair{"ir", "lcd."},
                                        {"dependences", "flow"},
                                        {"inspector", "func"},
                                        {"kernel", "func"},
                                        {"launcher", "func"},
                                        {"asm", ".target sm_80"}})
    EXPECT_THAT(outputOf(explain + stage), HasSubstr(expected)) << stage;
  EXPECT_THAT(outputOf("explain --target cuda ilu0 --emit asm"), HasSubstr(".entry"));
}

}  // namespace
}  // namespace lcd::test
