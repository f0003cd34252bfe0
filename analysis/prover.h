#pragma once

#include <memory>
#include <span>

#include "analysis/facts.h"
#include "frontend/program.h"

namespace lcd::analysis {

/// Asks Z3 about pairs of accesses, given the declared facts. Only a proof changes anything: when Z3 finds a model or
/// gives up, `mayMeet` is true and `unitStride` is 0.
class Prover {
 public:
  Prover(mlir::func::FuncOp function, std::span<const Fact> facts, unsigned effort);
  ~Prover();

  /// Whether `first`, in some iteration of `loop`, can have the index that `second` has in a later one.
  bool mayMeet(Operation* first, Operation* second, Operation* loop);
  /// Whether two accesses of one phase can have the same index. With `sameIterationIsFine`, executions in the same
  /// iteration of all the loops that they share do not count.
  bool mayMeetInPhase(Operation* first, Operation* second, bool sameIterationIsFine);
  /// Whether each task loads from the index at which the task before it stored.
  bool readsPrevious(ir::LoadOp load, ir::StoreOp store, ir::TasksOp tasks);
  /// 1 or -1 if the access's index moves by that from each task to the next.
  int unitStride(Operation* access, ir::TasksOp tasks);

  /// Frees Z3's megabytes until the next question.
  void rest();

  struct Tally {
    int questions = 0;
    int proofs = 0;
    int unknown = 0;
  };
  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  class Query;
  struct Context;

  [[nodiscard]] bool isExhausted() const;

  mlir::func::FuncOp function_;
  std::span<const Fact> facts_;
  unsigned effort_;
  double spent_ = 0;
  std::unique_ptr<Context> context_;
  Tally tally_;
};

}  // namespace lcd::analysis
