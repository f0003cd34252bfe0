#include "cli/tests/program.h"
#include "lcd/device.h"

namespace lcd::test {
namespace {

using testing::HasSubstr;

class Errors : public Program {
 protected:
  void expectRefusal(const std::string& arguments, int status, const std::string& cause) {
    SCOPED_TRACE(arguments);
    const Outcome outcome = lcd(arguments);
    EXPECT_EQ(outcome.status, status);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }

  /// As `expectRefusal`, for a command that is given an existing output file.
  void expectFailure(const std::string& arguments, int status, const std::string& cause) {
    folder_.write("old.mtx", "precious");
    expectRefusal(arguments + " -o old.mtx", status, cause);
    EXPECT_EQ(contentsOf(path("old.mtx")), "precious") << arguments;
  }
};

TEST_F(Errors, ANumericalFailureIsStatusOneAndNamesTheRow) {
  writeFile("zero.mtx", "coordinate real", "2 2 3\n1 1 2\n2 1 1\n2 2 0\n");
  expectFailure("sptrsv zero.mtx --storage both", 1, "zero pivot at row 1 (counting from 0)");
  expectFailure("gauss-seidel zero.mtx", 1, "zero pivot at row 1");
  writeFile("singular.mtx", "array real", "2 2\n1\n2\n2\n4\n");
  expectFailure("ilu0 singular.mtx", 1, "zero pivot at row 1");
  expectFailure("ic0 singular.mtx --json", 1, "not positive at row 1");
  writeFile("diverges.mtx", "array real", "2 2\n1\n9\n9\n1\n");
  expectFailure("gauss-seidel diverges.mtx --iterations 500", 1, "overflow");
  writeFile("huge.mtx", "array real", "2 2\n1e308\n1\n1e308\n3\n");
  expectFailure("gauss-seidel huge.mtx", 1, "overflow");
}

TEST_F(Errors, AnUnsuitableMatrixIsStatusTwo) {
  writeFile("gap.mtx", "coordinate real", "2 2 2\n1 1 2\n2 1 1\n");
  for (const std::string command : {"sptrsv", "gauss-seidel", "ilu0", "ic0"})
    expectFailure(command + " gap.mtx", 2, "row 1 (counting from 0) has no diagonal entry");
  outputOf("sptrsv gap.mtx --normalize");
  writeFile("wide.mtx", "coordinate real", "1 2 1\n1 1 2\n");
  for (const std::string command : {"sptrsv", "sptrsv --transpose", "ilu0", "ic0"})
    expectFailure(command + " wide.mtx", 2, "square matrix, and this one is 1 by 2");
}

TEST_F(Errors, ABadFileIsStatusTwoAndNamesTheLine) {
  writeFile("bad.mtx", "coordinate real", "2 2 2\n1 1 2\n3 1 1\n");
  expectFailure("sptrsv bad.mtx", 2, "bad.mtx: line 4");
  expectRefusal("info bad.mtx", 2, "bad.mtx: line 4");
  expectFailure("sptrsv absent.mtx", 2, "absent.mtx");
  expectFailure("sptrsv gen:unknown-3", 2, "unknown-3");
  expectRefusal("sptrsv -o absent/x.mtx", 2, "absent/x.mtx");
}

TEST_F(Errors, AnOutputThatCannotBeWrittenIsRefusedBeforeAnyWork) {
  expectRefusal("solve unread.mtx -o absent/x.mtx", 2, "absent/x.mtx: cannot write");
  expectFailure("solve unread.mtx --plot absent/run.svg", 2, "absent/run.svg: cannot write");
}

TEST_F(Errors, AVectorOfTheWrongShapeIsStatusTwo) {
  writeFile("short.mtx", "array real", "2 1\n1\n2\n");
  expectFailure("sptrsv --rhs short.mtx", 2, "short.mtx: the vector has 2 values, but the matrix has 1024 rows");
  expectFailure("gauss-seidel --x0 short.mtx", 2, "1024 columns");
  writeFile("two.mtx", "array real", "2 2\n1\n2\n3\n4\n");
  expectFailure("gauss-seidel gen:chain-2 --rhs two.mtx", 2, "takes one");
}

TEST_F(Errors, BadUsageIsStatusTwo) {
  expectRefusal("", 2, "name a command");
  expectRefusal("explain", 2, "name a command");
  expectRefusal("sovle", 2, "sovle");
  expectRefusal("explain sptrsv --emit all", 2, "--emit");
  expectFailure("sptrsv --storage coo", 2, "--storage");
  expectFailure("ilu0 --storage both", 2, "--storage");
  expectFailure("sptrsv --max-n -1", 2, "--max-n");
  expectFailure("sptrsv --rhs ''", 2, "--rhs");
  expectFailure("gauss-seidel --iterations 1.5", 2, "--iterations");
  expectFailure("gauss-seidel --omega nan", 2, "omega");
}

TEST_F(Errors, AnAbsentTargetIsNotReplacedByAnother) {
  for (const auto& [target, name] : {std::pair{Target::Cuda, "cuda"}, {Target::Hip, "hip"}}) {
    if (Device::available(target))
      EXPECT_EQ(jsonOf(std::string("sptrsv --target ") + name)["runs"][0]["target"], name);
    else
      expectFailure(std::string("sptrsv --target ") + name, 2, "lcd: ");
  }
}

}  // namespace
}  // namespace lcd::test
