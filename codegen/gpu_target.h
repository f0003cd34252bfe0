#pragma once

// What the targets for GPUs write alike.

#include <llvm/MC/TargetRegistry.h>

#include "codegen/emitter.h"
#include "codegen/target.h"

namespace lcd::codegen {

class GpuTarget : public TargetInfo {
 public:
  [[nodiscard]] unsigned globalSpace() const override { return 1; }
  Val word(Emitter& e, int position) const override { return e.wrap(e.function().getArgument(position)); }
  Val sharedMemory(Emitter& e) const override {
    return e.make<mlir::LLVM::AddressOfOp>(mlir::LLVM::LLVMPointerType::get(e.b.getContext(), kSharedSpace),
                                           kSharedMemoryName);
  }

 protected:
  static std::unique_ptr<llvm::TargetMachine> machineFor(const llvm::Triple& triple, const std::string& arch,
                                                         const std::string& features,
                                                         std::optional<llvm::Reloc::Model> relocation = {}) {
    std::string error;
    return std::unique_ptr<llvm::TargetMachine>(
        llvm::TargetRegistry::lookupTarget(triple, error)->createTargetMachine(triple, arch, features, {}, relocation));
  }

  /// A function with a parameter for each word, and shared memory whose size the launch gives.
  static mlir::LLVM::LLVMFuncOp declareKernel(Emitter& e, int words, mlir::LLVM::CConv convention) {
    namespace LLVM = mlir::LLVM;
    LLVM::GlobalOp::create(e.b, LLVM::LLVMArrayType::get(e.integer(8), 0), false, LLVM::Linkage::External,
                           kSharedMemoryName, mlir::Attribute(), 16, kSharedSpace);
    const SmallVector<Type> parameters(words, e.integer(64));
    auto entry = LLVM::LLVMFuncOp::create(
        e.b, "entry", LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(e.b.getContext()), parameters));
    entry.setConvergent(true);
    entry.setCConv(convention);
    return entry;
  }

  /// An empty instruction that needs `word` in a register of the class that `constraint` names.
  static void pinInRegister(Emitter& e, Val word, llvm::StringRef constraint) {
    mlir::LLVM::InlineAsmOp::create(e.b, mlir::TypeRange(), mlir::ValueRange{word}, "", constraint,
                                    /*has_side_effects=*/true, false, mlir::LLVM::TailCallKind::None, nullptr, nullptr);
  }

 private:
  static constexpr unsigned kSharedSpace = 3;
  static constexpr const char* kSharedMemoryName = "shared_memory";
};

}  // namespace lcd::codegen
