#include "frontend/passes.h"

namespace lcd::frontend {
namespace {

/// Walks blocks in program order with each variable's current value, and gives loops and branches a result for
/// every outer variable that they assign.
class Promoter {
 public:
  void promote(Block& block) {
    SmallVector<Operation*> declarations;
    for (Operation& op : llvm::make_early_inc_range(block)) {
      if (auto declaration = dyn_cast<ir::VarOp>(op)) {
        current_[declaration] = declaration.getValue();
        declarations.push_back(declaration);
      } else if (auto get = dyn_cast<ir::GetOp>(op)) {
        get.replaceAllUsesWith(current_.at(get.getVariable()));
        get.erase();
      } else if (auto set = dyn_cast<ir::SetOp>(op)) {
        current_[set.getVariable()] = set.getValue();
        set.erase();
      } else if (auto tasks = dyn_cast<ir::TasksOp>(op)) {
        promote(*tasks.getBody());
      } else if (op.getNumRegions()) {
        promoteControl(&op);
      }
    }
    for (Operation* declaration : declarations) declaration->erase();
  }

 private:
  void promoteControl(Operation* op) {
    llvm::SetVector<Value> assigned;
    op->walk([&](ir::SetOp set) {
      if (!ir::isDefinedIn(set.getVariable(), op)) assigned.insert(set.getVariable());
    });
    const auto currentValues = [&] { return llvm::map_to_vector(assigned, [&](Value v) { return current_.at(v); }); };
    const SmallVector<Value> before = currentValues();
    const bool isLoop = !isa<scf::IfOp>(op);

    mlir::OpBuilder builder(op);
    mlir::OperationState state(op->getLoc(), op->getName(), op->getOperands(), op->getResultTypes());
    state.addTypes(mlir::ValueRange(before).getTypes());
    if (isLoop) state.addOperands(before);
    for (mlir::Region& region : op->getRegions()) {
      if (region.empty()) scf::IfOp::ensureTerminator(region, builder, op->getLoc());
      Block& body = region.front();
      for (auto [variable, value] : llvm::zip(assigned, before))
        current_[variable] = isLoop ? body.addArgument(value.getType(), op->getLoc()) : value;
      promote(body);
      body.getTerminator()->insertOperands(body.getTerminator()->getNumOperands(), currentValues());
      state.addRegion()->takeBody(region);
    }
    Operation* rebuilt = builder.create(state);
    op->replaceAllUsesWith(rebuilt->getResults().take_front(op->getNumResults()));
    for (auto [variable, result] : llvm::zip(assigned, rebuilt->getResults().drop_front(op->getNumResults())))
      current_[variable] = result;
    op->erase();
  }

  llvm::DenseMap<Value, Value> current_;
};

}  // namespace

void promoteVariables(Block& block) { Promoter().promote(block); }

}  // namespace lcd::frontend
