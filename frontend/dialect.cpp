#include "frontend/dialect.h"

#include <mlir/IR/DialectImplementation.h>

#include "lcd/error.h"

// NOLINTBEGIN
#include "frontend/dialect-defs.inc"
#define GET_TYPEDEF_CLASSES
#include "frontend/typedef-defs.inc"
#define GET_OP_CLASSES
#include "frontend/op-defs.inc"

void lcd::ir::LcdDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "frontend/typedef-defs.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "frontend/op-defs.inc"
      >();
}
// NOLINTEND

namespace lcd::ir {

void LoadOp::getEffects(llvm::SmallVectorImpl<mlir::MemoryEffects::EffectInstance>& effects) {
  // The effect names no array, because any two live arguments may be the same memory.
  if (!getUnchanging()) effects.emplace_back(mlir::MemoryEffects::Read::get());
}

mlir::LogicalResult RequireOp::canonicalize(RequireOp op, mlir::PatternRewriter& rewriter) {
  if (!mlir::matchPattern(op.getCondition(), mlir::m_One())) return mlir::failure();
  rewriter.eraseOp(op);
  return mlir::success();
}

int arrayId(Value array) {
  if (auto alloc = array.getDefiningOp<AllocOp>()) return static_cast<int>(alloc.getId());
  return static_cast<int>(cast<mlir::BlockArgument>(array).getArgNumber());
}

Type elementOf(Value array) { return cast<ArrayType>(array.getType()).getElement(); }

bool isLocal(Value array) { return array.getDefiningOp() && array.getDefiningOp()->getParentOfType<TasksOp>(); }

bool isConstant(Value value) { return mlir::matchPattern(value, mlir::m_Constant()); }

bool isDefinedIn(Value value, Operation* op) { return op->isAncestor(value.getParentBlock()->getParentOp()); }

SmallVector<Value> incomingValues(Value merged) {
  const auto argument = dyn_cast<mlir::BlockArgument>(merged);
  Operation* owner = argument ? argument.getOwner()->getParentOp() : merged.getDefiningOp();
  unsigned position = argument ? argument.getArgNumber() : cast<mlir::OpResult>(merged).getResultNumber();
  if (auto branch = dyn_cast<scf::IfOp>(owner))
    return {branch.thenYield().getOperand(position), branch.elseYield().getOperand(position)};
  if (auto loop = dyn_cast<scf::ForOp>(owner)) {
    if (merged == loop.getInductionVar()) return {};
    if (argument) --position;
    return {loop.getInitArgs()[position], loop.getYieldedValues()[position]};
  }
  if (auto loop = dyn_cast<scf::WhileOp>(owner)) {
    if (argument && argument.getOwner() == loop.getBeforeBody())
      return {loop.getInits()[position], loop.getYieldOp().getOperand(position)};
    return {loop.getConditionOp().getArgs()[position]};
  }
  return {};
}

Value controlOf(Operation* op) {
  return llvm::TypeSwitch<Operation*, Value>(op)
      .Case([](scf::IfOp branch) { return branch.getCondition(); })
      .Case([](scf::ForOp loop) { return loop.getUpperBound(); })
      .Case([](scf::WhileOp loop) { return loop.getConditionOp().getCondition(); })
      .Case([](TasksOp tasks) { return tasks.getCount(); })
      .Default(Value());
}

SmallVector<Value> sourcesOf(Value value) {
  Operation* owner = value.getDefiningOp() ? value.getDefiningOp() : value.getParentBlock()->getParentOp();
  if (isa<PhaseOp>(owner)) return {owner->getOperand(cast<mlir::BlockArgument>(value).getArgNumber())};
  if (isa<SizeOp, AllocOp>(owner)) return {};
  if (!owner->getNumRegions()) return owner->getOperands();
  SmallVector<Value> sources = incomingValues(value);
  if (const Value control = controlOf(owner)) sources.push_back(control);
  return sources;
}

bool contains(Operation* op, llvm::function_ref<bool(Operation*)> matches) {
  const auto visit = [&](Operation* inner) {
    return matches(inner) ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
  };
  return op->walk(visit).wasInterrupted();
}

void collectSteps(Value value, llvm::function_ref<bool(Value)> follows, llvm::SetVector<Operation*>& steps) {
  // An unrolled formula can be too deep for recursion. Each open operation has the number of its next operand.
  SmallVector<std::pair<Operation*, unsigned>> open;
  const auto enter = [&](Value next) {
    if (!steps.contains(next.getDefiningOp()) && follows(next)) open.emplace_back(next.getDefiningOp(), 0);
  };
  for (enter(value); !open.empty();) {
    auto& [op, operand] = open.back();
    if (operand < op->getNumOperands())
      enter(op->getOperand(operand++));
    else
      steps.insert(open.pop_back_val().first);
  }
}

std::string nameOf(Operation* loop) {
  const auto named = dyn_cast<mlir::NameLoc>(loop->getLoc());
  return named && !isa<scf::IfOp>(loop) && loop->getNumRegions() ? named.getName().str() : "";
}

std::string sourceLine(mlir::Location location) {
  const auto line = location->findInstanceOf<mlir::FileLineColLoc>();
  return line ? fmt::format("{}:{}", line.getFilename().str(), line.getLine()) : "the traced function";
}

void refuse(mlir::Location location, const std::string& why) { throw InputError(sourceLine(location) + ": " + why); }

std::string print(Operation* op, bool withLines) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, mlir::OpPrintingFlags().assumeVerified().useLocalScope().enableDebugInfo(withLines, true));
  return text + "\n";
}

}  // namespace lcd::ir
