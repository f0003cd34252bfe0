#pragma once

#include "analysis/inspected_tasks.h"
#include "codegen/body_emitter.h"
#include "codegen/narrow_integers.h"
#include "codegen/signals.h"

namespace lcd::codegen {

/// What the direct form's kernels share: a task's failures, and the slots in which it publishes its own elements.
class TaskEmitter : public BodyEmitter {
 public:
  TaskEmitter(Emitter& emitter, const frontend::Program& program, const analysis::Structure& structure,
              const analysis::TaskAnalysis& analysis, const DirectVariant& variant);

 protected:
  virtual void beginTask(Val task);
  /// Reports the thread's earliest failure, if it had any.
  void endTask();
  void emitOp(Operation* op) override;
  Type carriedType(Value merged) override { return narrows(merged) ? e.integer(32) : merged.getType(); }
  Val carry(Value source, Value merged) override { return narrows(merged) ? valueOf(source).as(32) : valueOf(source); }
  Val unload(Val carried, Value merged) override { return narrows(merged) ? widened(carried) : carried; }
  void reportOutOfRange(int site, Val index) override { fail(site, index); }
  [[nodiscard]] bool isKnownInRange(Operation* access) const override {
    return inspected_ && inspected_->hasChecked(access);
  }

  Val table(DirectWord which, Val index) { return e.load(e.integer(32), e.pointer(which), index, Memory::ReadOnly); }
  /// Null unless tasks wait for the array's values.
  [[nodiscard]] const analysis::OwnedArray* ownedArray(Value array) const;
  /// The task that writes that element, if it is among the tasks at all.
  Val ownerOf(Value array, Val index);
  [[nodiscard]] int slotWordsOf(Value array) const;
  GlobalSlots slotsOf(Value array);
  /// Where an element of an owned array is as it was before the launch, if no earlier task writes it.
  Val oldAddressOf(Value array, Val index, Type element);

  const analysis::Structure& structure_;
  const analysis::TaskAnalysis& analysis_;
  const DirectVariant& variant_;
  const TargetInfo& target_;
  /// Only an inspector can reorder tasks, on the host or on the device.
  std::optional<analysis::InspectedTasks> inspected_;
  Val task_;
  Val run_;
  /// Puts the failures of a task's lanes in serial order.
  Variable step_ = e.variable(e.integer(64));

 private:
  [[nodiscard]] bool narrows(Value merged) const { return narrows_ && isNarrowable(merged, structure_); }
  void fail(int site, Val index);
  Val indexOfFirstTask(Value index);

  bool narrows_;
  Variable failedSite_ = e.variable(e.integer(32));
  Variable failedIndex_ = e.variable(e.integer(64));
  Variable failedStep_ = e.variable(e.integer(64));
};

}  // namespace lcd::codegen
