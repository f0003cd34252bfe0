#include "codegen/body_emitter.h"

#include "analysis/structure.h"
#include "codegen/target.h"

namespace lcd::codegen {

int wordCount(const frontend::Program& program, ir::PhaseOp phase) {
  return wordOfScalar(program.signature(), phase.getNumOperands());
}

void emitLoneTask(Emitter& e, const frontend::Program& program, Body body) {
  if (e.target().lanes() > 1) return body();
  const analysis::Structure structure(program.function(), program.signature());
  const bool readsScratch = structure.isReadFromScratchIn(program.function());
  const auto followsStores = [&](Operation* op) {
    return isa<scf::WhileOp>(op) && (readsScratch || !structure.contains(ir::controlOf(op)));
  };
  if (ir::contains(program.function(), followsStores)) return body();
  e.leavable(body);
}

BodyEmitter::BodyEmitter(Emitter& emitter, const frontend::Program& program)
    : e(emitter), program_(program), faulted_(e.variable(e.boolean(false))) {}

Val BodyEmitter::valueOf(Value value) {
  if (const auto known = values_.find(value); known != values_.end()) return known->second;
  const auto argument = dyn_cast<mlir::BlockArgument>(value);
  if (!argument) return e.copy(value.getDefiningOp(), [&](Value operand) { return valueOf(operand); });
  const frontend::Signature& signature = program_.signature();
  return e.scalar(value.getType(), isa<ir::PhaseOp>(argument.getOwner()->getParentOp())
                                       ? wordOfScalar(signature, argument.getArgNumber())
                                       : wordOf(signature.entities[argument.getArgNumber()], Field::Data));
}

Val BodyEmitter::addressOf(Value array, Val index, Type element) { return e.at(baseOf(array), index, element); }

Val BodyEmitter::baseOf(Value array) {
  return ir::isLocal(array) ? valueOf(array) : e.toPointer(field(array, Field::Data));
}

Val BodyEmitter::sizeOf(Value array) {
  return ir::isLocal(array) ? valueOf(array.getDefiningOp<ir::AllocOp>().getSize()) : field(array, Field::Size);
}

Val BodyEmitter::wordFor(ir::SizeOp size) { return e.word(wordOf(entityOf(size.getArray()), size.getShapeWord())); }

void BodyEmitter::emitElement(ir::ElementOp element) {
  Val index = valueOf(element.getOffset());
  for (const int dimension : llvm::reverse(llvm::seq<int>(element.getSubscripts().size()))) {
    const Val subscript = valueOf(element.getSubscripts()[dimension]);
    const Val culprit = (subscript & ((1LL << frontend::kSubscriptBits) - 1)) |
                        (INT64_MIN | std::int64_t{dimension} << frontend::kSubscriptBits);
    const Val isWithin = (subscript - valueOf(element.getFirst())).below(valueOf(element.getExtents()[dimension]));
    index = e.select(isWithin, index, culprit);
  }
  bind(element, index);
}

void BodyEmitter::reportOutOfRange(int site, Val index) { e.callHost(HostCall::OutOfRange, e.i64(site), index); }

BodyEmitter::Checked BodyEmitter::checkIndex(Operation* access) {
  const Value array = access->getOperand(0);
  const Val index = valueOf(access->getOperand(1));
  if (isKnownInRange(access)) return {index, e.boolean(true)};
  const Val inRange = index.below(sizeOf(array));
  const Variable safe = e.variable(index);
  e.when(e.unlikely(~inRange), [&] {
    reportOutOfRange(program_.siteOf(access), index);
    if (e.canLeave()) return e.leave();
    if (stopsAtFaults_) faulted_.set(e.boolean(true));
    safe.set(e.i64(0));
  });
  return {safe.get(), e.canLeave() ? e.boolean(true) : inRange};
}

void BodyEmitter::storeChecked(Val value, Value array, const Checked& at) {
  e.when(at.inRange, [&] { e.store(value, addressOf(array, at.index, value.getType())); });
}

void BodyEmitter::emitBlock(Block& block) {
  for (Operation& op : block)
    if (!op.hasTrait<mlir::OpTrait::IsTerminator>() && !op.hasTrait<mlir::OpTrait::ConstantLike>()) emitOp(&op);
}

void BodyEmitter::emitOp(Operation* op) {
  llvm::TypeSwitch<Operation*>(op)
      .Case([&](scf::IfOp branch) { emitIf(branch); })
      .Case([&](scf::WhileOp loop) { emitWhile(loop); })
      .Case([&](scf::ForOp loop) {
        emitCarrying(loop, [&](llvm::ArrayRef<Variable>, Iteration iteration) {
          countedLoop(e.i64(0), valueOf(loop.getUpperBound()), e.i64(1), iteration);
        });
      })
      .Case([&](ir::AllocOp alloc) {
        // Never empty, because a failed check still loads element 0, and wide enough for a `dag::Ref`.
        const std::size_t elements = std::max<std::int64_t>(*mlir::getConstantIntValue(alloc.getSize()), 1);
        bind(alloc, e.allocate(elements * std::max<std::size_t>(bytesOf(ir::elementOf(alloc)), 4)));
      })
      .Case([&](ir::SizeOp size) { bind(size, wordFor(size)); })
      .Case([&](ir::ElementOp element) { emitElement(element); })
      .Case([&](ir::LoadOp load) {
        const Val index = checkIndex(load).index;
        const Memory memory = load.getUnchanging() ? Memory::ReadOnly : Memory::Plain;
        bind(load, e.load(load.getType(), addressOf(load.getArray(), index, load.getType()), memory));
      })
      .Case([&](ir::StoreOp store) { storeChecked(valueOf(store.getValue()), store.getArray(), checkIndex(store)); })
      .Default(
          [&](Operation*) { bind(op->getResult(0), e.copy(op, [&](Value operand) { return valueOf(operand); })); });
}

SmallVector<Variable> BodyEmitter::variablesFor(mlir::ValueRange merged) {
  return llvm::map_to_vector(merged, [&](Value value) {
    const Type type = carriedType(value);
    return type ? e.variable(type) : Variable();
  });
}

void BodyEmitter::assign(llvm::ArrayRef<Variable> variables, mlir::ValueRange sources, mlir::ValueRange merged) {
  for (auto [variable, source, value] : llvm::zip_equal(variables, sources, merged))
    if (carriedType(value)) variable.set(carry(source, value));
}

void BodyEmitter::bindAll(mlir::ValueRange merged, llvm::ArrayRef<Variable> variables) {
  for (auto [value, variable] : llvm::zip_equal(merged, variables))
    if (carriedType(value)) bind(value, unload(variable.get(), value));
}

void BodyEmitter::emitIf(scf::IfOp branch) {
  const SmallVector<Variable> results = variablesFor(branch.getResults());
  const auto emitArm = [&](Block* arm) {
    if (!arm) return;
    emitBlock(*arm);
    assign(results, arm->getTerminator()->getOperands(), branch.getResults());
  };
  e.when(valueOf(branch.getCondition()), [&] { emitArm(branch.thenBlock()); }, [&] { emitArm(branch.elseBlock()); });
  bindAll(branch.getResults(), results);
}

void BodyEmitter::countedLoop(Val begin, Val end, Val step, Iteration body) {
  const Variable counter = e.variable(begin);
  e.loopWhile([&] { return (counter.get() < end) & ~faulted_.get(); },
              [&] {
                const Val current = counter.get();
                body(current);
                counter.set(current + step);
              });
}

void BodyEmitter::emitCarrying(scf::ForOp loop, llvm::function_ref<void(llvm::ArrayRef<Variable>, Iteration)> run) {
  const SmallVector<Variable> carried = variablesFor(loop.getResults());
  assign(carried, loop.getInitArgs(), loop.getResults());
  run(carried, [&](Val iteration) {
    bind(loop.getInductionVar(), iteration);
    bindAll(loop.getRegionIterArgs(), carried);
    emitBlock(*loop.getBody());
    assign(carried, loop.getYieldedValues(), loop.getResults());
  });
  bindAll(loop.getResults(), carried);
}

void BodyEmitter::emitInSteps(scf::ForOp loop) {
  emitCarrying(loop, [&](llvm::ArrayRef<Variable>, Iteration iteration) {
    countedLoop(e.i64(0), valueOf(loop.getUpperBound()), e.i64(1), [&](Val number) {
      bind(loop.getInductionVar(), number);
      prepareStep();
      beginStep(e.min(number + 1, e.i64(kLastStep)).as(32));
      iteration(number);
    });
  });
  beginStep(e.i32(kLastStep));
}

void BodyEmitter::emitWhile(scf::WhileOp loop) {
  const SmallVector<Variable> before = variablesFor(loop.getBeforeArguments());
  const SmallVector<Variable> after = variablesFor(loop.getResults());
  assign(before, loop.getInits(), loop.getBeforeArguments());
  e.loopWhile(
      [&] {
        bindAll(loop.getBeforeArguments(), before);
        emitBlock(*loop.getBeforeBody());
        assign(after, loop.getConditionOp().getArgs(), loop.getResults());
        return valueOf(ir::controlOf(loop)) & ~faulted_.get();
      },
      [&] {
        bindAll(loop.getAfterArguments(), after);
        emitBlock(*loop.getAfterBody());
        assign(before, loop.getYieldOp().getOperands(), loop.getBeforeArguments());
      });
  bindAll(loop.getResults(), after);
}

}  // namespace lcd::codegen
