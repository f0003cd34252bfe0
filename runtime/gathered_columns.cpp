#include "runtime/gathered_columns.h"

#include "runtime/gathering.h"

namespace lcd::runtime {

using codegen::DirectWord;

GatheredColumns::GatheredColumns(const Planning& planning, const DirectLaunches& single, Executor& owner)
    : loop_(planning.loop),
      launcher_(planning.launcher),
      workspace_(planning.workspace),
      single_(single),
      owner_(owner),
      phase_(launcher_.instances().front().phase),
      wide_(single),
      own_(launcher_.words()) {}

bool GatheredColumns::suits(const Planning& planning) {
  const codegen::ProgramInfo& info = planning.loop.info();
  const codegen::PhaseInfo& phase = info.phases[planning.launcher.instances().front().phase];
  return phase.loops.size() == 1 && phase.loops[0].readAhead.empty() &&
         codegen::stridesWordOf(info.signature, info.signature.entities.size()) <= codegen::kNamedWords &&
         std::ranges::all_of(phase.writtenArrays, [&](int array) { return info.signature.entities[array].isLive(); });
}

std::size_t GatheredColumns::reserve(std::size_t columns, std::size_t budget, Stream stream) {
  const auto tasks = static_cast<std::size_t>(single_.tasks);
  const std::size_t bytesOfColumn = 2 * tasks * slotBytesOf(loop_, phase_, 0);
  // Positions are 31-bit numbers, even when rounded up to whole blocks.
  const std::size_t width = std::bit_floor(std::min(
      {std::bit_ceil(columns), kMostColumns, budget / (bytesOfColumn + 1), std::size_t{dag::kElementBit} / 2 / tasks}));
  if (width <= width_) return width_;

  DirectLaunches wide = single_;
  const auto positions = static_cast<std::int64_t>(tasks * width);
  wide.variant.columns = true;
  wide.kernel =
      workspace_.backend().load(Executor::note(owner_.kernels, loop_.compiler().directKernel(phase_, 0, wide.variant)));
  wide.offsets.back() = positions;
  wide.maxBlocks *= static_cast<std::int64_t>(width);
  allocateSlots(loop_, loop_.info().phases[phase_].loops[0], positions, workspace_, stream, wide.words);
  wide.words.set(KernelWord::Tickets, workspace_.filled(sizeof(Word), 0, stream));
  wide.words.set(DirectWord::LogColumns, std::countr_zero(width));
  wide_ = std::move(wide);
  return width_ = width;
}

bool GatheredColumns::readsWhatItOverwrites(Words& words) const {
  const codegen::PhaseInfo& phase = loop_.info().phases[phase_];
  for (const int written : phase.writtenArrays)
    for (const int read : phase.readArrays)
      if (read != written && words.of(read, Field::Data) == words.of(written, Field::Data) &&
          !loop_.compiler().obstacleToAliasing(read, written).empty())
        return true;
  return false;
}

bool GatheredColumns::launch(std::size_t columns, Words& words, Stream stream) {
  if (readsWhatItOverwrites(words)) return false;
  own_ = words;
  const frontend::Signature& signature = loop_.signature();
  for (std::size_t id = 0; id < signature.entities.size(); ++id) {
    if (!signature.entities[id].isSharedArray()) continue;
    if (signature.entities[id].isLive()) own_[codegen::stridesWordOf(signature, id)] = words.of(id, Field::Size);
    own_.of(id, Field::Size) = launcher_.sizes()[id];
  }
  own_[DirectWord::Columns] = columns;
  wide_.enqueue(own_, stream);
  words[KernelWord::SerialBase] += single_.tasks;
  return true;
}

}  // namespace lcd::runtime
