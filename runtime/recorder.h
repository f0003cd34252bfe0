#pragma once

#include "dag/chunks.h"
#include "runtime/launches.h"

namespace lcd::runtime {

struct PackedGraph {
  std::unique_ptr<dag::LeveledDataflow> graph;
  std::vector<std::array<Word, 2>> constants;
  /// Computes the last of the constants from the coefficients. Usually null.
  std::unique_ptr<dag::LeveledDataflow> hoisted;
};

/// Runs the dataflow inspector over one instance. Values never steer it, so unless its tasks write structure arrays,
/// ranges of them can be recorded apart.
class Recorder {
 public:
  /// `outputs` are the arrays of values that the instance writes and that outlive it.
  Recorder(const CompiledLoop& loop, const Launcher& launcher, const Instance& instance, Words words,
           std::vector<int> outputs);

  [[nodiscard]] PackedGraph record() const;
  /// An estimate of the packed form's size from a sample of the tasks, or 0 for a small loop. Empty if the instance
  /// changes structure, since neither it nor later ones can then be sampled.
  [[nodiscard]] std::optional<std::size_t> sampledBytes() const;

 private:
  /// Counted through all loops of the phase.
  struct TaskRange {
    std::size_t begin;
    std::size_t end;
  };
  [[nodiscard]] bool changesStructure() const;
  [[nodiscard]] std::size_t workOf(std::size_t tasks) const;
  void split(TaskRange whole, std::vector<TaskRange>& ranges) const;
  [[nodiscard]] PackedGraph record(std::span<const TaskRange> ranges) const;

  const CompiledLoop& loop_;
  const Launcher& launcher_;
  const Instance& instance_;
  Words words_;
  std::vector<int> outputs_;
  dag::ElementSpace elements_;
  std::size_t tasks_;
  std::size_t largestArray_ = 0;
};

}  // namespace lcd::runtime
