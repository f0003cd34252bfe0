#include "lcd/detail/transposition.h"

#include <climits>
#include <map>

#include "codegen/transposition_kernel.h"
#include "runtime/executor.h"

namespace lcd::detail {
namespace {

using namespace runtime;
using codegen::kTranspositionThreads;
using codegen::TranspositionStep;
using Name = codegen::TranspositionWord;

template <class I>
const std::string& moduleFor(codegen::KernelTarget target) {
  static std::mutex mutex;
  static std::map<codegen::KernelTarget, std::string> modules;
  const std::scoped_lock lock(mutex);
  std::string& module = modules[target];
  if (module.empty()) module = codegen::generateTranspositionKernel(target, sizeof(I) * CHAR_BIT);
  return module;
}

}  // namespace

template <class I>
std::optional<TransposedPattern<I>> transposeOnGpu(const Device& device, Stream stream, ArrayView<const I> offsets,
                                                   ArrayView<const I> indices) {
  const DeviceFacts& facts = device.facts();
  Backend& backend = device.backend();
  const auto kernel = backend.load(moduleFor<I>(facts));
  const auto blocksOf = [&](std::int64_t items, int perThread) {
    return blocksFor(ceilDiv(items, std::int64_t{kTranspositionThreads} * perThread), kTranspositionThreads, facts);
  };
  constexpr int kGroupsPerThread = 4;
  const std::int64_t scanBlocks = blocksOf(std::ssize(offsets), kGroupsPerThread);
  const std::int64_t parts = scanBlocks * kTranspositionThreads / facts.lanes;

  TransposedPattern<I> result{{device, offsets.size()}, {device, indices.size()}, {device, indices.size()}};
  Workspace scratch(device, stream);
  const auto reachable = [&](ArrayView<const I> array) {
    return array.onDevice() ? addressOf(array.data()) : scratch.copyOf(array.data(), array.size() * sizeof(I));
  };
  std::array<Word, static_cast<int>(Name::End)> words{};
  const auto word = [&](auto name) -> Word& { return words[static_cast<int>(name)]; };
  I isTooLong = 0;
  try {
    word(Name::Segments) = offsets.size() - 1;
    word(Name::Entries) = indices.size();
    word(Name::Offsets) = reachable(offsets);
    word(Name::Indices) = reachable(indices);
    word(Name::NewOffsets) = addressOf(result.offsets.data());
    word(Name::NewIndices) = addressOf(result.indices.data());
    word(Name::Positions) = addressOf(result.positions.data());
    word(Name::Unordered) = scratch.allocate(indices.size() * sizeof(I));
    word(Name::Summary) = scratch.filled((parts + 1) * sizeof(I), 0);
    word(Name::GroupsPerPart) = ceilDiv(std::ssize(offsets), parts);
    backend.fill(result.offsets.data(), 0, offsets.size() * sizeof(I), stream);
    using enum TranspositionStep;
    for (const TranspositionStep step : {Count, SumParts, Scan, Place, Order}) {
      const std::int64_t blocks = step == SumParts || step == Scan ? scanBlocks : blocksOf(std::ssize(indices), 1);
      word(Name::Step) = static_cast<Word>(step);
      word(KernelWord::Blocks) = blocks;
      kernel->launch({blocks, kTranspositionThreads}, words, stream);
    }
    device.copy(&isTooLong, pointerTo(word(Name::Summary)), sizeof isTooLong, stream);
  } catch (...) {
    // The memory must not go back to the allocator while it is in use.
    backend.synchronize(stream);
    throw;
  }
  return isTooLong ? std::nullopt : std::optional(std::move(result));
}

template std::optional<TransposedPattern<std::int32_t>> transposeOnGpu(const Device&, Stream,
                                                                       ArrayView<const std::int32_t>,
                                                                       ArrayView<const std::int32_t>);
template std::optional<TransposedPattern<std::int64_t>> transposeOnGpu(const Device&, Stream,
                                                                       ArrayView<const std::int64_t>,
                                                                       ArrayView<const std::int64_t>);

}  // namespace lcd::detail
