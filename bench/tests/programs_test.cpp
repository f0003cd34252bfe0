#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <map>
#include <nlohmann/json.hpp>
#include <ranges>
#include <sstream>

#include "test_support/scratch_folder.h"

namespace lcd::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class BenchPrograms : public testing::Test {
 protected:
  /// Runs on the CPU, in the scratch folder, and gives the exit status.
  int run(std::string_view program, std::string_view arguments) {
    const std::string command = fmt::format("cd '{}' && '{}' {} {} >printed 2>&1", folder_.path().string(), program,
                                            arguments, program == LCD_PLOT ? "" : "--target cpu");
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor): the test's own text
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
  [[nodiscard]] std::string printed() const { return contentsOf(folder_.path() / "printed"); }
  [[nodiscard]] nlohmann::json json() const { return nlohmann::json::parse(contentsOf(folder_.path() / "out.json")); }

  /// The cells of out.tsv, by column.
  [[nodiscard]] std::map<std::string, std::vector<std::string>> columns() const {
    std::istringstream file(contentsOf(folder_.path() / "out.tsv"));
    std::string header;
    std::getline(file, header);
    std::map<std::string, std::vector<std::string>> columns;
    for (std::string line; std::getline(file, line);) {
      std::istringstream names(header);
      std::istringstream cells(line);
      for (std::string name, cell; std::getline(names, name, '\t') && std::getline(cells, cell, '\t');)
        columns[name].push_back(cell);
    }
    return columns;
  }

  ScratchFolder folder_;
};

void expectMeasured(const nlohmann::json& row) {
  SCOPED_TRACE(row.dump());
  EXPECT_TRUE(row.at("failure").is_null());
  for (const char* field : {"lcd_us", "baseline_us", "serial_us", "lcd_plan_us", "lcd_bytes", "rows", "matrix_bytes"})
    EXPECT_GT(row.at(field).get<double>(), 0) << field;
  for (const char* field : {"lcd_error", "baseline_error"}) EXPECT_LE(row.at(field).get<double>(), 1e-12) << field;
  EXPECT_DOUBLE_EQ(row.at("speedup"), row.at("baseline_us").get<double>() / row.at("lcd_us").get<double>());
  EXPECT_TRUE(row.at("schedule").is_string());
}

TEST_F(BenchPrograms, TheParallelFormIsCheckedOnAProductAndFourPrimitives) {
  ASSERT_EQ(run(LCD_BENCH, "spmv gen:shuffled-7pt-5 --json out.json"), 0) << printed();
  expectMeasured(json().at(0));
  EXPECT_THAT(json().at(0).at("schedule").get<std::string>(), HasSubstr("parallel"));
  ASSERT_EQ(run(LCD_BENCH, "primitives 1000"), 0) << printed();
  for (const char* name : {"triad", "stencil", "reduction", "scan"}) EXPECT_THAT(printed(), HasSubstr(name));
  EXPECT_EQ(run(LCD_BENCH, "primitives 0"), 2);
}

TEST_F(BenchPrograms, ATriangularSolveHasARowAndAMeanForEachStorage) {
  for (const std::string triangle : {"lower", "upper"}) {
    ASSERT_EQ(run(LCD_BENCH, fmt::format("sptrsv:{} gen:5pt-12 gen:shuffled-7pt-5 --json out.json", triangle)), 0)
        << printed();
    std::vector<std::string> rows;
    for (const auto& row : json()) {
      expectMeasured(row);
      EXPECT_EQ(row.at("op"), "sptrsv");
      EXPECT_EQ(row.at("baseline"), "CXSparse");
      EXPECT_EQ(row.at("triangle"), triangle);
      EXPECT_GT(row.at("baseline_csr_us").get<double>(), 0);
      rows.push_back(row.at("matrix").get<std::string>() + " " + row.at("storage").get<std::string>());
    }
    EXPECT_THAT(rows, ElementsAre("5pt-12 csr", "5pt-12 csc", "shuffled-7pt-5 csr", "shuffled-7pt-5 csc"));
    EXPECT_THAT(printed(), HasSubstr("sptrsv:csr:" + triangle + ", 2 generated"));
    EXPECT_THAT(printed(), HasSubstr("sptrsv:csc:" + triangle + ", 2 generated"));
  }
}

