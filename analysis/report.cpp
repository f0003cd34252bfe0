#include "analysis/report.h"

namespace lcd::analysis {
namespace {

std::string describe(const Access& access) {
  const char* verb = access.update ? "update" : access.writes() ? "write" : "read";
  return fmt::format("{} at {}", verb, ir::sourceLine(access.op->getLoc()));
}

std::string describe(const Dependence& dependence, const TaskAnalysis& analysis, const frontend::Signature& signature) {
  const Access& earlier = analysis.accesses[dependence.earlier];
  std::string kind = std::array{"flow", "anti", "output", "reduction"}[static_cast<int>(dependence.kind)];
  if (dependence.kind == Dependence::Kind::Reduction)
    kind += fmt::format(" ({}{})", toString(earlier.update->combiner), earlier.atomic ? ", atomic if direct" : "");
  return fmt::format("  {} on {}: {}, then {}\n", kind, signature.entities[earlier.array].name, describe(earlier),
                     describe(analysis.accesses[dependence.later]));
}

}  // namespace

std::string describe(const TaskAnalysis& analysis, const frontend::Signature& signature) {
  const std::string name = ir::nameOf(analysis.tasks);
  std::string text = fmt::format("{} at {}\n", name.empty() ? "statements" : fmt::format("loop \"{}\"", name),
                                 ir::sourceLine(analysis.tasks->getLoc()));
  for (const Dependence& dependence : analysis.dependences) text += describe(dependence, analysis, signature);
  if (!analysis.isOrdered()) {
    text += "  no task waits for another\n";
  } else if (!analysis.owned.empty()) {
    text += "  the direct form needs no inspector: each read's index names the task to wait for\n";
    for (const OwnedArray& owned : analysis.owned)
      if (owned.readsAhead)
        text +=
            fmt::format("  later tasks' elements of {} come from a snapshot\n", signature.entities[owned.array].name);
  } else {
    text += fmt::format("  the direct form's inspector follows {} of {} accesses to written arrays\n",
                        llvm::count_if(analysis.accesses, [](const Access& access) { return access.inspected; }),
                        analysis.accesses.size());
  }
  for (const Access& access : analysis.accesses) {
    if (access.inspectedInLanes) text += fmt::format("  the inspector checks the lanes of the {}\n", describe(access));
  }
  for (const LaneLoop& mapped : analysis.laneLoops)
    text += fmt::format("  lanes can share the loop at {}\n", ir::sourceLine(mapped.loop->getLoc()));
  for (Operation* loop : analysis.productLoops)
    text += fmt::format(
        "  despite thread_map, the loop at {} stays on one lane: a lane's share of its floating-point product could "
        "overflow\n",
        ir::sourceLine(loop->getLoc()));
  return text;
}

}  // namespace lcd::analysis
