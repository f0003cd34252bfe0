#include "codegen/body_emitter.h"
#include "codegen/generators.h"
#include "dag/records.h"

namespace lcd::codegen {
namespace {

/// Whether each result of the update replaces the carried value that it starts from, and nothing else reads either.
bool isOnlyCarried(const analysis::Instance& update, scf::ForOp loop, const analysis::Formulas& formulas,
                   const analysis::Structure& structure) {
  if (!formulas.shapes[update.formula].accumulates) return false;
  const auto carried = dyn_cast<mlir::BlockArgument>(update.operands[0]);
  if (!carried || carried.getOwner() != loop.getBody()) return false;
  const auto mergedBy = [](mlir::OpOperand& use) {
    return isa<scf::YieldOp>(use.getOwner()) ? use.getOwner()->getParentOp()->getResult(use.getOperandNumber())
                                             : Value();
  };
  llvm::DenseSet<Value> merges;
  for (Value value = update.result; value != loop.getTiedLoopResult(carried); merges.insert(value)) {
    if (!value.hasOneUse() || value.user_begin()->getBlock() != value.getParentBlock()) return false;
    value = mergedBy(*value.use_begin());
    if (!value || !(value.getDefiningOp<scf::IfOp>() || value == loop.getTiedLoopResult(carried))) return false;
  }
  const auto isHarmless = [&](mlir::OpOperand& use) {
    Operation* user = use.getOwner();
    return merges.contains(mergedBy(use)) ||
           (user->getNumResults() == 1 && !user->getNumRegions() && !analysis::isStructureSelect(user, structure));
  };
  const auto reads = [&](const auto& entry) { return llvm::is_contained(entry.second.operands, carried); };
  return llvm::all_of(carried.getUses(), isHarmless) && llvm::count_if(formulas.instances, reads) == 1;
}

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
    e.callHost(HostCall::FinishRecords, position());
  }

 private:
  /// The latest record of an update in the current run of its loop: where it ends, and its header.
  struct Run {
    Variable end;
    Variable header;
  };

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
    if (auto loop = dyn_cast<scf::ForOp>(op)) beginRuns(loop);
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

  void beginRuns(scf::ForOp loop) {
    loop.walk([&](Operation* op) {
      const auto found = formulas_.instances.find(op);
      if (found != formulas_.instances.end() && isOnlyCarried(found->second, loop, formulas_, structure_))
        runs_[found->second.result] = {e.variable(e.i64(-1)), e.variable(e.i32(0))};
    });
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
    if (const auto run = runs_.find(instance.result); run != runs_.end())
      extendOrStart(run->second, words);
    else
      start(words);
    return (position() - 1).as(32);
  }

  Val position() { return blockFirst_.get() + used_.get(); }

  /// Puts the term in place of the header of the run's record, if that is the last one and has room.
  void extendOrStart(const Run& run, llvm::ArrayRef<Val> words) {
    constexpr int kOneMoreTerm = 1 << 8 * offsetof(dag::RecordHeader, moreTerms);
    const Val hasRoom = (run.header.get() < kOneMoreTerm * dag::RecordHeader::kMostMoreTerms) &
                        (used_.get() + (words.size() - 2) < dag::kBlockWords + 1);
    const auto extend = [&] {
      SmallVector<Val> term(words.drop_front());
      run.header.set(term.back() = run.header.get() + kOneMoreTerm);
      used_.set(used_.get() - 1);
      append(term);
    };
    e.when((run.end.get() == position()) & hasRoom, extend, [&] {
      start(words);
      run.header.set(words.back());
    });
    run.end.set(position());
  }

  void start(llvm::ArrayRef<Val> words) {
    e.when(e.unlikely(used_.get() + words.size() > dag::kBlockWords), [&] {
      const Val next = e.callHost(HostCall::NextBlock, position());
      stopIf(next == kStop);
      enterBlock(e.select(next == kStop, blockFirst_.get(), next));
    });
    append(words);
  }

  void append(llvm::ArrayRef<Val> words) {
    const Val first = used_.get();
    for (auto [k, word] : llvm::enumerate(words)) e.store(word, e.at(e.toPointer(block_.get()), first + k, refType()));
    used_.set(first + words.size());
  }

  const analysis::Structure& structure_;
  const analysis::Formulas& formulas_;
  /// The block that is being filled: its address, its position, and the words that are taken.
  Variable block_ = e.variable(e.integer(64));
  Variable blockFirst_ = e.variable(e.integer(64));
  Variable used_ = e.variable(e.integer(64));
  Val zero_;
  llvm::DenseSet<Value> written_;
  /// By the update's result.
  llvm::DenseMap<Value, Run> runs_;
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
