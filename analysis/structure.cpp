#include "analysis/structure.h"

namespace lcd::analysis {

Structure::Structure(mlir::func::FuncOp function, const frontend::Signature& signature) {
  for (const mlir::BlockArgument parameter : function.getArguments())
    if (signature.entities[parameter.getArgNumber()].role != Role::Pattern) values_.insert(parameter);
  function.walk([&](ir::AllocOp alloc) {
    if (!ir::elementOf(alloc).isInteger() || signature.entities[alloc.getId()].kind == frontend::Entity::Kind::Result)
      values_.insert(alloc);
  });
  spread(function);

  function.walk([&](Operation* op) {
    if (!isa<ir::TasksOp, ir::AllocOp>(op) || op->getParentOfType<ir::TasksOp>()) return;
    if (!contains(op->getOperand(0)) || underValueControl(op))
      ir::refuse(op->getLoc(),
                 "array sizes, and the bounds and conditions of a mapped loop and of all around it, must "
                 "follow from the pattern arguments, and this one depends on a live argument");
  });
  function.walk([&](ir::PhaseOp phase) { releaseUnneededScalars(phase); });
  spread(function);
}

bool Structure::underValueControl(Operation* op) const {
  for (Operation* parent = op->getParentOp(); parent; parent = parent->getParentOp())
    if (const Value control = ir::controlOf(parent); control && !contains(control)) return true;
  return false;
}

bool Structure::isReadFromScratchIn(Operation* scope) const {
  return ir::contains(scope, [&](Operation* op) {
    auto load = dyn_cast<ir::LoadOp>(op);
    return load && contains(load.getArray()) && load.getArray().getDefiningOp() && !ir::isLocal(load.getArray());
  });
}

bool Structure::dependsOnValues(Value value) const {
  return llvm::any_of(ir::sourcesOf(value), [&](Value source) { return !contains(source); });
}

void Structure::spread(mlir::func::FuncOp function) {
  const auto visit = [&](mlir::ValueRange candidates) {
    for (const Value value : candidates)
      if (contains(value) && dependsOnValues(value)) values_.insert(value);
  };
  std::size_t known = 0;
  do {
    known = values_.size();
    function.walk<mlir::WalkOrder::PreOrder>([&](Operation* op) {
      visit(op->getResults());
      for (mlir::Region& region : op->getRegions()) visit(region.getArguments());
      if (isa<ir::AtomicOp>(op)) values_.insert(op->getOperand(0));
      auto store = dyn_cast<ir::StoreOp>(op);
      if (store && !(contains(store.getIndex()) && contains(store.getValue()) && !underValueControl(op)))
        values_.insert(store.getArray());
    });
  } while (values_.size() != known);
}

void Structure::releaseUnneededScalars(ir::PhaseOp phase) {
  llvm::SetVector<Value> needed;
  const auto need = [&](Value value) {
    if (value && contains(value) && ir::isDefinedIn(value, phase)) needed.insert(value);
  };
  phase.walk([&](Operation* op) {
    need(ir::controlOf(op));
    if (isa<ir::LoadOp, ir::StoreOp, ir::RequireOp>(op)) need(op->getOperand(1));
    if (auto store = dyn_cast<ir::StoreOp>(op); store && contains(store.getArray())) need(store.getValue());
  });
  for (std::size_t next = 0; next < needed.size(); ++next)
    for (const Value source : ir::sourcesOf(needed[next])) need(source);
  for (const Value scalar : phase.getBody()->getArguments())
    if (!needed.contains(scalar)) values_.insert(scalar);
}

}  // namespace lcd::analysis
