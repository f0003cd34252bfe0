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

/// A level where tasks wait on flags, and a packed one.
constexpr double kFlaggedLevel = 1.8;
constexpr double kPackedLevel = 0.15;

/// A packed run's time for an element of one column. Only a large graph fills its tiles, and even that does not keep
/// its edges inside them if its levels are very wide.
double packedElement(double tasks, double levels) {
  constexpr double kTasksOfFullTiles = 500'000;
  constexpr double kVeryWideLevel = 50'000;
  return tasks < kTasksOfFullTiles ? 0.000016 : tasks < kVeryWideLevel * levels ? 0.000007 : 0.00003;
}

}  // namespace

bool packingPays(const Problem& problem, const Schedule& direct) {
  const auto elements = static_cast<double>(problem.traits.elements);
  const auto runs = static_cast<double>(problem.expectedRuns);
  const double packing = kPacking.of(elements);
  const auto levels = [&] { return static_cast<double>(problem.inspection.taskLevels()); };
  if (direct.protocol == DependenceProtocol::Value && !repaysLevels(problem)) return false;
  if (!problem.traits.hasLevelKernel)
    return kTaskInspection.of(elements) > packing || runs * kFlaggedLevel * levels() > packing;
  const double work = packedElement(static_cast<double>(problem.traits.tasks), levels()) * elements;
  const double packed = std::hypot(kPackedLevel * levels(), work * problem.options.expected_columns);
  return runs * (gatheringMicros(problem, direct) - packed) > packing;
}

}  // namespace lcd::scheduler
