#include "analysis/late_values.h"

namespace lcd::analysis {

std::optional<LateValues> LateValues::of(const TaskAnalysis& analysis) {
  if (analysis.owned.empty() || analysis.laneLoops.size() > 1) return std::nullopt;
  LateValues late;
  if (!analysis.laneLoops.empty()) late.loop_ = analysis.laneLoops.front();
  // Twice, for what goes round the loop.
  late.spread(analysis);
  late.spread(analysis);
  if (!late.isSplittable(analysis)) return std::nullopt;
  return late;
}

void LateValues::spread(const TaskAnalysis& analysis) {
  const auto isLate = [&](Value value) { return contains(value); };
  llvm::DenseSet<Value> stored;
  const std::function<void(Block&)> visit = [&](Block& block) {
    for (Operation& op : block) {
      if (isa<ir::StoreOp>(op)) stored.insert(op.getOperand(0));
      const bool followsStore = isa<ir::LoadOp, ir::StoreOp>(op) && stored.contains(op.getOperand(0));
      if (followsStore || analysis.awaits(&op) || contains(op.getParentOp()) || llvm::any_of(op.getOperands(), isLate))
        ops_.insert(&op);
      for (mlir::Region& region : op.getRegions())
        for (Block& inner : region) visit(inner);
      for (const mlir::OpResult result : op.getResults()) {
        if (!contains(&op) && !(op.getNumRegions() && llvm::any_of(ir::incomingValues(result), isLate))) continue;
        values_.insert(result);
        if (auto loop = dyn_cast<scf::ForOp>(op)) values_.insert(loop.getRegionIterArg(result.getResultNumber()));
      }
    }
  };
  visit(*ir::TasksOp(analysis.tasks).getBody());
}

bool LateValues::isSplittable(const TaskAnalysis& analysis) const {
  ir::TasksOp tasks = analysis.tasks;
  Operation* reduction = loop_ ? scf::ForOp(loop_->loop).getOperation() : nullptr;
  if (reduction && (reduction->getParentOp() != tasks || contains(reduction))) return false;
  llvm::DenseSet<Value> stored;
  const auto fits = [&](Operation* op) {
    const bool isRepeated = reduction && reduction->isProperAncestor(op);
    if (isa<ir::StoreOp>(op)) stored.insert(op->getOperand(0));
    if (isa<ir::AllocOp>(op) || (isa<scf::ForOp>(op) && op != reduction)) return false;
    // A search runs whole before the wait.
    if (isa<scf::WhileOp>(op) || op->getParentOfType<scf::WhileOp>() != tasks->getParentOfType<scf::WhileOp>())
      return !contains(op) && !isa<ir::RequireOp>(op);
    if (analysis.awaits(op))
      return !contains(op->getParentOp()) && !contains(op->getOperand(1)) && !stored.contains(op->getOperand(0));
    if (!isRepeated || !contains(op)) return true;
    // The loop's late part runs before that of the code around it, and cannot fail.
    return !isa<ir::LoadOp, ir::StoreOp, ir::RequireOp>(op) && llvm::none_of(op->getOperands(), [&](Value operand) {
      return contains(operand) && !ir::isDefinedIn(operand, reduction);
    });
  };
  return llvm::none_of(analysis.accesses, [](const Access& access) { return access.atomic; }) &&
         !ir::contains(tasks, [&](Operation* op) { return !fits(op); });
}

}  // namespace lcd::analysis
