// The schedules that tuning times.

#include "scheduler/occupancy.h"
#include "scheduler/packed_search.h"

namespace lcd::scheduler {

std::vector<Schedule> alternativesTo(const Schedule& chosen, const Problem& problem) {
  // Any other form could loop on values, and so must not run on made-up ones.
  if (chosen.form != Form::Packed && chosen.form != Form::Staged) return {};
  const dag::LeveledDataflow& graph = *problem.inspection.dataflow();
  std::vector<Schedule> all;
  const auto vary = [&](Schedule schedule, auto change) {
    change(schedule);
    if (schedule != chosen && !std::ranges::count(all, schedule)) all.push_back(std::move(schedule));
  };
  if (chosen.form == Form::Staged) {
    for (const double factor : {0.25, 0.5, 2.0})
      vary(chosen, [&](Schedule& s) { s.staging.terms_per_hop = static_cast<int>(factor * s.staging.terms_per_hop); });
    if (problem.options.form == Form::Staged) return all;
  }
  const Schedule packed = chosen.form == Form::Packed ? chosen : searchPacked(problem, graph).schedule;
  vary(packed, [](Schedule&) {});
  if (packed.mode != ExecutionMode::SyncFree) return all;
  if (const int most = maxTileCapacity(problem.device, graph.dataflow); packed.tiling.slabs > 1) {
    vary(packed, [&](Schedule& s) {
      s.tiling = {s.tiling.slabs / 2, s.tiling.cross_slabs, std::min(2 * s.tiling.capacity, most)};
    });
    vary(packed,
         [&](Schedule& s) { s.tiling = {s.tiling.slabs * 2, s.tiling.cross_slabs, (s.tiling.capacity + 1) / 2}; });
  }
  if (problem.device.lanes == 1) return all;
  for (const int threads : {packed.threads_per_block / 2, packed.threads_per_block * 2})
    if (!problem.options.threads_per_block && threads % problem.device.lanes == 0 &&
        threads <= problem.device.max_threads_per_block)
      vary(packed, [&](Schedule& s) { s.threads_per_block = threads; });
  return all;
}

}  // namespace lcd::scheduler
