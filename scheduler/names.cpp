#include <fmt/format.h>

#include <array>

#include "lcd/schedule.h"

namespace lcd {

std::string toString(Target target) {
  return std::array{"auto", "cuda", "hip", "cpu", "sim32", "sim64"}.at(static_cast<int>(target));
}

std::string toString(Form form) {
  return std::array{"auto", "direct", "packed", "staged", "parallel"}.at(static_cast<int>(form));
}

std::string toString(ExecutionMode mode) {
  return std::array{"auto", "wavefront", "sync_free"}.at(static_cast<int>(mode));
}

std::string toString(DependenceProtocol protocol) {
  return std::array{"auto", "counters", "flags", "value"}.at(static_cast<int>(protocol));
}

std::string toString(const Schedule& schedule) {
  std::string text = toString(schedule.form);
  if (schedule.serial) return text + ", serial on one thread";
  if (schedule.form != Form::Parallel) text += ", " + toString(schedule.mode);
  if (schedule.protocol != DependenceProtocol::Auto) text += fmt::format(" ({})", toString(schedule.protocol));
  text += fmt::format(", {} threads per block, unroll {}", schedule.threads_per_block, schedule.unroll);
  if (schedule.form == Form::Direct || schedule.form == Form::Parallel)
    return text + fmt::format(", {} lanes per task{}", schedule.lanes_per_task, schedule.by_level ? ", by level" : "");
  if (schedule.mode == ExecutionMode::Wavefront) return text;
  if (schedule.form == Form::Staged)
    text += fmt::format(", {} cuts, {} terms per hop, at most {} passes; else", schedule.staging.cuts,
                        schedule.staging.terms_per_hop, schedule.staging.passes);
  return text + fmt::format(", {} x {} tiles of at most {} nodes, tail {}", schedule.tiling.slabs,
                            schedule.tiling.cross_slabs, schedule.tiling.capacity, schedule.tail);
}

}  // namespace lcd
