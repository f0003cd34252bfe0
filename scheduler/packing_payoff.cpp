#include "scheduler/packing_payoff.h"

#include <cmath>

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
/// Most of it is the download of the pattern.
constexpr Linear kSampling{150, 0.0008};
constexpr Linear kFastestRun{10, 0.00002};

/// A level, where tasks wait on flags or on values, and when it is packed.
constexpr double kFlaggedLevel = 1.8;
constexpr double kDirectLevel = 0.45;
constexpr double kPackedLevel = 0.15;

/// What is sampled at each end of a loop: this share, or else the lesser of so many elements and so many tasks.
constexpr double kSampledShare = 1.0 / 256;
constexpr double kSampledElements = 1000;
constexpr double kSampledTasks = 256;
/// A cube's depth grows with this power of its size, and few meshes are shallower.
constexpr double kSlowestGrowth = 1.0 / 3;

}  // namespace

bool packingPays(const Problem& problem, const Schedule& direct) {
  const auto elements = static_cast<double>(problem.traits.elements);
  const auto runs = static_cast<double>(problem.expectedRuns);
  const double packing = kPacking.of(elements);
  if (problem.traits.needsInspector) {
    return kTaskInspection.of(elements) > packing ||
           runs * kFlaggedLevel * static_cast<double>(problem.inspection.taskStatistics().levels) > packing;
  }
  if (runs * kFastestRun.of(elements) < kSampling.of(elements)) return false;

  const auto tasks = static_cast<double>(problem.traits.tasks + 1);
  const double share =
      std::clamp(std::min(kSampledElements / (elements + 1), kSampledTasks / tasks), kSampledShare, 0.5);
  const auto wide = problem.inspection.levelsAtEnds(share);
  const auto repays = [&](double growth) {
    const auto levelsOf = [&](double part) { return static_cast<double>(*wide) * std::pow(part / share, growth); };
    // Direct tasks start in serial order, so only those that the device holds at once can overlap.
    const double resident = std::min(1.0, 1.0 * problem.device.multiprocessors * problem.device.max_threads_per_block /
                                              (tasks * direct.lanes_per_task));
    return runs * (kDirectLevel * levelsOf(resident) / resident - kPackedLevel * levelsOf(1)) > packing;
  };
  if (!wide || repays(kSlowestGrowth)) return true;
  if (*wide <= 1) return false;
  const std::int64_t narrow = std::max<std::int64_t>(problem.inspection.levelsAtEnds(share / 2).value_or(1), 1);
  return repays(std::clamp(std::log2(static_cast<double>(*wide) / static_cast<double>(narrow)), kSlowestGrowth, 1.0));
}

}  // namespace lcd::scheduler
