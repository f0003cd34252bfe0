#include "analysis/accumulation.h"

#include "frontend/arithmetic.h"
#include "frontend/passes.h"

namespace lcd::analysis {
namespace {

namespace complex = mlir::complex;

std::optional<Combiner> combinerAt(mlir::OpOperand& use) {
  Operation* op = use.getOwner();
  if (isa<arith::AddFOp, arith::AddIOp, complex::AddOp>(op)) return Combiner::Sum;
  if (isa<arith::SubFOp, arith::SubIOp, complex::SubOp>(op) && use.getOperandNumber() == 0) return Combiner::Sum;
  if (isa<arith::MulFOp, arith::MulIOp, complex::MulOp>(op)) return Combiner::Product;
  if (isa<arith::MinNumFOp, arith::MinSIOp>(op)) return Combiner::Min;
  if (isa<arith::MaxNumFOp, arith::MaxSIOp>(op)) return Combiner::Max;
  return std::nullopt;
}

/// The merged values that a yield, or a loop's initial operand, flows into.
SmallVector<Value> mergesAt(mlir::OpOperand& use) {
  Operation* op = use.getOwner();
  const bool yields = isa<scf::YieldOp>(op);
  if (yields && isa<scf::IfOp>(op->getParentOp())) return {op->getParentOp()->getResult(use.getOperandNumber())};
  auto loop = dyn_cast<scf::ForOp>(yields ? op->getParentOp() : op);
  if (!loop || (!yields && use.getOperandNumber() < loop.getNumControlOperands())) return {};
  const unsigned position = use.getOperandNumber() - (yields ? 0 : loop.getNumControlOperands());
  return {loop.getRegionIterArg(position), loop.getResult(position)};
}

}  // namespace

std::string toString(Combiner combiner) {
  return std::array{"sum", "product", "min", "max"}[static_cast<int>(combiner)];
}

std::optional<Combiner> accumulation(Value accumulator, Value result,
                                     llvm::function_ref<bool(mlir::OpOperand&)> mayObserve) {
  llvm::SetVector<Value> partials;
  partials.insert(accumulator);
  std::optional<Combiner> combiner;
  for (std::size_t next = 0; next < partials.size(); ++next) {
    for (mlir::OpOperand& use : Value(partials[next]).getUses()) {
      if (mayObserve(use) || frontend::isNarrowingCheck(use.getOwner())) continue;
      Operation* op = use.getOwner();
      if (const auto found = combinerAt(use)) {
        if (combiner.value_or(*found) != found) return std::nullopt;
        combiner = found;
        partials.insert(op->getResult(0));
      } else if ((isa<arith::SelectOp>(op) && use.getOperandNumber() > 0) || isa<arith::ExtSIOp, arith::TruncIOp>(op)) {
        partials.insert(op->getResult(0));
      } else if (const auto merges = mergesAt(use); !merges.empty()) {
        partials.insert_range(merges);
      } else {
        return std::nullopt;
      }
    }
  }

  // Each partial result must hold the accumulator exactly once, on every path.
  const auto isPartial = [&](Value value) { return partials.contains(value); };
  for (const Value partial : llvm::drop_begin(partials)) {
    Operation* op = partial.getDefiningOp();
    const bool once = !op || op->getNumRegions() ? llvm::all_of(ir::incomingValues(partial), isPartial)
                      : isa<arith::SelectOp>(op) ? llvm::count_if(op->getOperands(), isPartial) == 2
                                                 : llvm::count_if(op->getOperands(), isPartial) == 1;
    if (!once) return std::nullopt;
  }
  return isPartial(result) && result.getType() == accumulator.getType() ? combiner : std::nullopt;
}

bool needsScaling(Combiner combiner, Type type) { return combiner == Combiner::Product && !type.isInteger(); }

bool takesOneTerm(Value accumulator, Value result) {
  llvm::SetVector<Value> partials;
  partials.insert(result);
  for (std::size_t next = 0; next < partials.size(); ++next) {
    if (partials[next] == accumulator) continue;
    Operation* op = partials[next].getDefiningOp();
    if (llvm::isa_and_nonnull<arith::SelectOp>(op))
      partials.insert_range(op->getOperands().drop_front());
    else if (llvm::isa_and_nonnull<scf::IfOp>(op))
      partials.insert_range(ir::incomingValues(partials[next]));
    else if (!op || op->getNumRegions() || !llvm::is_contained(op->getOperands(), accumulator))
      return false;
  }
  return true;
}

std::optional<Combiner> reductionOf(scf::ForOp loop, unsigned carried) {
  mlir::OpOperand& yielded = loop.getBody()->getTerminator()->getOpOperand(carried);
  const Value accumulator = loop.getRegionIterArg(carried);
  // A partial result that lands in another carried variable is observed.
  for (const unsigned other : llvm::seq(loop.getNumResults()))
    if (other != carried && loop.getYieldedValues()[other] == yielded.get()) return std::nullopt;
  return accumulation(accumulator, yielded.get(), [&](mlir::OpOperand& use) { return &use == &yielded; });
}

std::optional<Update> updateOf(ir::StoreOp store) {
  for (Operation* op = store->getPrevNode(); op; op = op->getPrevNode()) {
    auto load = dyn_cast<ir::LoadOp>(op);
    if (load && load.getArray() == store.getArray() && load.getIndex() == store.getIndex()) {
      const auto combiner =
          accumulation(load, store.getValue(), [&](mlir::OpOperand& use) { return &use == &store.getValueMutable(); });
      return combiner ? std::optional(Update{load, store, *combiner}) : std::nullopt;
    }
    const auto overwrites = [&](Operation* other) {
      return isa<ir::StoreOp>(other) && other->getOperand(0) == store.getArray();
    };
    if (ir::contains(op, overwrites)) break;
  }
  return std::nullopt;
}

Value identityOf(mlir::ImplicitLocOpBuilder& builder, Combiner combiner, Type type) {
  if (type.isInteger()) {
    const std::int64_t largest = llvm::maxIntN(type.getIntOrFloatBitWidth());
    const std::array<std::int64_t, 4> identities{0, 1, largest, -largest - 1};
    return frontend::integerConstant(builder, type, identities[static_cast<int>(combiner)]);
  }
  // Only -0 leaves both zeros alone, and min and max ignore a NaN.
  const std::array<std::complex<double>, 4> identities{{{-0.0, -0.0}, 1, NAN, NAN}};
  return frontend::numberConstant(builder, type, identities[static_cast<int>(combiner)]);
}

Value combine(mlir::ImplicitLocOpBuilder& builder, Combiner combiner, Value a, Value b) {
  using enum detail::Operator;
  const auto op = std::array{Add, Multiply, Min, Max}[static_cast<int>(combiner)];
  return frontend::convert(builder, frontend::applyOperator(builder, op, a.getType(), {a, b}), a.getType());
}

}  // namespace lcd::analysis
