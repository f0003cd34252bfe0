#pragma once

#include "runtime/plan_state.h"
#include "runtime/planner.h"

namespace lcd::runtime {

/// Builds a plan's executor and memory, for each schedule that the planner tries.
class PlanState::Attempts final : public Trial {
 public:
  Attempts(PlanState& plan, Inspection& inspection, std::span<const Binding> arguments, bool forOneRun)
      : plan_(plan), inspection_(inspection), arguments_(arguments), forOneRun_(forOneRun) {}

  void build(const Schedule& schedule, Stager& stager) override;
  [[nodiscard]] std::size_t builtBytes() const override { return plan_.workspace_.bytes(); }
  [[nodiscard]] std::optional<StageStatistics> builtStages() const override { return plan_.executor_->stages(stream_); }
  double microsecondsOfARun() override;

 private:
  PlanState& plan_;
  Inspection& inspection_;
  std::span<const Binding> arguments_;
  bool forOneRun_;
  Stream stream_ = plan_.workspace_.stream();
};

}  // namespace lcd::runtime
