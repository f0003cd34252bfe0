#include "codegen/body_emitter.h"
#include "codegen/generators.h"
#include "dag/records.h"

namespace lcd::codegen {
namespace {

/// Here a value stands for its `dag::Ref`, and an array that the phase writes holds a reference for each element.
class DataflowInspectorEmitter final : public BodyEmitter {
 public:
  DataflowInspectorEmitter(Emitter& emitter, const frontend::Program& program, const analysis::Structure& structure,
                           const analysis::Formulas& formulas)
      : BodyEmitter(emitter, program),
        structure_(structure),
        formulas_(formulas),
        zero_(e.callHost(HostCall::Intern).as(32)) {
    enterBlock(e.word(RecordWord::Position));
  }

  void run(ir::PhaseOp phase) {
    phase.walk([&](ir::StoreOp store) { written_.insert(store.getArray()); });
    for (const analysis::Instance& scalar : formulas_.scalars) {
      const Val ref = record(scalar);
      scalarRefs_[scalar.result] = ref;
    }
    Val before = e.i64(0);
    for (ir::TasksOp tasks : phase.getOps<ir::TasksOp>()) {
      const auto atLeastZero = [&](Val number) { return e.make<arith::MaxSIOp>(number, e.i64(0)); };
      const Val count = atLeastZero(valueOf(tasks.getCount()));
      const Val first = atLeastZero(e.word(RecordWord::First) - before);
      countedLoop(first, e.min(e.word(RecordWord::End) - before, count), e.i64(1), [&](Val task) {
        bind(tasks.getTask(), task);
        emitBlock(*tasks.getBody());
      });
      before = before + count;
    }
    e.callHost(HostCall::FinishRecords, blockFirst_.get() + used_.get());
  }

 private:
  Type refType() { return e.integer(32); }
  Type carriedType(Value merged) override { return structure_.contains(merged) ? merged.getType() : refType(); }
  Val carry(Value source, Value merged) override {
    return structure_.contains(merged) ? valueOf(source) : refOf(source);
  }

  Val intern(Value value) {
    SmallVector<Val> words = e.toWords(valueOf(value));
    words.resize(2);
    return e.callHost(HostCall::Intern, words[0], words[1]).as(32);
  }

  Val refOf(Value value) {
    if (const auto known = scalarRefs_.find(value); known != scalarRefs_.end()) return known->second;
    if (!structure_.contains(value)) return valueOf(value);
    if (!ir::isConstant(value)) return intern(value);
    const mlir::OpBuilder::InsertionGuard guard(e.b);
    e.b.setInsertionPointAfterValue(zero_);
    return scalarRefs_[value] = intern(value);
  }

  void emitOp(Operation* op) override {
    if (const auto instance = formulas_.instances.find(op); instance != formulas_.instances.end())
      return emitInstance(instance->second);
    if (isa<ir::RequireOp>(op)) return;
    if (isa<ir::LoadOp, ir::StoreOp>(op) && !structure_.contains(op->getOperand(0))) return emitValueAccess(op);
    if (op->getNumRegions() || isa<ir::StoreOp, ir::AllocOp>(op) || structure_.contains(op->getResult(0)))
      return BodyEmitter::emitOp(op);
    if (analysis::isStructureSelect(op, structure_)) {
      const Val ifTrue = refOf(op->getOperand(1));
      bind(op->getResult(0), e.select(valueOf(op->getOperand(0)), ifTrue, refOf(op->getOperand(2))));
    }
  }

