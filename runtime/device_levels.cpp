#include "runtime/device_levels.h"

#include "runtime/device_sort.h"
#include "runtime/gathering.h"

namespace lcd::runtime {

using codegen::DirectWord;

DeviceLevels::DeviceLevels(const CompiledLoop& loop, const Launcher& launcher, const HostPattern& pattern,
                           const Schedule& schedule)
    : loop_(loop), launcher_(launcher), memory_(loop.device(), pattern.stream()) {
  Workspace uploads(loop.device(), pattern.stream());
  codegen::Status status{};
  completely(uploads, [&] {
    Words words = launcher.words();
    // A bad index is for the first run to report.
    words[KernelWord::Status] = uploads.filled(sizeof(codegen::Status), 0xff);
    words[DirectWord::SawWideValue] = uploads.filled(sizeof sawWideValue_, 0);
    pattern.bindOnDevice(words, uploads);
    for (std::size_t number = 0; number < launcher.instances().size(); ++number) {
      const Instance& instance = launcher.instances()[number];
      for (std::size_t position = 0; position < instance.taskCounts.size(); ++position) {
        if (instance.taskCounts[position] == 0) continue;
        const bool isOrdered = loop.info().phases[instance.phase].loops[position].ordered;
        if (isOrdered) loops_[{number, position}] = measure(instance, position, words, schedule);
        total_ += (isOrdered ? loops_[{number, position}].depth : 1) * static_cast<std::int64_t>(instance.launches);
      }
    }
    uploads.backend().copy(&sawWideValue_, pointerTo(words[DirectWord::SawWideValue]), sizeof sawWideValue_,
                           uploads.stream());
    uploads.backend().copy(&status, pointerTo(words[KernelWord::Status]), sizeof status, uploads.stream());
  });
  checkProgress(status);
  areSound_ = isClear(status);
}

DeviceLevels::OfLoop DeviceLevels::measure(const Instance& instance, std::size_t loop, Words words,
                                           const Schedule& schedule) {
  const auto tasks = static_cast<std::int64_t>(instance.taskCounts[loop]);
  const codegen::DirectVariant variant{loop_.device().facts(),     DependenceProtocol::Value, false,          false,
                                       schedule.threads_per_block, codegen::kGathering,       schedule.unroll};
  const auto kernel = memory_.backend().load(loop_.compiler().levelKernel(instance.phase, loop, variant));
  Workspace scratch(loop_.device(), memory_.stream());
  std::int32_t depth = 0;
  completely(scratch, [&] {
    WordList own;
    allocateSlots(loop_, loop_.info().phases[instance.phase].loops[loop], tasks, scratch, scratch.stream(), own);
    const Grid grid = gatheringGrid(schedule, tasks, slotBytesOf(loop_, instance.phase, loop), own);
    own.writeTo(words);
    words.setPhaseScalars(instance.scalars);
    words[KernelWord::Tickets] = scratch.filled(sizeof(Word), 0);
    words[KernelWord::End] = tasks;
    words[KernelWord::Blocks] = grid.blocks;
    words[DirectWord::Levels] = memory_.allocate(tasks * sizeof depth);
    words[DirectWord::Depth] = scratch.filled(sizeof depth, 0);
    kernel->launch(grid, words.all(), scratch.stream());
    scratch.backend().copy(&depth, pointerTo(words[DirectWord::Depth]), sizeof depth, scratch.stream());
  });
  return {words[DirectWord::Levels], depth};
}

DeviceLevels::Order DeviceLevels::order(std::size_t instance, std::size_t loop, Workspace& workspace) const {
  using Name = codegen::SortWord;
  const std::size_t tasks = launcher_.instances()[instance].taskCounts[loop];
  const auto [levels, depth] = loops_.at({instance, loop});
  const Order order{workspace.allocate(tasks * sizeof(dag::Ref)), workspace.allocate(tasks * sizeof(dag::Ref))};
  DeviceSort sort(loop_.device(), workspace.stream(), sizeof(dag::Ref), tasks);
  sort[Name::Keys] = levels;
  sort[Name::Positions] = order.tasks;
  sort[Name::Ranks] = order.positions;
  completely(sort.scratch(), [&] { sort.byDigits(depth); });
  return order;
}

}  // namespace lcd::runtime
