#include "analysis/inspected_tasks.h"

namespace lcd::analysis {

std::optional<InspectedTasks> InspectedTasks::of(const TaskAnalysis& analysis, const Structure& structure) {
  const auto loopsOnValues = [&](Operation* op) {
    return isa<scf::ForOp, scf::WhileOp>(op) &&
           (!structure.contains(ir::controlOf(op)) || structure.underValueControl(op));
  };
  const auto decidesByRounding = [&](Operation* op) {
    return isa<arith::FPToSIOp, arith::CmpFOp, mlir::complex::EqualOp, mlir::complex::NotEqualOp>(op) &&
           structure.contains(op->getResult(0));
  };
  if (structure.isReadFromScratchIn(analysis.tasks) || ir::contains(analysis.tasks, loopsOnValues) ||
      ir::contains(analysis.tasks, decidesByRounding))
    return std::nullopt;
  InspectedTasks tasks(structure);
  if (analysis.steppedLoop) tasks.findEarly(cast<scf::ForOp>(analysis.steppedLoop), analysis);
  return tasks;
}

bool InspectedTasks::isKnown(Value value, Operation* steppedLoop) const {
  if (!ir::isDefinedIn(value, steppedLoop) || ir::isConstant(value)) return true;
  auto loop = scf::getForInductionVarOwner(value);
  return loop ? loop == steppedLoop || startsEarly(loop) : isEarly(value.getDefiningOp());
}

void InspectedTasks::findEarly(scf::ForOp loop, const TaskAnalysis& analysis) {
  for (Operation& op : loop.getBody()->without_terminator()) {
    const auto isLate = [&](Operation* part) {
      const auto isMissing = [&](Value operand) {
        return !structure_.contains(operand) ||
               !(ir::isDefinedIn(operand, &op) || isKnown(operand, analysis.steppedLoop));
      };
      auto load = dyn_cast<ir::LoadOp>(part);
      return isa<ir::RequireOp, ir::AllocOp>(part) || ir::isWrite(part) || (load && !load.getUnchanging()) ||
             analysis.laneLoopAt(part) || llvm::any_of(part->getOperands(), isMissing);
    };
    if (!ir::contains(&op, isLate)) {
      early_.insert(&op);
    } else if (analysis.laneLoopAt(&op) && isKnown(ir::controlOf(&op), analysis.steppedLoop)) {
      laneLoops_.insert(&op);
      findEarly(cast<scf::ForOp>(op), analysis);
    }
  }
}

}  // namespace lcd::analysis
