#pragma once

#include "runtime/direct_launches.h"

namespace lcd::runtime {

/// Runs a gathering loop on several columns in one launch. Neighbouring lanes take the same task in neighbouring
/// columns, so they share its loads of the pattern and their accesses coalesce.
class GatheredColumns {
 public:
  /// `single` is the plan's only loop, and outlives this.
  GatheredColumns(const Planning& planning, const DirectLaunches& single, Executor& owner);

  /// False if the columns would share an array that the loop writes or its snapshot, or have too many arrays.
  static bool suits(const Planning& planning);

  /// These two are as in `Executor`.
  std::size_t reserve(std::size_t columns, std::size_t budget, Stream stream);
  bool launch(std::size_t columns, Words& words, Stream stream);

 private:
  [[nodiscard]] bool readsWhatItOverwrites(Words& words) const;

  const CompiledLoop& loop_;
  const Launcher& launcher_;
  Workspace& workspace_;
  const DirectLaunches& single_;
  Executor& owner_;
  std::size_t phase_;
  std::size_t width_ = 1;
  DirectLaunches wide_;
  /// Kept so that a launch does not allocate.
  Words own_;
};

}  // namespace lcd::runtime
