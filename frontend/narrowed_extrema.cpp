#include "frontend/arithmetic.h"
#include "frontend/passes.h"

namespace lcd::frontend {
namespace {

constexpr llvm::StringLiteral kMark = "lcd.narrowing";

/// Whether `value` is the `Extremum` of an element of `array` and of terms that need not fit in one.
template <class Extremum>
bool mayOutgrow(Value value, Value array) {
  llvm::SetVector<Value> parts;
  parts.insert(value);
  bool combines = false;
  bool hasElement = false;
  bool hasWideTerm = false;
  for (std::size_t next = 0; next < parts.size(); ++next) {
    const Value part = parts[next];
    if (auto extremum = part.getDefiningOp<Extremum>()) {
      combines = true;
      parts.insert_range(extremum->getOperands());
    } else if (auto select = part.getDefiningOp<arith::SelectOp>()) {
      parts.insert_range(select->getOperands().drop_front());
    } else if (auto widened = part.getDefiningOp<arith::ExtSIOp>()) {
      auto load = widened.getIn().getDefiningOp<ir::LoadOp>();
      hasElement |= load && load.getArray() == array;
    } else if (const SmallVector<Value> merged = ir::incomingValues(part); !merged.empty()) {
      parts.insert_range(merged);
    } else {
      hasWideTerm |= !llvm::isInt<32>(mlir::getConstantIntValue(part).value_or(INT64_MAX));
    }
  }
  return combines && hasElement && hasWideTerm;
}

}  // namespace

void checkNarrowedExtrema(mlir::func::FuncOp function) {
  function.walk([](ir::StoreOp store) {
    auto narrowed = store.getValue().getDefiningOp<arith::TruncIOp>();
    if (!narrowed) return;
    const Value wide = narrowed.getIn();
    const bool isLeast = mayOutgrow<arith::MinSIOp>(wide, store.getArray());
    if (!isLeast && !mayOutgrow<arith::MaxSIOp>(wide, store.getArray())) return;
    Builder b(store.getLoc(), store);
    auto fits = arith::CmpIOp::create(b, isLeast ? arith::CmpIPredicate::sge : arith::CmpIPredicate::sle, wide,
                                      integerConstant(b, wide.getType(), isLeast ? INT32_MIN : INT32_MAX));
    fits->setAttr(kMark, b.getUnitAttr());
    ir::RequireOp::create(b, fits, store.getIndex(),
                          fmt::format("{}: the {} does not fit in the 32 bits of element", ir::sourceLine(b.getLoc()),
                                      isLeast ? "minimum" : "maximum"));
  });
}

bool isNarrowingCheck(Operation* op) { return op->hasAttr(kMark); }

}  // namespace lcd::frontend
