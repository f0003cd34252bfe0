#pragma once

#include "runtime/executor.h"

namespace lcd::runtime {

/// A copy of an array, which is taken before each launch.
struct Snapshot {
  int array;
  Word address;
  std::size_t bytes;
};

/// The launches of one mapped loop in the direct form.
struct DirectLaunches {
  void enqueue(Words& arguments, Stream stream) const {
    words.writeTo(arguments);
    for (std::size_t next = 1; next < offsets.size(); ++next) {
      const std::int64_t blocks = std::min(maxBlocks, ceilDiv(offsets[next] - offsets[next - 1], tasksPerBlock));
      arguments[KernelWord::First] = offsets[next - 1];
      arguments[KernelWord::End] = offsets[next];
      arguments[KernelWord::Blocks] = blocks;
      kernel->launch({blocks, variant.threads, sharedBytes}, arguments.all(), stream);
    }
  }

  codegen::DirectVariant variant;
  std::shared_ptr<const Kernel> kernel;
  std::int64_t tasks;
  std::int64_t maxBlocks;
  /// Where each launch starts among the positions of tasks, and where the last ends.
  std::vector<std::int64_t> offsets;
  int tasksPerBlock;
  std::size_t sharedBytes = codegen::kDirectSharedBytes;
  WordList words;
  std::vector<Snapshot> snapshots;
};

}  // namespace lcd::runtime
