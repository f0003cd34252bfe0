#include "runtime/device_sort.h"

#include <bit>
#include <climits>
#include <map>

#include "runtime/executor.h"

namespace lcd::runtime {
namespace {

using codegen::kDigitBits;
using codegen::kSortThreads;
using codegen::SortStep;
using Name = codegen::SortWord;

const std::string& moduleFor(codegen::KernelTarget target, std::size_t indexBytes) {
  static std::mutex mutex;
  static std::map<std::pair<codegen::KernelTarget, std::size_t>, std::string> modules;
  const std::scoped_lock lock(mutex);
  std::string& module = modules[{target, indexBytes}];
  if (module.empty()) module = codegen::generateSortKernel(target, static_cast<int>(indexBytes * CHAR_BIT));
  return module;
}

}  // namespace

DeviceSort::DeviceSort(const Device& device, Stream stream, std::size_t indexBytes, std::size_t entries)
    : device_(device.facts()),
      scratch_(device, stream),
      indexBytes_(indexBytes),
      kernel_(device.backend().load(moduleFor(device_, indexBytes))) {
  (*this)[Name::Entries] = entries;
}

std::int64_t DeviceSort::blocksOf(std::size_t items, int perThread) const {
  return blocksFor(ceilDiv(items, std::int64_t{kSortThreads} * perThread), kSortThreads, device_);
}

std::int64_t DeviceSort::blocksOf(SortStep step) const {
  constexpr int kCountersPerThread = 4;
  // Fewer would leave a warp with more counters than entries.
  constexpr int kDigitsPerThread = 8;
  const auto word = [&](Name name) { return words_[static_cast<int>(name)]; };
  if (step <= SortStep::Scan) return blocksOf(word(Name::CounterCount), kCountersPerThread);
  return blocksOf(word(Name::Entries), step >= SortStep::CountDigits ? kDigitsPerThread : 1);
}

void DeviceSort::run(SortStep step) {
  const std::int64_t blocks = blocksOf(step);
  (*this)[Name::Step] = static_cast<Word>(step);
  words_[static_cast<int>(KernelWord::Blocks)] = blocks;
  kernel_->launch({blocks, kSortThreads}, words_, scratch_.stream());
}

void DeviceSort::countAndScan(SortStep step, Word counters, std::size_t count) {
  (*this)[Name::Counters] = counters;
  (*this)[Name::CounterCount] = count;
  const std::int64_t parts = blocksOf(SortStep::Scan) * kSortThreads / device_.lanes;
  (*this)[Name::CountersPerPart] = ceilDiv(count, parts);
  (*this)[Name::Summary] = scratch_.filled((parts + 1) * indexBytes_, 0);
  scratch_.backend().fill(pointerTo(counters), 0, count * indexBytes_, scratch_.stream());
  for (const SortStep next : {step, SortStep::SumParts, SortStep::Scan}) run(next);
}

void DeviceSort::byDigits(std::uint64_t limit) {
  const std::size_t count = blocksOf(SortStep::CountDigits) * kSortThreads / device_.lanes << kDigitBits;
  const Word counters = scratch_.allocate(count * indexBytes_);
  const std::int64_t passes = std::max<std::int64_t>(ceilDiv(std::bit_width(limit - 1), kDigitBits), 1);
  const std::array<Word, 2> positions{(*this)[Name::Positions],
                                      passes > 1 ? scratch_.allocate((*this)[Name::Entries] * indexBytes_) : 0};
  for (std::int64_t pass = 0; pass < passes; ++pass) {
    (*this)[Name::Shift] = pass * kDigitBits;
    (*this)[Name::Unordered] = pass > 0 ? (*this)[Name::Positions] : 0;
    (*this)[Name::Positions] = positions[(passes - 1 - pass) % 2];
    countAndScan(SortStep::CountDigits, counters, count);
    run(SortStep::PlaceDigits);
  }
}

}  // namespace lcd::runtime
