// What staging makes of graphs, for a GPU.

#include <set>

#include "transform_tests/helpers.h"

namespace lcd::test {
namespace {

StageStatistics stagesOf(const std::string& matrix, Options options = {}) {
  options.form = Form::Staged;
  return planSolve(solveCsr, lowerOf(matrix), onGpu(options)).stages().value();
}

TEST(Staging, AGridTakesFewHopsAndFewTermsForEachRow) {
  const StageStatistics stages = stagesOf("5pt-200");
  EXPECT_LE(stages.hops, 10);
  EXPECT_LE(stages.terms, 40 * 200 * 200);
}

TEST(Staging, HopsGrowSlowlyWithTheLengthOfAChain) {
  EXPECT_LE(stagesOf("chain-100k").hops, stagesOf("chain-1600").hops + 6);
}

TEST(Staging, TheSchedulerStagesOnlyWhereTheRunsRepayIt) {
  const auto formFor = [](const Options& options) {
    return planSolve(solveCsr, lowerOf("5pt-100"), onGpu(options)).schedule().form;
  };
  EXPECT_EQ(formFor({}), Form::Staged);
  EXPECT_EQ(formFor({.expected_runs = 200}), Form::Packed);
}

TEST(Staging, EveryBudgetIsKept) {
  std::set<Form> forms;
  for (const std::size_t budget : {20'000'000, 6'000'000, 1'500'000, 700'000}) {
    const auto plan = planSolve(solveCsr, lowerOf("5pt-100"), onGpu({.memory_budget = budget}));
    EXPECT_LE(plan.bytes(), budget);
    forms.insert(plan.schedule().form);
  }
  EXPECT_THAT(forms, testing::ElementsAre(Form::Direct, Form::Packed, Form::Staged));
}

TEST(Staging, AnArrayPastItsLimitLeavesTheLoopPacked) {
  const auto sample = [](const In<float>& u, const Out<float>& y) {
    loop("i", 1, y.size(), [&](const Int& i) { y[i] = 0.5F * y[i - 1] + u[i * 100'000]; });
  };
  EXPECT_EQ(parallel(sample, onGpu()).plan(ofSize<const float>(300'000'000), ofSize<float>(3000)).schedule().form,
            Form::Packed);
}

TEST(Staging, ExplainSaysWhatRulesThemOut) {
  const auto damp = [](const Var<double>& factor, const Out<double>& y) {
    loop("i", 1, y.size(), [&](const Int& i) { y[i] += factor * y[i - 1]; });
  };
  EXPECT_THAT(parallel(damp, onGpu()).plan(0.5, ofSize<double>(10'000)).explain(),
              AllOf(HasSubstr("no staged form: "), HasSubstr("staging_test.cpp:"), HasSubstr("Fixed coefficients")));
}

}  // namespace
}  // namespace lcd::test
