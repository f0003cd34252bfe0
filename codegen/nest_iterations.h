#pragma once

// The user's code in a kernel of the parallel form.

#include <deque>

#include "analysis/nests.h"
#include "codegen/body_emitter.h"
#include "codegen/folds.h"
#include "codegen/kernel_variants.h"

namespace lcd::codegen {

/// What all the iterations that one thread runs have in common.
struct NestThread {
  NestThread(Emitter& emitter, const frontend::Program& program, const analysis::Nest& nest,
             const NestVariant& variant);

  /// Keeps the earliest failure.
  void fail(Val serial, Val step, int site, Val index) const;
  void reportFailure() const;

  Emitter& e;
  const frontend::Program& program;
  const analysis::Nest& nest;
  const NestVariant& variant;
  /// Accesses that need no check.
  llvm::DenseSet<Operation*> inRange;

 private:
  Variable place_;
  Variable site_;
  Variable index_;
};

/// The threads that share an iteration, and this one's number among them.
struct Group {
  Val member;
  int width;
};

/// One iteration of a nest or of a shared loop. One that is not `active` repeats another's loads but has no effect,
/// which keeps branches out of the way of loads, and threads in step. Null stands for true.
class NestIteration final : public BodyEmitter {
 public:
  /// A deque, because iterations cannot move.
  using Several = std::deque<NestIteration>;

  NestIteration(const NestThread& thread, Val serial, Val active = {});

  /// Goes through the operations once, emitting each for all the iterations, so that their loads are in flight
  /// together.
  static void runTogether(Several& iterations, llvm::ArrayRef<Operation*> ops);
  void run(llvm::ArrayRef<Operation*> ops);
  /// Shares the shared loops out, and calls `finish` in the group's first thread. With `mayDefer`, it gives up on a
  /// long one before it has had any effect, and says so.
  Val runInGroup(llvm::ArrayRef<Operation*> ops, Group group, bool mayDefer, Body finish);
  /// Only these values are then computed, unless it is null.
  void restrictTo(const llvm::DenseSet<Value>* slice) { slice_ = slice; }
  /// Spares it the loads that a restricted run of the same iteration has made.
  void takeLoadsFrom(NestIteration& restricted);

  /// For plain arithmetic on what is bound.
  Val compute(Value formula);
  void start(llvm::ArrayRef<analysis::Carry> carries, const Tuple& tuple);
  /// Once it has run: the carries' new values, and the same as a term, which is the identity unless it is active.
  Tuple handsOn(llvm::ArrayRef<analysis::Carry> carries);
  Tuple outcome(llvm::ArrayRef<analysis::Carry> carries);

  using BodyEmitter::bind;
  using BodyEmitter::valueOf;
  [[nodiscard]] Val active() const { return active_; }
  [[nodiscard]] Val serial() const { return serial_; }

 private:
  Type carriedType(Value merged) override { return !slice_ || slice_->contains(merged) ? merged.getType() : Type(); }
  void emitOp(Operation* op) override;
  void reportOutOfRange(int site, Val index) override;

  static void emitTogether(llvm::ArrayRef<NestIteration*> iterations, Operation* op);
  Checked locate(Operation* access);
  void emitAccess(Operation* access, const Checked& at);
  Val shareLoop(scf::ForOp loop, Group group, bool mayDefer);
  NestIteration& addIterationOf(scf::ForOp loop, Several& iterations, Val number, Val active);
  void synchronize(Group group);

  const NestThread& thread_;
  Val serial_;
  Val active_;
  /// Puts the failures of a task's threads in serial order.
  Val step_;
  /// Notes that an index is out of range, without a branch, and leaves it to a second run to tell which.
  bool isQuiet_ = false;
  const llvm::DenseSet<Value>* slice_ = nullptr;
  llvm::DenseSet<Operation*> loaded_;
};

}  // namespace lcd::codegen
