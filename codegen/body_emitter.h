#pragma once

#include "codegen/emitter.h"

namespace lcd::codegen {

/// Copies the user's code into a generated function, with every index checked. Launchers, inspectors and direct
/// kernels are this, each with some operations treated in its own way.
class BodyEmitter {
 public:
  BodyEmitter(Emitter& emitter, const frontend::Program& program);
  virtual ~BodyEmitter() = default;

 protected:
  /// `index` is 0 when out of range, so that a load may go ahead.
  struct Checked {
    Val index;
    Val inRange;
  };
  static constexpr std::int32_t kLastStep = INT32_MAX - 1;
  using Iteration = llvm::function_ref<void(Val)>;

  /// The type in which generated code carries a merged value, or null if it has no use for it.
  virtual Type carriedType(Value merged) { return merged.getType(); }
  virtual Val carry(Value source, Value /*merged*/) { return valueOf(source); }
  /// The inverse of `carry`.
  virtual Val unload(Val carried, Value /*merged*/) { return carried; }
  virtual void emitOp(Operation* op);
  /// By default it tells the runtime.
  virtual void reportOutOfRange(int site, Val index);
  [[nodiscard]] virtual bool isKnownInRange(Operation* /*access*/) const { return false; }
  virtual Val baseOf(Value array);
  virtual Val addressOf(Value array, Val index, Type element);
  /// Comes before `beginStep`, with the iteration's number bound.
  virtual void prepareStep() {}
  /// Takes a 32-bit number, from 1 up to `kLastStep`.
  virtual void beginStep(Val /*step*/) {}

  void emitBlock(Block& block);
  /// Runs `body` for `begin`, `begin + step`, ... below `end`, until an index is out of range.
  void countedLoop(Val begin, Val end, Val step, Iteration body);
  /// Calls `run` with the loop's carried values in variables, and a function that emits one iteration.
  void emitCarrying(scf::ForOp loop, llvm::function_ref<void(llvm::ArrayRef<Variable>, Iteration)> run);

  /// Begins a step before each iteration, and the last one after the loop.
  void emitInSteps(scf::ForOp loop);

  Val valueOf(Value value);
  void bind(Value value, Val emitted) { values_[value] = emitted; }
  Val sizeOf(Value array);
  Val wordFor(ir::SizeOp size);
  Checked checkIndex(Operation* access);
  void storeChecked(Val value, Value array, const Checked& at);
  void stopIf(Val answer) { faulted_.set(faulted_.get() | (answer != 0)); }
  [[nodiscard]] const frontend::Entity& entityOf(Value array) const {
    return program_.signature().entities[ir::arrayId(array)];
  }
  Val field(Value array, Field which) { return e.word(wordOf(entityOf(array), which)); }

  Emitter& e;
  const frontend::Program& program_;
  /// Set once an index was out of range. Loops then end, as their bounds may be garbage.
  Variable faulted_;
  bool stopsAtFaults_ = true;

 private:
  SmallVector<Variable> variablesFor(mlir::ValueRange merged);
  void assign(llvm::ArrayRef<Variable> variables, mlir::ValueRange sources, mlir::ValueRange merged);
  void bindAll(mlir::ValueRange merged, llvm::ArrayRef<Variable> variables);
  void emitElement(ir::ElementOp element);
  void emitIf(scf::IfOp branch);
  void emitWhile(scf::WhileOp loop);

  llvm::DenseMap<Value, Val> values_;
};

/// The words that a function for this phase takes.
int wordCount(const frontend::Program& program, ir::PhaseOp phase);

/// Emits a task that works with no other. On one lane it simply ends at a bad index, which makes its checks lighter,
/// unless some loop could then run for ever on what it did not write.
void emitLoneTask(Emitter& e, const frontend::Program& program, Body body);

}  // namespace lcd::codegen
