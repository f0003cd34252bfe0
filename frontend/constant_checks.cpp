#include "frontend/passes.h"

namespace lcd::frontend {
namespace {

void forwardIfConstant(ir::VarOp variable) {
  if (!ir::isConstant(variable.getValue()) || llvm::any_of(variable->getUsers(), llvm::IsaPred<ir::SetOp>)) return;
  for (Operation* get : variable->getUsers()) get->getResult(0).replaceAllUsesWith(variable.getValue());
}

void fold(Operation* op) {
  SmallVector<Value> folded;
  if (mlir::succeeded(mlir::OpBuilder(op).tryFold(op, folded)) && !folded.empty()) op->replaceAllUsesWith(folded);
}

}  // namespace

void dropConstantChecks(mlir::func::FuncOp function) {
  function.walk([](Operation* op) {
    llvm::TypeSwitch<Operation*>(op)
        .Case(forwardIfConstant)
        .Case<arith::CmpIOp, arith::AndIOp, arith::OrIOp>(fold)
        .Case([](ir::RequireOp check) {
          if (mlir::matchPattern(check.getCondition(), mlir::m_One())) check.erase();
        });
  });
}

}  // namespace lcd::frontend
