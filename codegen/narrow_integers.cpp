#include "codegen/narrow_integers.h"

namespace lcd::codegen {
namespace {

bool isWide(Value value) { return value.getType().isInteger(64); }

}  // namespace

bool isNarrowable(Operation* op, const analysis::Structure& structure) {
  if (op->getNumOperands() < 2 || op->getNumResults() != 1 || !isWide(op->getOperands().back()) ||
      !structure.contains(op->getResult(0)) || structure.underValueControl(op))
    return false;
  const std::int64_t constant = mlir::getConstantIntValue(op->getOperands().back()).value_or(-1);
  if (isa<arith::ShLIOp, arith::ShRSIOp>(op)) return constant >= 0 && constant < 32;
  // The remainder of the least integer by -1 fits, but traps.
  if (isa<arith::RemSIOp>(op)) return constant > 0;
  return isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::DivSIOp, arith::MinSIOp, arith::MaxSIOp, arith::AndIOp,
             arith::OrIOp, arith::XOrIOp, arith::CmpIOp, arith::SelectOp>(op);
}

bool isNarrowable(Value merged, const analysis::Structure& structure) {
  Operation* owner = merged.getDefiningOp() ? merged.getDefiningOp() : merged.getParentRegion()->getParentOp();
  return isWide(merged) && structure.contains(merged) && !structure.underValueControl(owner);
}

Val emitNarrow(Emitter& e, Operation* op, ValueMap valueOf) {
  const Val twin =
      e.copy(op, [&](Value operand) { return isWide(operand) ? valueOf(operand).as(32) : valueOf(operand); });
  if (!isWide(op->getResult(0))) return twin;
  Value(twin).setType(e.integer(32));
  return widened(twin);
}

void WidthWatch::see(Operation* op, ValueMap valueOf) {
  if (!isNarrowable(op, structure_)) return;
  SmallVector<Value> values(op->getOperands());
  values.push_back(op->getResult(0));
  for (const Value value : llvm::make_filter_range(values, isWide)) note(valueOf(value));
}

Val WidthWatch::seeCarried(Val source, Value merged) {
  if (isNarrowable(merged, structure_)) note(source);
  return source;
}

}  // namespace lcd::codegen
