#include "cli/tests/program.h"
#include "lcd/matrix_market.h"

namespace lcd::test {
namespace {

using testing::HasSubstr;
using Solve = Program;

TEST_F(Solve, PicksAMethodAndWritesTheSolutionAndAPlot) {
  const nlohmann::json report = jsonOf("solve -o x.mtx --plot run.svg");
  EXPECT_EQ(report["converged"], true);
  EXPECT_EQ(report["method"], "cg");
  EXPECT_EQ(report["preconditioner"], "ic0");
  EXPECT_LE(report["relative_residual"], 1e-8);
  EXPECT_THAT(readVector(path("x.mtx")), testing::Each(testing::DoubleNear(1, 1e-6)));
  EXPECT_THAT(contentsOf(path("run.svg")), HasSubstr("converged after " + report["iterations"].dump() + " iterations"));
}

TEST_F(Solve, ADashIsStandardOutputAndTheReportMakesWay) {
  const Outcome outcome = lcd("solve gen:chain-3 -o - --json");
  EXPECT_THAT(readVector(path("out")), testing::Pointwise(testing::DoubleNear(1e-7), {1, 1, 1}));
  EXPECT_EQ(nlohmann::json::parse(outcome.err)["converged"], true);
  EXPECT_FALSE(exists(path("-")));
  EXPECT_THAT(lcd("solve -o - --plot -").err, HasSubstr("cannot both be standard output"));
}

TEST_F(Solve, SaysWhatItGaveUp) {
  writeFile("swap.mtx", "coordinate real", "2 2 2\n1 2 2\n2 1 4\n");
  writeFile("b.mtx", "array real", "2 1\n6\n8\n");
  EXPECT_THAT(outputOf("solve swap.mtx --rhs b.mtx -o x.mtx"),
              HasSubstr("bicgstab with ilu0: row 0 (counting from 0) has no diagonal"));
  EXPECT_THAT(readVector(path("x.mtx")), testing::Pointwise(testing::DoubleNear(1e-7), {2, 3}));
  EXPECT_EQ(jsonOf("solve swap.mtx --block-size 2 --precond ilu0")["iterations"], 1);
  const Outcome explicitChoice = lcd("solve swap.mtx --precond ilu0");
  EXPECT_EQ(explicitChoice.status, 2);
  EXPECT_THAT(explicitChoice.err, HasSubstr("row 0 (counting from 0) has no diagonal entry; store one, or use"));
}

TEST_F(Solve, NotConvergedIsStatusOneAndLeavesTheOutputAlone) {
  folder_.write("x.mtx", "precious");
  const Outcome outcome = lcd("solve --max-iterations 3 --json -o x.mtx");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("the iterations ran out"));
  const auto report = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(report["converged"], false);
  EXPECT_EQ(report["iterations"], 3);
  EXPECT_EQ(contentsOf(path("x.mtx")), "precious");
}

TEST_F(Solve, BadInputIsStatusTwo) {
  writeFile("nan.mtx", "coordinate real", "2 2 2\n1 1 2\n2 2 nan\n");
  writeFile("nans.mtx", "array real", "2 1\n1\nnan\n");
  writeFile("huge.mtx", "array real", "2 2\n1e308\n1\n1e308\n3\n");
  for (const auto& [arguments, cause] :
       {std::pair{"nan.mtx", "row 1"},
        {"gen:chain-2 --rhs nans.mtx", "row 1 (counting from 0) of the right-hand side"},
        {"gen:chain-2 --x0 nans.mtx", "row 1 (counting from 0) of the first guess"},
        {"huge.mtx", "the matrix times ones"},
        {"--tol -1", "tolerance"},
        {"--tol ''", "--tol"},
        {"--block-size 7", "does not divide"},
        {"--method direct --precond ilu0", "direct"},
        {"--ordering best", "--ordering"}}) {
    const Outcome outcome = lcd(std::string("solve ") + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

TEST_F(Solve, ExplainDrawsThePatternAndItsLevels) {
  outputOf("explain sptrsv gen:5pt-6 --plot levels.svg");
  EXPECT_THAT(contentsOf(path("levels.svg")), HasSubstr("its 11 levels"));
  outputOf("explain sptrsv gen:5pt-6 --arch sm_90 --form staged --plot stages.svg");
  EXPECT_THAT(contentsOf(path("stages.svg")), testing::AllOf(HasSubstr("Tiles: 1, of up to 36"), HasSubstr("Stages:")));
}

}  // namespace
}  // namespace lcd::test
