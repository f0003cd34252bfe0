#include "analysis/if_conversion.h"

#include <mlir/IR/Dominance.h>
#include <mlir/Transforms/CSE.h>

#include "frontend/arithmetic.h"

namespace lcd::analysis {
namespace {

using frontend::Builder;

Value negation(Builder& b, Value condition) {
  return frontend::applyOperator(b, detail::Operator::Not, condition.getType(), {condition});
}

/// Makes the effects in `arm` happen only if `taken`.
void predicate(Block& arm, Value taken) {
  arm.walk([&](Operation* op) {
    Builder b(op->getLoc(), op);
    if (auto require = dyn_cast<ir::RequireOp>(op)) {
      require.getConditionMutable().assign(arith::OrIOp::create(b, require.getCondition(), negation(b, taken)));
    } else if (auto store = dyn_cast<ir::StoreOp>(op)) {
      // An array that the arm creates has nothing to keep.
      if (arm.getParent()->isAncestor(store.getArray().getParentRegion())) return;
      const Value old = ir::LoadOp::create(b, store.getArray(), store.getIndex(), false);
      store.getValueMutable().assign(arith::SelectOp::create(b, taken, store.getValue(), old));
    }
  });
}

void convert(scf::IfOp branch) {
  Builder b(branch.getLoc(), branch);
  predicate(*branch.thenBlock(), branch.getCondition());
  if (branch.elseBlock()) predicate(*branch.elseBlock(), negation(b, branch.getCondition()));
  for (mlir::Region& region : branch->getRegions())
    for (Block& arm : region)
      for (Operation& op : llvm::make_early_inc_range(arm.without_terminator())) op.moveBefore(branch);
  for (Value result : branch.getResults()) {
    const SmallVector<Value> arms = ir::incomingValues(result);
    result.replaceAllUsesWith(arith::SelectOp::create(b, branch.getCondition(), arms[0], arms[1]));
  }
  branch.erase();
}

}  // namespace

std::optional<Obstacle> obstacleToPacking(mlir::func::FuncOp function, const Structure& structure) {
  std::optional<Obstacle> obstacle;
  function.walk<mlir::WalkOrder::PreOrder>([&](Operation* op) {
    if (obstacle || !op->getParentOfType<ir::TasksOp>()) return;
    if (isa<ir::AtomicOp>(op)) obstacle = {ir::sourceLine(op->getLoc()), "this operation is atomic"};
    if (isa<scf::ForOp, scf::WhileOp>(op) && !structure.contains(ir::controlOf(op)))
      obstacle = {ir::sourceLine(op->getLoc()), "values decide when this loop ends"};
    if (isa<ir::LoadOp, ir::StoreOp, ir::RequireOp>(op) && !structure.contains(op->getOperand(1)))
      obstacle = {ir::sourceLine(op->getLoc()), isa<ir::RequireOp>(op) ? "the index of this require depends on values"
                                                                       : "this index depends on values"};
  });
  return obstacle;
}

void convertValueBranches(mlir::func::FuncOp function, const Structure& structure) {
  SmallVector<scf::IfOp> branches;
  function.walk([&](scf::IfOp branch) {
    if (branch->getParentOfType<ir::TasksOp>() && !structure.contains(branch.getCondition()))
      branches.push_back(branch);
  });
  for (const scf::IfOp branch : branches) convert(branch);
  // A guarded update reads its element once, so that it is still seen as an update.
  mlir::IRRewriter rewriter(function.getContext());
  mlir::DominanceInfo dominance;
  for (const ir::PhaseOp phase : frontend::phasesOf(function))
    mlir::eliminateCommonSubExpressions(rewriter, dominance, phase);
}

}  // namespace lcd::analysis