  void emitValueAccess(Operation* op) {
    const Value array = op->getOperand(0);
    const Checked at = checkIndex(op);
    auto store = dyn_cast<ir::StoreOp>(op);
    if (ir::isLocal(array)) {
      if (store) return storeChecked(refOf(store.getValue()), array, at);
      return bind(op->getResult(0), e.load(refType(), baseOf(array), at.index));
    }
    const Val element = field(array, Field::Extra) + at.index;
    if (!written_.contains(array)) return bind(op->getResult(0), element.as(32));

    // See `dag::Contents`.
    const Val number = (element - dag::kElementBit) >> dag::kPageShift;
    const Variable page = e.variable(e.load(e.integer(64), e.pointer(RecordWord::Pages), number));
    const auto entry = [&] { return e.at(e.toPointer(page.get()), element & (dag::kPageWords - 1), refType()); };
    const auto flipped = [&](Val word) { return e.make<arith::XOrIOp>(word, element.as(32)); };
    if (!store) return bind(op->getResult(0), flipped(e.load(refType(), entry())));
    const Val ref = refOf(store.getValue());
    e.when(e.unlikely(page.get() == e.word(RecordWord::BlankPage)), [&] {
      page.set(e.callHost(HostCall::AddPage, number));
      stopIf(page.get() == kStop);
    });
    e.when(at.inRange & (page.get() != kStop), [&] { e.store(flipped(ref), entry()); });
  }

  void enterBlock(Val first) {
    blockFirst_.set(first);
    block_.set(e.load(e.integer(64), e.pointer(RecordWord::Blocks), first >> dag::kBlockShift));
    used_.set(e.i64(0));
  }

  void emitInstance(analysis::Instance instance) {
    if (instance.check && structure_.contains(instance.check.getCondition()))
      return e.when(~valueOf(instance.check.getCondition()), [&] { record(instance); });
    if (!instance.addsOperand) {
      const Val ref = record(instance);
      if (instance.result) bind(instance.result, ref);
      return;
    }
    const Variable ref = e.variable(refOf(instance.operands[1]));
    e.when(refOf(instance.operands[0]) != zero_, [&] { ref.set(record(instance)); });
    bind(instance.result, ref.get());
  }

  Val record(analysis::Instance instance) {
    SmallVector<Val> words = llvm::map_to_vector(instance.operands, [&](Value operand) { return refOf(operand); });
    if (instance.check) {
      const Val index = valueOf(instance.check.getIndex());
      e.when(e.make<arith::ExtSIOp>(e.integer(64), index.as(32)) != index,
             [&] { stopIf(e.callHost(HostCall::CheckIndexTooLarge, e.i64(program_.siteOf(instance.check)))); });
      words.push_back(index.as(32));
    }
    words.push_back(e.i32(instance.formula));
    e.when(e.unlikely(used_.get() + words.size() > dag::kBlockWords), [&] {
      const Val next = e.callHost(HostCall::NextBlock, blockFirst_.get() + used_.get());
      stopIf(next == kStop);
      enterBlock(e.select(next == kStop, blockFirst_.get(), next));
    });
    const Val first = used_.get();
    for (auto [k, word] : llvm::enumerate(words)) e.store(word, e.at(e.toPointer(block_.get()), first + k, refType()));
    used_.set(first + words.size());
    return (blockFirst_.get() + first + (words.size() - 1)).as(32);
  }

  const analysis::Structure& structure_;
  const analysis::Formulas& formulas_;
  /// The block that is being filled: its address, its position, and the words that are taken.
  Variable block_ = e.variable(e.integer(64));
  Variable blockFirst_ = e.variable(e.integer(64));
  Variable used_ = e.variable(e.integer(64));
  Val zero_;
  llvm::DenseSet<Value> written_;
  /// For constants and the phase's scalars.
  llvm::DenseMap<Value, Val> scalarRefs_;
};

}  // namespace

std::string generateDataflowInspector(const frontend::Program& program, const analysis::Structure& structure,
                                      ir::PhaseOp phase, const analysis::Formulas& formulas) {
  Emitter e(program.context(), cpuTarget(), wordCount(program, phase));
  DataflowInspectorEmitter(e, program, structure, formulas).run(phase);
  return e.finish();
}

}  // namespace lcd::codegen
