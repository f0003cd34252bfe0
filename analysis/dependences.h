#pragma once

// What ties the tasks of a mapped loop together, and what the direct form may do with them.

#include <vector>

#include "analysis/accumulation.h"
#include "analysis/prover.h"
#include "analysis/structure.h"
#include "dag/access.h"
#include "lcd/options.h"

namespace lcd::analysis {

/// An access to an array that the mapped loop writes. An update is one access, named by its store.
struct Access {
  Operation* op;
  int array;
  std::optional<Update> update;
  /// An update that tasks may make at the same time.
  bool atomic = false;
  /// Whether the inspector must follow it: between tasks, and between the iterations that lanes share out.
  bool inspected = false;
  bool inspectedInLanes = false;
  /// A read that some later task may overwrite.
  bool precedesWrites = false;

  [[nodiscard]] bool writes() const { return isa<ir::StoreOp>(op); }
  [[nodiscard]] dag::AccessKind kind() const {
    return atomic ? dag::AccessKind::Update : writes() ? dag::AccessKind::Write : dag::AccessKind::Read;
  }
};

/// A pair of accesses that Z3 could not keep apart, by position in `TaskAnalysis::accesses`.
struct Dependence {
  enum class Kind : std::uint8_t { Flow, Anti, Output, Reduction };
  Kind kind;
  std::size_t earlier;
  std::size_t later;
};

/// An array of which each task writes one element, next to its neighbour's. The index of a read then names the task to
/// wait for.
struct OwnedArray {
  int array;
  ir::StoreOp store;
  int stride;
  /// Whether a task may read a later one's element. It gets that from a snapshot, so the later one need not wait.
  bool readsAhead;
};

/// Scratch that starts as a constant and that only this loop changes. If every task restores it, each worker can have
/// a copy of its own.
struct RestorableArray {
  int array;
  Value fill;
  /// The loop that fills it, if no other loop reads what that writes.
  Operation* soleFill;
};

/// An inner loop whose iterations the lanes of a task can share out.
struct LaneLoop {
  scf::ForOp loop;
  SmallVector<Combiner> reductions;
};

struct TaskAnalysis {
  ir::TasksOp tasks;
  std::vector<Access> accesses;
  std::vector<Dependence> dependences;
  /// Arrays with an index that depends on values. Every access to one counts as touching all of it.
  llvm::DenseSet<int> opaque;
  /// Covers every dependence, or is empty.
  std::vector<OwnedArray> owned;
  std::vector<RestorableArray> restorable;
  std::vector<LaneLoop> laneLoops;
  /// Loops that `thread_map` names, and that a floating-point product keeps on one lane.
  std::vector<Operation*> productLoops;
  /// A serial loop at the top of the task, or null. Its iterations are the task's steps: each can wait for only the
  /// producers that it is the first to need, so that a task works while its later ones are still running.
  Operation* steppedLoop = nullptr;

  [[nodiscard]] const Access* accessAt(Operation* op) const;
  [[nodiscard]] const LaneLoop* laneLoopAt(Operation* op) const;
  [[nodiscard]] const LaneLoop* laneLoopAround(Operation* op) const;
  [[nodiscard]] const OwnedArray* ownedArray(Value array) const;
  /// Whether `op` is a load that may need another task's element of an owned array.
  [[nodiscard]] bool awaits(Operation* op) const;
  /// Whether some task must wait for another.
  [[nodiscard]] bool isOrdered() const {
    return llvm::any_of(accesses, [](auto& a) { return a.inspected; });
  }
  [[nodiscard]] bool needsLaneCheck() const {
    return llvm::any_of(accesses, [](auto& a) { return a.inspectedInLanes; });
  }
};

/// Whether `value` is plain arithmetic on the variables, and on what is defined outside `scope`.
bool isFormulaOf(Value value, Operation* scope, llvm::function_ref<bool(Value)> isVariable);

/// Refuses a `thread_map` that cannot be safe.
TaskAnalysis analyseTasks(ir::TasksOp tasks, const Structure& structure, Prover& prover, const Options& options);

/// Null if the arrays `read` and `written` may be the same memory: every element is then read before it is written,
/// in the same task or an earlier loop. Otherwise a load for which that could not be proved.
Operation* obstacleToAliasing(mlir::func::FuncOp function, int read, int written, Prover& prover);

}  // namespace lcd::analysis
