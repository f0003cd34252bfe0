#pragma once

// The direct form for tasks that gather earlier tasks' values. A warp holds several tasks, each on a group of lanes.
// They load all that they can, and then take steps together: in each, those whose values have arrived go on.

#include <llvm/ADT/MapVector.h>

#include <map>

#include "analysis/late_values.h"
#include "codegen/task_emitter.h"

namespace lcd::codegen {

class GatherEmitter : public TaskEmitter {
 public:
  GatherEmitter(Emitter& emitter, const frontend::Program& program, const analysis::Structure& structure,
                const analysis::TaskAnalysis& analysis, const DirectVariant& variant);

  void run();

 protected:
  /// A value of the task, in one of the iterations that a lane has in flight.
  using Copy = std::pair<void*, int>;
  struct Awaited {
    Value array;
    /// Where the task that it comes from is in the order.
    Variable owner;
    SmallVector<Variable> words;
  };

  /// False for a value that the kernel leaves out.
  [[nodiscard]] virtual bool computes(Value /*value*/) const { return true; }
  /// Stands in for an awaited element that no earlier task writes.
  virtual SmallVector<Val> wordsInPlace(ir::LoadOp load, Val index);
  /// All lanes take it. Those that are `ready` have their awaited values, and one that `finishes` ends its task.
  virtual void takeStep(Val ready, Val finishes);
  void emitOp(Operation* op) override;
  Val addressOf(Value array, Val index, Type element) override;
  void publish(Value array, llvm::ArrayRef<Val> words);

  analysis::LateValues late_;
  llvm::MapVector<Copy, Awaited> awaited_;
  /// The lanes of each task.
  Val width_;

 private:
  enum class Pass : std::uint8_t { Early, Late };
  static constexpr int kOutsideLoop = -1;
  struct KeptReciprocal {
    Variable value;
    Variable isUsable;
  };

  Val blockSlot(Val seat, int word);
  Val logColumns();
  [[nodiscard]] Val columnOf(Val position) { return position & ((e.i32(1) << logColumns()) - 1); }
  /// Gives whether a position's column is in use. If not, it only makes its slots ready for the next run.
  Val skipIdleColumn(Val hasTask);
  [[nodiscard]] Copy copyOf(Value value) const { return {value.getAsOpaquePointer(), copy_}; }
  [[nodiscard]] bool isInPass(Value value) const {
    return computes(value) && late_.contains(value) == (pass_ == Pass::Late);
  }
  [[nodiscard]] bool followsLoop(Operation* op) const { return loop_ && order_.at(op) > order_.at(loop_); }
  Type carriedType(Value merged) override;

  /// A warp with a long loop gives its tasks more lanes, and takes them in several rounds.
  void emitWarp(Val logPlanned);
  void emitPrologue(Val position);
  void emitRound(Val hasTask);
  Val anyInGroup(Val condition);
  void startReductions(Val leads);
  /// A lane's next few iterations. The early pass numbers them from `first`.
  void emitBatch(Pass pass, Val first);
  /// Sums over the lanes, and where `due` runs what follows the loop. The late pass has what precedes it to do as well.
  void emitEpilogue(Pass pass, Val due);
  /// Carries an early value over the wait.
  void keepOrRestore(Value value);
  void emitDivision(Operation* division);
  void request(ir::LoadOp load);
  void receive(Value loaded);
  /// Asks once for the pending words that this block writes, or for those that earlier ones do.
  void poll(bool ofThisBlock);
  /// Gives whether this lane's group can take a step, and whether any can. Only when none can does it ask global
  /// memory, which would slow a chain within the warp. It does not wait while a group could load instead.
  std::pair<Val, Val> awaitAnyGroup(Val done, Val needsBatch);

  Block& body_ = *ir::TasksOp(analysis_.tasks).getBody();
  mutable scf::ForOp loop_;
  llvm::DenseMap<Operation*, int> order_;
  /// A task's slot in shared memory has words for each owned array.
  llvm::DenseMap<Value, int> firstWord_;
  int words_ = 0;

  /// Positions in the order in which tasks start, which also number their slots.
  Val position_;
  Val firstOfBlock_;
  Val lane_;
  /// The bits of this task's lanes in a ballot.
  Val group_;
  Val count_;
  SmallVector<Variable> partials_;
  SmallVector<Variable> exists_;

  Pass pass_ = Pass::Early;
  int copy_ = kOutsideLoop;
  std::map<Copy, Variable> kept_;
  std::map<Copy, KeptReciprocal> reciprocals_;
};

}  // namespace lcd::codegen
