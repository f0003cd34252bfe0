#pragma once

// What a launch needs whose tasks wait for each other's values.

#include <bit>

#include "dag/packed_layout.h"
#include "runtime/executor.h"

namespace lcd::runtime {

/// Gives each owned array its slots, and returns the bytes that a task publishes.
inline std::size_t allocateSlots(const CompiledLoop& compiled, const Instance& instance, std::size_t loop,
                                 Workspace& workspace, WordList& words) {
  std::size_t bytesPerTask = 0;
  for (const int array : compiled.info().phases[instance.phase].loops[loop].owned) {
    const Entity& entity = compiled.signature().entities[array];
    const std::size_t slotBytes = dag::slotWordsOf(entity.type) * sizeof(Word);
    words.set(wordOf(entity, Field::Extra), workspace.filled(2 * instance.taskCounts[loop] * slotBytes, 0xff));
    bytesPerTask += slotBytes;
  }
  return bytesPerTask;
}

/// For the kernel in which tasks share warps, with a block for each group of them.
inline Grid gatheringGrid(const Schedule& schedule, std::int64_t tasks, std::size_t bytesPerTask, WordList& words) {
  const int tasksPerBlock = schedule.threads_per_block / schedule.lanes_per_task;
  const std::int64_t blocks = ceilDiv(tasks, tasksPerBlock);
  if (blocks * tasksPerBlock >= dag::kElementBit) throw dag::TooLarge("over 2^31 tasks");
  words.set(codegen::DirectWord::LogLanes, std::countr_zero<unsigned>(schedule.lanes_per_task));
  return {blocks, schedule.threads_per_block, dag::kTicketBytes + tasksPerBlock * bytesPerTask};
}

}  // namespace lcd::runtime
