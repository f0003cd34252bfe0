#pragma once

// The parallel form: mapped loops whose iterations share nothing but reductions, scans and atomic updates.

#include <span>

#include "analysis/carries.h"
#include "analysis/dependences.h"
#include "analysis/obstacle.h"
#include "dag/nest_shape.h"

namespace lcd::analysis {

struct Nest {
  ir::TasksOp tasks;
  /// `tasks`, and the independent loops that are perfectly nested in it.
  SmallVector<Operation*> levels;
  /// The operations of one iteration of the last level, without the carries' loads and stores.
  SmallVector<Operation*> body;
  std::vector<Carry> carries;
  /// Empty unless the carries are scans.
  llvm::DenseSet<Value> scanSlice;
  /// The loads and stores of updates that tasks make at the same time.
  llvm::DenseMap<Operation*, Combiner> atomicUpdates;
  /// Loops of `body`, and loops directly in those, whose iterations threads can share out, with their reductions.
  llvm::DenseMap<Operation*, std::vector<Carry>> sharedLoops;
  /// In the order of `NestShape::inRange`.
  SmallVector<Operation*> accesses;
  /// Statements just before the loop that only start its carries, and statements just after it.
  const Nest* previous = nullptr;
  const Nest* next = nullptr;
};

/// Whether `op` is, or holds, a store to an array that all tasks see.
bool writesSharedArray(Operation* op);
/// The operations up to the last shared loop, which all threads of a task run. Its first thread alone runs the rest.
llvm::ArrayRef<Operation*> headOf(const Nest& nest, llvm::ArrayRef<Operation*> ops);

/// A function's loops in the parallel form, on a copy of the function.
class Nests {
 public:
  /// `loops` has the analysis of each loop of each phase.
  Nests(const frontend::Program& program, std::span<const std::vector<TaskAnalysis>> loops, std::span<const Fact> facts,
        unsigned proofEffort);

  /// Why the function has no parallel form.
  [[nodiscard]] const std::optional<Obstacle>& obstacle() const { return obstacle_; }
  [[nodiscard]] const Nest& at(std::size_t phase, std::size_t loop) const { return nests_[phase][loop]; }

 private:
  mlir::OwningOpRef<mlir::func::FuncOp> function_;
  std::vector<std::vector<Nest>> nests_;
  std::optional<Obstacle> obstacle_;
};

/// `known` gives the value of an `lcd.size` or of a phase's scalar, if every run has the same, and the size of an
/// array. Gives nothing if a carry's element may be out of range, or the tasks are beyond counting.
std::optional<dag::NestShape> measure(const Nest& nest, std::int64_t count,
                                      llvm::function_ref<std::optional<std::int64_t>(Value)> known);

}  // namespace lcd::analysis
