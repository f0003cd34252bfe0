#pragma once

#include <limits>
#include <set>

#include "bench/op.h"

namespace lcd::bench {

/// Calls are repeated until they have taken this long in all, or are this many.
struct Effort {
  double microseconds;
  std::size_t repeats;
};

/// What was measured is a number; the rest stays NaN.
struct Measurement {
  static constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

  [[nodiscard]] bool ok() const { return failure.empty(); }

  std::string setting;
  /// The median. Only a right result has one.
  double microseconds = kUnknown;
  std::size_t repeats = 0;
  double planMicroseconds = kUnknown;
  std::size_t bytes = 0;
  double error = kUnknown;
  std::optional<Schedule> schedule;
  std::optional<GraphStatistics> statistics;
  std::optional<StageStatistics> stages;
  /// Of a whole solve.
  std::int64_t iterations = 0;
  double iterationMicroseconds = kUnknown;
  std::string failure;
};

struct Baseline {
  std::string name;
  /// The fastest setting with a right result, or else the first.
  Measurement best;
  std::vector<Measurement> settings;
};

/// A routine, or the reason why planning gave none.
struct Planned {
  std::optional<Routine> routine;
  /// lcd turned the options down.
  bool refused = false;
  Measurement measurement;
};

/// An operation on one problem, with its vectors on a device.
struct Trial {
  Trial(const Op& op, const Problem& problem, const Device& device)
      : op(op), problem(problem), operands(device, problem) {}

  /// `planner` on `matrix`, which must outlive the setting. Where planning is timed, lcd is told how many runs follow,
  /// unless the plan `isKept`.
  [[nodiscard]] Setting settingOf(std::string name, const Planner& planner, const MatrixView<>& matrix, Options options,
                                  bool isKept = false);

  const Op& op;
  const Problem& problem;
  Operands operands;
};

/// Plans, times and checks routines on one device, all in the same way.
class Testbed {
 public:
  Testbed(const Device& device, Effort effort);

  [[nodiscard]] const Device& device() const { return device_; }
  /// Without a vendor's module, the baseline runs on the CPU and the timer is the host's clock.
  [[nodiscard]] bool hasVendor() const { return vendor_ != nullptr; }

  /// Threads may plan at once.
  [[nodiscard]] Planned plan(const Setting& setting) const;
  /// Nothing else should be running. A failure is recorded, not thrown.
  [[nodiscard]] Measurement measure(const Planned& planned, Trial& trial);
  /// Plans and measures, with the time for compiling or loading kernels left out.
  [[nodiscard]] Measurement measure(const Setting& setting, Trial& trial);

  /// The library's or the vendor's routine at its best setting, or else `serialBaseline`.
  [[nodiscard]] Baseline baseline(Trial& trial);
  [[nodiscard]] Baseline vendorBaseline(VendorRoutine routine, Trial& trial);
  [[nodiscard]] Baseline serialBaseline(const Op& op, const Problem& problem) const;

 private:
  [[nodiscard]] bool mayHaveCompiled(const Measurement& measurement);
  [[nodiscard]] Measurement measureWithPlanning(const Setting& setting, Trial& trial);
  /// Of one call, without planning.
  [[nodiscard]] double timeRuns(const Routine& routine, Trial& trial) const;
  /// Checks the output, and if it is right records the median.
  void conclude(Measurement& measurement, const std::vector<double>& times, const Routine& routine, Trial& trial);

  Device device_;
  Effort effort_;
  std::unique_ptr<Vendor> vendor_;
  std::set<std::string> kernelsSeen_;
  /// Kept, since fresh pages cost more than the copy into them.
  Vector download_;
};

}  // namespace lcd::bench
