#include "codegen/task_emitter.h"

#include "dag/packed_layout.h"

namespace lcd::codegen {
namespace {

constexpr std::int64_t kNoFailure = -1;

}  // namespace

TaskEmitter::TaskEmitter(Emitter& emitter, const frontend::Program& program, const analysis::Structure& structure,
                         const analysis::TaskAnalysis& analysis, const DirectVariant& variant)
    : BodyEmitter(emitter, program),
      structure_(structure),
      analysis_(analysis),
      variant_(variant),
      target_(e.target()),
      inspected_(variant.reordered ? analysis::InspectedTasks::of(analysis, structure) : std::nullopt) {
  stopsAtFaults_ = !inspected_;
  // No inspector sees the partial results of lanes.
  const auto reducesStructure = [&](analysis::LaneLoop mapped) {
    return llvm::any_of(mapped.loop.getRegionIterArgs(), [&](Value partial) { return structure.contains(partial); });
  };
  narrows_ = inspected_ && variant.narrow && llvm::none_of(analysis.laneLoops, reducesStructure);
}

void TaskEmitter::beginTask(Val task) {
  task_ = task;
  faulted_.set(e.boolean(false));
  failedStep_.set(e.i64(kNoFailure));
  step_.set(e.i64(0));
  bind(ir::TasksOp(analysis_.tasks).getTask(), task);
}

void TaskEmitter::endTask() {
  e.when(e.unlikely(failedStep_.get() != kNoFailure),
         [&] { reportFailure(e, task_, failedStep_.get(), failedSite_.get(), failedIndex_.get()); });
}

void TaskEmitter::emitOp(Operation* op) {
  if (narrows_ && isNarrowable(op, structure_))
    return bind(op->getResult(0), emitNarrow(e, op, [&](Value operand) { return valueOf(operand); }));
  auto require = dyn_cast<ir::RequireOp>(op);
  if (!require) return BodyEmitter::emitOp(op);
  e.when(e.unlikely(~valueOf(require.getCondition())), [&] { fail(program_.siteOf(op), valueOf(require.getIndex())); });
}

void TaskEmitter::fail(int site, Val index) {
  e.when(step_.get().below(failedStep_.get()), [&] {
    failedSite_.set(e.i32(site));
    failedIndex_.set(index);
    failedStep_.set(step_.get());
  });
}

const analysis::OwnedArray* TaskEmitter::ownedArray(Value array) const {
  return variant_.protocol == DependenceProtocol::Value ? analysis_.ownedArray(array) : nullptr;
}

Val TaskEmitter::indexOfFirstTask(Value index) {
  ir::TasksOp tasks = analysis_.tasks;
  if (index == tasks.getTask()) return e.i64(0);
  if (!ir::isDefinedIn(index, tasks)) return valueOf(index);
  if (auto size = index.getDefiningOp<ir::SizeOp>()) return wordFor(size);
  return e.copy(index.getDefiningOp(), [&](Value operand) { return indexOfFirstTask(operand); });
}

Val TaskEmitter::ownerOf(Value array, Val index) {
  analysis::OwnedArray owned = *ownedArray(array);
  return (index - indexOfFirstTask(owned.store.getIndex())) * owned.stride;
}

int TaskEmitter::slotWordsOf(Value array) const { return dag::slotWordsOf(entityOf(array).type); }

GlobalSlots TaskEmitter::slotsOf(Value array) {
  return {e, e.toPointer(field(array, Field::Extra)), e.word(KernelWord::End), slotWordsOf(array), run_};
}

Val TaskEmitter::oldAddressOf(Value array, Val index, Type element) {
  if (!ownedArray(array)->readsAhead) return addressOf(array, index, element);
  const Val slots = e.toPointer(field(array, Field::Extra));
  return e.at(e.at(slots, e.word(KernelWord::End), 2 * slotWordsOf(array) * sizeof(Word)), index, element);
}

}  // namespace lcd::codegen
