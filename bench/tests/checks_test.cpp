#include <gmock/gmock.h>

#include "bench/testbed.h"
#include "lcd/load_matrix.h"

namespace lcd::bench {
namespace {

/// Measures the serial baseline of each operation, with `spoil` applied to its output before the check.
void measureSpoiled(const std::function<void(std::span<double>, double bound)>& spoil,
                    const testing::Matcher<const std::string&>& failure) {
  for (const Op& op : allOps()) {
    SCOPED_TRACE(op.fullName());
    Testbed testbed(Target::Cpu, {.microseconds = 1, .repeats = 1});
    Subject subject(loadMatrix("gen:27pt-4"));
    Trial trial(op, *problemOf(op, subject), testbed.device());
    Operands& operands = trial.operands;
    Planned planned = testbed.plan(op.serial(trial.problem, operands));
    planned.routine->collect = [&, collect = planned.routine->collect] {
      collect();
      spoil({operands.output.data(), operands.output.size()}, op.errorBound);
    };
    const Measurement measurement = testbed.measure(planned, trial);
    EXPECT_THAT(measurement.failure, failure);
    EXPECT_EQ(std::isnan(measurement.microseconds), !measurement.ok());
  }
}

TEST(BenchChecks, AcceptTheSerialResult) {
  measureSpoiled([](std::span<double>, double) {}, testing::IsEmpty());
}

TEST(BenchChecks, RejectOneSlightlyWrongValue) {
  measureSpoiled([](std::span<double> output, double bound) { output[output.size() / 2] += 1000 * bound; },
                 testing::HasSubstr("wrong result"));
}

TEST(BenchChecks, RejectValuesThatAreNotFinite) {
  for (const double bad : {std::numeric_limits<double>::quiet_NaN(), std::numeric_limits<double>::infinity()})
    measureSpoiled([&](std::span<double> output, double) { output.back() = bad; }, testing::HasSubstr("wrong result"));
}

TEST(BenchChecks, RejectARoutineThatLeavesAnEarlierResultInPlace) {
  for (const Op& op : allOps()) {
    Testbed testbed(Target::Cpu, {.microseconds = 1, .repeats = 1});
    Subject subject(loadMatrix("gen:5pt-4"));
    Trial trial(op, *problemOf(op, subject), testbed.device());
    ASSERT_TRUE(testbed.measure(op.serial(trial.problem, trial.operands), trial).ok());
    const Planned idle{.routine = Routine{.run = [] {}, .update = [](DeviceArray<double>&) {}}};
    EXPECT_FALSE(testbed.measure(idle, trial).ok()) << op.fullName();
  }
}

TEST(BenchChecks, RejectAnUpdateThatDoesNothing) {
  const Op op = selectOps("refresh").front();
  Testbed testbed(Target::Cpu, {.microseconds = 1, .repeats = 1});
  Subject subject(loadMatrix("gen:5pt-4"));
  Trial trial(op, *problemOf(op, subject), testbed.device());
  Planned planned = testbed.plan(op.serial(trial.problem, trial.operands));
  planned.routine->update = [](DeviceArray<double>&) {};
  EXPECT_THAT(testbed.measure(planned, trial).failure, testing::HasSubstr("wrong result"));
}

}  // namespace
}  // namespace lcd::bench
