#include "runtime/planner.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>

namespace lcd::runtime {
namespace {

constexpr std::int64_t kRunsOfAPlan = 10'000;
constexpr std::size_t kLeastBudget = 256'000'000;
constexpr std::size_t kBudgetPerByte = 4;

struct ParameterBytes {
  ParameterBytes(const frontend::Signature& signature, const Launcher& launcher) {
    for (std::size_t id = 0; id < signature.parameters; ++id) {
      const Entity& entity = signature.entities[id];
      const std::size_t bytes = entity.isSharedArray() ? launcher.sizes()[id] * bytesOf(entity.type) : 0;
      if (entity.isLive())
        largestLive = std::max(largestLive, bytes);
      else
        (entity.role == Role::Fixed ? fixed : pattern) += bytes;
    }
  }
  std::size_t pattern = 0;
  std::size_t fixed = 0;
  std::size_t largestLive = 0;
};

/// A plan also holds a copy of the coefficients, and maybe a snapshot of what it reads.
std::size_t roomForGraphs(std::size_t budget, const ParameterBytes& bytes) {
  return budget - std::min(budget, bytes.fixed + bytes.largestLive);
}

}  // namespace

std::size_t memoryBudget(const CompiledLoop& loop, const Launcher& launcher) {
  const ParameterBytes bytes(loop.signature(), launcher);
  const std::size_t matrix = bytes.pattern + (bytes.fixed ? bytes.fixed : bytes.largestLive);
  return loop.options().memory_budget.value_or(std::max(kBudgetPerByte * matrix, kLeastBudget));
}

Planner::Planner(const CompiledLoop& loop, const Launcher& launcher, Inspection& inspection, bool forOneRun,
                 Trial& trial)
    : loop_(loop),
      trial_(trial),
      budget_(memoryBudget(loop, launcher)),
      inspection_(inspection),
      stager_(loop, launcher, inspection, roomForGraphs(budget_, {loop.signature(), launcher})),
      problem_{loop.device().facts(),
               loop.options(),
               inspection.traits(),
               inspection,
               loop.options().expected_runs.value_or(forOneRun ? 1 : kRunsOfAPlan),
               stager_} {}

Schedule Planner::choose() {
  const auto statistics = [&](Form form) {
    if (form == Form::Direct) return inspection_.taskStatistics();
    if (!inspection_.dataflow())
      throw InputError(problem_.traits.obstacleToPacking + ", so the loop has no packed form");
    return *inspection_.knownStatistics(form);
  };
  const auto propose = [&] { return scheduler::propose(problem_); };
  const auto& own = problem_.options.scheduler;
  Schedule schedule = own ? own->choose({problem_.device, problem_.expectedRuns,
                                         problem_.traits.obstacleToPacking.empty(), statistics, propose})
                          : propose();
  scheduler::validate(schedule, problem_);
  return schedule;
}

Schedule Planner::settle() {
  for (Schedule schedule = choose();;) {
    try {
      trial_.build(schedule, stager_);
    } catch (const OutOfMemory&) {
      if (economise(schedule, trial_.builtBytes() / 2)) continue;
      throw;
    }
    if (trial_.builtBytes() > budget_ && economise(schedule, budget_)) continue;
    checkBudget(schedule.form);
    if (const auto growth = excessiveGrowth()) {
      stager_.restrain(schedule.staging, *growth);
      if (std::exchange(schedule, choose()) != schedule) continue;
    }
    const bool tunes = problem_.options.tune && !problem_.options.scheduler && loop_.device().backend().isPresent();
    return tunes ? tune(schedule) : schedule;
  }
}

void Planner::checkBudget(Form form) const {
  if (problem_.options.memory_budget && trial_.builtBytes() > budget_)
    throw InputError(fmt::format("the {} form takes {} bytes, but memory_budget is {}", toString(form),
                                 trial_.builtBytes(), budget_));
}

bool Planner::economise(Schedule& schedule, std::size_t available) {
  constexpr double kMargin = 0.9;
  if (schedule.form != Form::Packed && schedule.form != Form::Staged) return false;
  const bool isStaged = schedule.form == Form::Staged;
  const double share = static_cast<double>(available) / static_cast<double>(trial_.builtBytes() + 1);
  if (!stager_.shrink(isStaged ? kMargin * share : 0)) return false;
  if (isStaged && problem_.options.form == Form::Staged && !stager_.obstacle().empty()) return false;
  return std::exchange(schedule, choose()) != schedule || isStaged;
}

std::optional<double> Planner::excessiveGrowth() const {
  const auto stages = loop_.device().backend().isPresent() ? trial_.builtStages() : std::nullopt;
  // Coefficients that fail a check say nothing about those that will replace them.
  if (!stages || !stages->fell_back || std::bit_cast<std::int64_t>(stages->growth) == codegen::Growth::kFailedCheck)
    return std::nullopt;
  return stages->growth;
}

Schedule Planner::tune(const Schedule& chosen) {
  const std::vector<Schedule> others = scheduler::alternativesTo(chosen, problem_);
  if (others.empty()) return chosen;
  Schedule best = chosen;
  // Timing takes memory for the live arrays too.
  const auto microsecondsOfARun = [&] {
    try {
      return trial_.microsecondsOfARun();
    } catch (const OutOfMemory&) {
      return std::numeric_limits<double>::infinity();
    }
  };
  double least = microsecondsOfARun();
  if (std::isinf(least)) return chosen;
  for (const Schedule& other : others) {
    try {
      trial_.build(other, stager_);
    } catch (const OutOfMemory&) {
      continue;
    }
    if (trial_.builtBytes() > budget_ || excessiveGrowth()) continue;
    if (const double micros = microsecondsOfARun(); micros < least) best = other, least = micros;
  }
  trial_.build(best, stager_);
  best.reason =
      fmt::format("the fastest of {} schedules that were timed, at {:.0f} us a run", others.size() + 1, least);
  return best;
}

}  // namespace lcd::runtime
