#include <fmt/format.h>

#include "runtime/plan_state.h"

namespace lcd::runtime {

std::string PlanState::explain() const {
  std::string text = "Dependences\n" + loop_->compiler().dependences() + "\nGraph\n";
  if (statistics_) {
    const auto [tasks, edges, levels, widest] = *statistics_;
    text += fmt::format("  {} {}, {} edges, {} levels, widest {}, mean width {:.1f}\n", tasks,
                        schedule_.form == Form::Direct ? "tasks" : "nodes", edges, levels, widest,
                        static_cast<double>(tasks) / static_cast<double>(std::max<std::int64_t>(levels, 1)));
  } else {
    text += "  not inspected: this schedule needs no graph\n";
  }
  if (loop_->options().validate_dag_endpoints) text += fmt::format("  validated {} edges\n", executor_->validatedEdges);
  text += fmt::format("\nSchedule for {}\n  {}\n  reason: {}\n", backend_.facts().name, toString(schedule_),
                      schedule_.reason);
  if (loop_->options().sync_free_ready_count != 0)
    text += fmt::format("  a task is ready at count {}\n", loop_->options().sync_free_ready_count);
  if (!obstacleToPacking_.empty())
    text += fmt::format("  no packed form: {}\n", obstacleToPacking_);
  else if (!obstacleToStaging_.empty())
    text += fmt::format("  no staged form: {}\n", obstacleToStaging_);
  if (const auto staged = stages()) {
    text += fmt::format("\nStages\n  {} stages, {} hops, {} terms\n", staged->stages, staged->hops, staged->terms);
    if (backend_.isPresent())
      text +=
          fmt::format("  growth {:.3g}{}\n", staged->growth, staged->fell_back ? ": too much, so runs substitute" : "");
  }
  return text;
}

std::string PlanState::emit(Stage stage) const {
  std::string text;
  switch (stage) {
    case Stage::Ir: return loop_->compiler().ir();
    case Stage::Dependences: return loop_->compiler().dependences();
    case Stage::Launcher: return loop_->compiler().launcher();
    case Stage::Inspector:
      for (const std::string* module : executor_->inspectors) text += *module;
      return text.empty() ? "// This schedule needs no inspector.\n" : text;
    default:
      for (const std::string* module : executor_->kernels)
        text += stage == Stage::Kernel ? *module : codegen::assemblyOf(*module, backend_.facts());
      return text.empty() ? "// There is nothing to run.\n" : text;
  }
}

}  // namespace lcd::runtime
