#include <llvm/Support/TargetSelect.h>

#include "codegen/gpu_target.h"

namespace lcd::codegen {
namespace {

namespace LLVM = mlir::LLVM;

class AmdTarget final : public GpuTarget {
 public:
  explicit AmdTarget(int lanes) : lanes_(lanes) {}

  [[nodiscard]] int lanes() const override { return lanes_; }
  [[nodiscard]] unsigned privateSpace() const override { return 5; }
  [[nodiscard]] llvm::StringRef deviceScope() const override { return "agent"; }
  [[nodiscard]] std::unique_ptr<llvm::TargetMachine> createMachine(const std::string& arch) const override {
    return machineFor(llvm::Triple("amdgcn-amd-amdhsa"), arch, "+wavefrontsize" + std::to_string(lanes_),
                      llvm::Reloc::PIC_);
  }

  LLVM::LLVMFuncOp declareEntry(Emitter& e, int words, int maxThreads) const override {
    LLVM::LLVMFuncOp entry = declareKernel(e, words, LLVM::CConv::AMDGPU_KERNEL);
    entry.setPassthroughAttr(
        e.b.getArrayAttr({e.b.getStrArrayAttr({"amdgpu-flat-work-group-size", "1," + std::to_string(maxThreads)}),
                          // LLVM would otherwise hold each variable as a vector of bytes, one to a register.
                          e.b.getStrArrayAttr({"amdgpu-promote-alloca-to-vector-max-regs", "0"}),
                          e.b.getStrArrayAttr({"uniform-work-group-size", "true"})}));
    return entry;
  }
  Val thread(Emitter& e) const override { return e.intrinsic("llvm.amdgcn.workitem.id.x", e.integer(32)); }
  Val block(Emitter& e) const override { return e.intrinsic("llvm.amdgcn.workgroup.id.x", e.integer(32)); }

  Val uniform(Emitter& e, Val bits) const override {
    return e.intrinsic("llvm.amdgcn.readfirstlane", e.integer(32), {bits});
  }
  Val anyLane(Emitter& e, Val condition) const override { return ballot(e, condition) != 0; }
  Val ballot(Emitter& e, Val condition) const override {
    return e.intrinsic("llvm.amdgcn.ballot", e.integer(lanes_), {condition});
  }
  Val exchange(Emitter& e, Val bits, Val mask) const override {
    const Val source = e.make<arith::XOrIOp>(thread(e) & (lanes_ - 1), mask);
    return e.intrinsic("llvm.amdgcn.ds.bpermute", e.integer(32), {source * sizeof(std::uint32_t), bits});
  }
  void warpBarrier(Emitter& e) const override { barrier(e, "llvm.amdgcn.wave.barrier", "wavefront"); }
  void blockBarrier(Emitter& e) const override { barrier(e, "llvm.amdgcn.s.barrier", "workgroup"); }

  /// In units of 64 cycles.
  void pause(Emitter& e) const override { e.intrinsic("llvm.amdgcn.s.sleep", {}, {e.i32(2)}); }
  void pin(Emitter& e, Val word) const override { pinInRegister(e, word, "v"); }

 private:
  /// AMD's barriers order no memory by themselves.
  static void barrier(Emitter& e, llvm::StringRef intrinsic, llvm::StringRef scope) {
    LLVM::FenceOp::create(e.b, LLVM::AtomicOrdering::release, scope);
    e.intrinsic(intrinsic, {});
    LLVM::FenceOp::create(e.b, LLVM::AtomicOrdering::acquire, scope);
  }

  int lanes_;
};

}  // namespace

const TargetInfo& amdTarget(int lanes) {
  static const auto targets = [] {
    // LLVM's registry is not thread-safe, so the other entries must be in it before this one goes in.
    nvidiaTarget();
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();
    return std::pair{AmdTarget(32), AmdTarget(64)};
  }();
  return lanes == 32 ? targets.first : targets.second;
}

}  // namespace lcd::codegen
