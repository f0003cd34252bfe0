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

/// A level, where tasks wait on flags or on values, and when it is packed.
constexpr double kFlaggedLevel = 1.8;
constexpr double kDirectLevel = 0.45;
constexpr double kSortedLevel = 0.6;
constexpr double kPackedLevel = 0.15;
/// What an element costs more in a direct run whose tasks are sorted by level, as their accesses scatter.
constexpr double kScatteredElement = 0.00002;
/// What it costs less for each further column, as the columns share the pattern and their accesses coalesce.
constexpr double kCoalescedElement = 0.000012;
constexpr double kColumnsOfALaunch = 16;

}  // namespace

bool packingPays(const Problem& problem, const Schedule& direct) {
  const auto elements = static_cast<double>(problem.traits.elements);
  const auto runs = static_cast<double>(problem.expectedRuns);
  const double packing = kPacking.of(elements);
  const auto levels = [&] { return static_cast<double>(problem.inspection.taskLevels()); };
  if (!problem.traits.needsInspector && !repaysLevels(problem)) return false;
  if (!problem.traits.hasLevelKernel)
    return kTaskInspection.of(elements) > packing || runs * kFlaggedLevel * levels() > packing;
  const double columns = problem.options.expected_columns;
  const double level = std::ceil(columns / kColumnsOfALaunch) * (direct.by_level ? kSortedLevel : kDirectLevel);
  const double element = (direct.by_level ? kScatteredElement : 0) - (columns - 1) * kCoalescedElement;
  const double saving = (level - kPackedLevel) * levels() + element * elements;
  return runs * saving > packing;
}

}  // namespace lcd::scheduler
