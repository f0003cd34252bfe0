#pragma once

#include "runtime/executor.h"

namespace lcd::runtime {

/// A plan while schedules are tried on it.
class Trial {
 public:
  virtual ~Trial() = default;
  /// Replaces what was built before, and computes the coefficients. Throws `OutOfMemory` if the device has too little.
  virtual void build(const Schedule& schedule, Stager& stager) = 0;
  /// Of what has been built, or allocated before memory ran out.
  [[nodiscard]] virtual std::size_t builtBytes() const = 0;
  [[nodiscard]] virtual std::optional<StageStatistics> builtStages() const = 0;
  /// The time of a run on zeros.
  virtual double microsecondsOfARun() = 0;
};

/// What a plan for these arrays may hold.
std::size_t memoryBudget(const CompiledLoop& loop, const Launcher& launcher);

/// Asks the scheduler, and asks again with tighter limits while its choice proves too large or too inaccurate.
class Planner {
 public:
  Planner(const CompiledLoop& loop, const Launcher& launcher, Inspection& inspection, bool forOneRun, Trial& trial);

  /// Leaves the trial built with the schedule that it gives.
  Schedule settle();
  /// Throws if what has been built exceeds a budget that the options set.
  void checkBudget(Form form) const;
  [[nodiscard]] std::string obstacleToStaging() const { return stager_.knownObstacle(); }

 private:
  Schedule choose();
  /// False if nothing leaner is permitted.
  bool economise(Schedule& schedule, std::size_t available);
  [[nodiscard]] std::optional<double> excessiveGrowth() const;
  Schedule tune(const Schedule& chosen);

  const CompiledLoop& loop_;
  Trial& trial_;
  std::size_t budget_;
  Inspection& inspection_;
  Stager stager_;
  scheduler::Problem problem_;
};

}  // namespace lcd::runtime