TEST_F(BenchPrograms, OneRunTimesSeveralOperationsEachBesideItsBaseline) {
  const std::map<std::string, std::string> baselines{
      {"sptrsm", "CXSparse"},           {"total-1", "CXSparse"},
      {"total-100", "CXSparse"},        {"refresh", "CXSparse"},
      {"gauss-seidel", "serial loop"},  {"ilu0", "serial loop"},
      {"ic0", "serial loop"},           {"apply", "serial loop"},
      {"demo-sptrsv", "lcd's library"}, {"demo-gauss-seidel", "lcd's library"},
      {"longest-path", "serial loop"},  {"flow-accumulation", "serial loop"},
      {"kaczmarz", "serial loop"},      {"projected-gauss-seidel", "serial loop"},
      {"iir-filter", "serial loop"}};
  const auto ops = std::views::keys(baselines);
  ASSERT_EQ(run(LCD_BENCH, fmt::format("{} gen:27pt-5 --cpu-threads 1 --json out.json", fmt::join(ops, ","))), 0)
      << printed();
  std::map<std::string, std::string> found;
  for (const auto& row : json()) {
    expectMeasured(row);
    EXPECT_EQ(row.at("cores"), 1);
    found[row.at("op")] = row.at("baseline");
  }
  EXPECT_EQ(found, baselines);
  EXPECT_THAT(printed(), testing::ContainsRegex("ic0, 1 generated: .* worst .*\n.*normalised: all"));
}

TEST_F(BenchPrograms, SolvesInOtherTypesAreChecked) {
  ASSERT_EQ(run(LCD_BENCH, "typed gen:27pt-5 --json out.json"), 0) << printed();
  EXPECT_EQ(json().size(), 6);
  for (const auto& row : json()) {
    EXPECT_GT(row.at("speedup"), 0);
    EXPECT_LT(row.at("lcd_error"), 1e-6);
  }
}

TEST_F(BenchPrograms, WholeSolvesTakeAsManyIterationsAsEigensAndSayWhatTheyLeaveOut) {
  folder_.write("skew.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 3\n2 1 4\n2 2 1\n");
  ASSERT_EQ(run(LCD_BENCH, "pcg,bicgstab,newton:3 gen:5pt-30 --json out.json"), 0) << printed();
  for (const auto& row : json()) {
    const double theirs = row.at("baseline_iterations");
    EXPECT_NEAR(row.at("lcd_iterations"), theirs, theirs * (row.at("op") == "pcg" ? 0.05 : 0.2)) << row.dump();
  }
  ASSERT_EQ(run(LCD_BENCH, "pcg skew.mtx"), 0) << printed();
  EXPECT_THAT(printed(), HasSubstr("excluded: it is not symmetric"));
}

TEST_F(BenchPrograms, AFailedMatrixIsRecordedAndTheRunGoesOn) {
  folder_.write("gap.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 3\n2 1 4\n");
  EXPECT_EQ(run(LCD_BENCH, "sptrsv:lower absent.mtx gap.mtx --storage csr --form packed --json out.json"), 1);
  const auto rows = json();
  ASSERT_EQ(rows.size(), 2);
  EXPECT_THAT(rows[0].at("failure").get<std::string>(), HasSubstr("absent.mtx"));
  EXPECT_TRUE(rows[0].at("lcd_us").is_null());
  expectMeasured(rows[1]);
  EXPECT_EQ(rows[1].at("normalized"), true);
  EXPECT_THAT(rows[1].at("schedule").get<std::string>(), HasSubstr("packed"));
  EXPECT_THAT(printed(), HasSubstr("1 files (and 1 FAILED)"));
}

