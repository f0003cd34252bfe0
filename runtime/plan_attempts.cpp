#include "runtime/plan_attempts.h"

#include <chrono>

namespace lcd::runtime {

void PlanState::Attempts::build(const Schedule& schedule, Stager& stager) {
  if (builtBytes() > 0) {
    plan_.backend_.synchronize(stream_);
    plan_.executor_.reset();
    plan_.workspace_ = Workspace(plan_.loop_->device(), stream_);
  }
  plan_.schedule_ = schedule;
  const Planning planning{*plan_.loop_, *plan_.launcher_, inspection_, plan_.schedule_, plan_.workspace_, stager};
  plan_.executor_ = schedule.form == Form::Direct ? makeDirectExecutor(planning) : makePackedExecutor(planning);
  plan_.placeArrays(arguments_, inspection_, forOneRun_);
  plan_.executor_->refresh(plan_.words_, stream_);
}

double PlanState::Attempts::microsecondsOfARun() {
  constexpr int kRuns = 8;
  Workspace zeros(plan_.loop_->device(), stream_);
  std::vector<Binding> live;
  for (const std::size_t id : plan_.liveEntities_) {
    const Entity& entity = plan_.signature().entities[id];
    Binding& binding = live.emplace_back(id < arguments_.size() ? arguments_[id] : Binding(0));
    if (!entity.isSharedArray()) continue;
    binding.size = plan_.launcher_->sizes()[id];
    binding.data = pointerTo(zeros.filled(binding.size * lcd::bytesOf(entity.type), 0));
    binding.onDevice = true;
  }
  const auto microsecondsOf = [&](int runs) {
    const auto start = std::chrono::steady_clock::now();
    for (int run = 0; run < runs; ++run) plan_.run(stream_, live, false);
    plan_.backend_.synchronize(stream_);
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / runs;
  };
  microsecondsOf(1);
  return std::min(microsecondsOf(kRuns), microsecondsOf(kRuns));
}

}  // namespace lcd::runtime
