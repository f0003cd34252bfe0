#pragma once

// What a launch needs whose tasks wait for each other's values.

#include <bit>

#include "dag/packed_layout.h"
#include "runtime/direct_launches.h"

namespace lcd::runtime {

inline std::size_t slotBytesOf(const Entity& array) { return dag::slotWordsOf(array.type) * sizeof(Word); }

/// What each task of a loop publishes.
inline std::size_t slotBytesOf(const CompiledLoop& compiled, std::size_t phase, std::size_t loop) {
  std::size_t bytes = 0;
  for (const int array : compiled.info().phases[phase].loops[loop].owned)
    bytes += slotBytesOf(compiled.signature().entities[array]);
  return bytes;
}

/// Gives each owned array its two sets of slots. With the arrays' `sizes`, room for its snapshot follows if it has one.
inline std::vector<Snapshot> allocateSlots(const CompiledLoop& compiled, const codegen::LoopInfo& loop,
                                           std::int64_t positions, Workspace& workspace, Stream stream, WordList& words,
                                           std::span<const std::size_t> sizes = {}) {
  std::vector<Snapshot> snapshots;
  for (const int array : loop.owned) {
    const Entity& entity = compiled.signature().entities[array];
    const bool hasSnapshot = !sizes.empty() && std::ranges::count(loop.readAhead, array) > 0;
    const std::size_t ofSlots = 2 * positions * slotBytesOf(entity);
    const std::size_t ofSnapshot = hasSnapshot ? sizes[array] * bytesOf(entity.type) : 0;
    const Word slots = workspace.filled(ofSlots + std::max(ofSnapshot, kSmallestAllocation), 0xff, stream);
    words.set(wordOf(entity, Field::Extra), slots);
    if (hasSnapshot) snapshots.push_back({array, slots + ofSlots, ofSnapshot});
  }
  return snapshots;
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