TEST_F(BenchPrograms, ANameCanAskForAnOrderingAndForFill) {
  const int status = run(
      LCD_BENCH, "sptrsv:csr:lower random-7:gen:5pt-12 cholesky:gen:5pt-12 cholesky:amd:gen:5pt-12 --json out.json");
  const auto rows = json();
  expectMeasured(rows.at(0));
  EXPECT_EQ(rows[0].at("set"), "random-7:generated");
  if (status != 0 && printed().find("LCD_WITH_GPL") != std::string::npos) GTEST_SKIP() << "built without CHOLMOD";
  ASSERT_EQ(status, 0) << printed();
  EXPECT_EQ(rows.at(1).at("entries"), 1 + 2 * 11 + 13 * 132) << "the whole band";
  EXPECT_GT(rows.at(2).at("entries"), rows[0].at("entries"));
  EXPECT_LT(rows[2].at("entries"), rows[1].at("entries"));
}

TEST_F(BenchPrograms, APlotShowsEachMatrixAndEachFailure) {
  EXPECT_EQ(run(LCD_BENCH, "sptrsv:csr gen:5pt-4 'a<b.mtx' --json out.json"), 1);
  ASSERT_EQ(run(LCD_PLOT, "out.svg out.json"), 0) << printed();
  EXPECT_THAT(contentsOf(folder_.path() / "out.svg"), testing::AllOf(HasSubstr(">5pt-4<"), HasSubstr(">a&#60;b<"),
                                                                     HasSubstr(">failed<"), HasSubstr("<circle")));
  EXPECT_EQ(run(LCD_PLOT, "other.svg out.svg"), 2);
  EXPECT_THAT(printed(), HasSubstr("out.svg is not what lcd-bench --json writes"));
}

TEST_F(BenchPrograms, BadUsageNamesItsCause) {
  EXPECT_EQ(run(LCD_BENCH, "gauss-seidel:upper gen:5pt-4"), 2);
  EXPECT_THAT(printed(), HasSubstr("not one of gauss-seidel:forward, gauss-seidel:symmetric"));
  EXPECT_EQ(run(LCD_BENCH, "sptrsv gen:5pt-4 --form tiled"), 2);
  EXPECT_THAT(printed(), HasSubstr("'tiled' is not one of auto|direct|packed|staged"));
  folder_.write("schedules.tsv", "matrix\ttiling\n*\t4x4\n");
  EXPECT_EQ(run(LCD_SWEEP, "sptrsv gen:5pt-4 --schedules schedules.tsv --out out.tsv"), 2);
  EXPECT_THAT(printed(), HasSubstr("schedules.tsv:2: '4x4' is not SLABSxCROSSxCAPACITY"));
  folder_.write("schedules.tsv", "matrix\tform\n5pt-5\tpacked\n");
  EXPECT_EQ(run(LCD_SWEEP, "sptrsv gen:5pt-4 --schedules schedules.tsv --out out.tsv"), 2);
  EXPECT_THAT(printed(), HasSubstr("5pt-5, which is not among the matrices"));
}

TEST_F(BenchPrograms, ASweepTimesTheCrossProductAndRecordsRefusals) {
  ASSERT_EQ(run(LCD_SWEEP, "sptrsv gen:5pt-12 --form packed,direct --tiling 2x2x64,0x0x0 --out out.tsv"), 0)
      << printed();
  auto cells = columns();
  EXPECT_THAT(cells["kind"], ElementsAre("baseline", "default", "forced", "forced", "forced"));
  EXPECT_THAT(cells["status"], ElementsAre("ok", "ok", "ok", "refused", "ok"));
  EXPECT_THAT(cells["tiling"], ElementsAre("-", testing::_, "2x2x64", "0x0x0", "-"));
  EXPECT_GT(std::stod(cells["us"].at(2)), 0);
}

TEST_F(BenchPrograms, ASweepTakesEachMatrixsSchedulesFromAFile) {
  folder_.write("schedules.tsv", "matrix\tform\ttiling\n5pt-8\tpacked\t1x1x32,2x1x32\n5pt-9\tpacked\t3x1x32\n");
  ASSERT_EQ(run(LCD_SWEEP, "sptrsv gen:5pt-8 gen:5pt-9 --schedules schedules.tsv --out out.tsv"), 0) << printed();
  using testing::_;
  EXPECT_THAT(columns()["tiling"], ElementsAre("-", _, "1x1x32", "2x1x32", "-", _, "3x1x32"));
}

}  // namespace
}  // namespace lcd::test
