#include "codegen/jumps.h"

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace lcd::codegen {

void resolveJumps(llvm::Module& module) {
  // Each call is replaced by the end of a block, which `visit` gets with the label's number.
  const auto splitAt = [&](llvm::StringRef marker, const auto& visit) {
    llvm::Function* function = module.getFunction(marker);
    if (!function) return;
    for (llvm::User* user : llvm::make_early_inc_range(function->users())) {
      auto* call = llvm::cast<llvm::CallInst>(user);
      llvm::BasicBlock* before = call->getParent();
      before->splitBasicBlock(call);
      visit(call->getArgOperand(0), before->getTerminator());
      call->eraseFromParent();
    }
  };
  llvm::DenseMap<llvm::Value*, llvm::BasicBlock*> labels;
  splitAt(kLabel, [&](llvm::Value* number, llvm::Instruction* branch) { labels[number] = branch->getSuccessor(0); });
  splitAt(kJump, [&](llvm::Value* number, llvm::Instruction* branch) { branch->setSuccessor(0, labels.at(number)); });
}

}  // namespace lcd::codegen
