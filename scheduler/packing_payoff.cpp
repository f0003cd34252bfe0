#include "scheduler/packing_payoff.h"

#include <cmath>

#include "scheduler/gathering.h"

namespace lcd::scheduler {
namespace {

/// A rough time in microseconds, on a host with 16 cores. The host at hand is not asked, so that the same call gives
/// the same schedule, and so the same bits, wherever its thread may run.
struct Linear {
  [[nodiscard]] double of(double elements) const { return start + perElement * elements; }
  double start;
  double perElement;
};

constexpr Linear kPacking{900, 0.01};
constexpr Linear kTaskInspection{0, 0.03};

/// A level where tasks wait on flags, and a level and an element of one column when they are packed.
constexpr double kFlaggedLevel = 1.8;
constexpr double kPackedLevel = 0.15;
constexpr double kPackedElement = 0.000016;

}  // namespace

bool packingPays(const Problem& problem, const Schedule& direct) {
  const auto elements = static_cast<double>(problem.traits.elements);
  const auto runs = static_cast<double>(problem.expectedRuns);
  const double packing = kPacking.of(elements);
  const auto levels = [&] { return static_cast<double>(problem.inspection.taskLevels()); };
  if (!problem.traits.needsInspector && !repaysLevels(problem)) return false;
  if (!problem.traits.hasLevelKernel)
    return kTaskInspection.of(elements) > packing || runs * kFlaggedLevel * levels() > packing;
  const double packed =
      std::hypot(kPackedLevel * levels(), kPackedElement * elements * problem.options.expected_columns);
  return runs * (gatheringMicros(problem, direct) - packed) > packing;
}

}  // namespace lcd::scheduler
