#pragma once

#include "codegen/sort_kernel.h"
#include "runtime/workspace.h"

namespace lcd::runtime {

/// Enqueues the steps of a counting sort on a GPU. It must outlive them, as must the arrays that its words name.
class DeviceSort {
 public:
  DeviceSort(const Device& device, Stream stream, std::size_t indexBytes, std::size_t entries);

  Word& operator[](codegen::SortWord name) { return words_[static_cast<int>(name)]; }
  [[nodiscard]] Workspace& scratch() { return scratch_; }

  /// Clears `count` counters, runs `step` on all entries, and turns the counters into their running sums.
  void countAndScan(codegen::SortStep step, Word counters, std::size_t count);
  void run(codegen::SortStep step);
  /// Sorts by keys below `limit`, into `Positions` and `Ranks`.
  void byDigits(std::uint64_t limit);

 private:
  [[nodiscard]] std::int64_t blocksOf(std::size_t items, int perThread) const;
  [[nodiscard]] std::int64_t blocksOf(codegen::SortStep step) const;

  const DeviceFacts& device_;
  Workspace scratch_;
  std::size_t indexBytes_;
  std::shared_ptr<const Kernel> kernel_;
  std::array<Word, static_cast<int>(codegen::SortWord::End)> words_{};
};

}  // namespace lcd::runtime
