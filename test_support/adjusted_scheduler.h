#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "lcd/schedule.h"

namespace lcd::test {

using ScheduleChange = std::function<void(Schedule&, const SchedulingProblem&)>;

/// A scheduler that makes the built-in choice, and then lets `change` see and alter it.
inline std::shared_ptr<Scheduler> adjustedScheduler(ScheduleChange change) {
  struct Adjusted final : Scheduler {
    explicit Adjusted(ScheduleChange change) : change(std::move(change)) {}

    [[nodiscard]] Schedule choose(const SchedulingProblem& problem) const override {
      Schedule schedule = problem.propose();
      change(schedule, problem);
      return schedule;
    }

    ScheduleChange change;
  };
  return std::make_shared<Adjusted>(std::move(change));
}

}  // namespace lcd::test
