#include <llvm/Support/TargetSelect.h>

#include "codegen/gpu_target.h"

namespace lcd::codegen {
namespace {

namespace LLVM = mlir::LLVM;

constexpr int kAllLanes = -1;

void setLaunchBounds(Emitter& e, LLVM::LLVMFuncOp entry, int threads, int blocks) {
  entry.setPassthroughAttr(e.b.getArrayAttr({e.b.getStrArrayAttr({"nvvm.maxntid", std::to_string(threads)}),
                                             e.b.getStrArrayAttr({"nvvm.minctasm", std::to_string(blocks)})}));
}

class NvidiaTarget final : public GpuTarget {
 public:
  NvidiaTarget() {
    // LLVM's registry is not thread-safe, so the host's entry must be in it before this one goes in.
    cpuTarget();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  }

  [[nodiscard]] int lanes() const override { return 32; }
  [[nodiscard]] llvm::StringRef deviceScope() const override { return "device"; }
  [[nodiscard]] std::unique_ptr<llvm::TargetMachine> createMachine(const std::string& arch) const override {
    // PTX 8.0 needs only a CUDA 12.0 driver.
    return machineFor(llvm::Triple("nvptx64-nvidia-cuda"), arch, "+ptx80");
  }

  LLVM::LLVMFuncOp declareEntry(Emitter& e, int words, int maxThreads) const override {
    LLVM::LLVMFuncOp entry = declareKernel(e, words, LLVM::CConv::PTX_Kernel);
    setLaunchBounds(e, entry, maxThreads, 1);
    return entry;
  }
  void keepResident(Emitter& e, int threads, int blocks) const override {
    setLaunchBounds(e, e.function(), threads, blocks);
  }
  [[nodiscard]] bool loadsWaitForBranches() const override { return true; }
  Val thread(Emitter& e) const override { return e.intrinsic("llvm.nvvm.read.ptx.sreg.tid.x", e.integer(32)); }
  Val block(Emitter& e) const override { return e.intrinsic("llvm.nvvm.read.ptx.sreg.ctaid.x", e.integer(32)); }

  Val uniform(Emitter& e, Val bits) const override {
    return e.intrinsic("llvm.nvvm.shfl.sync.idx.i32", e.integer(32), {e.i32(kAllLanes), bits, e.i32(0), e.i32(31)});
  }
  Val anyLane(Emitter& e, Val condition) const override {
    return e.intrinsic("llvm.nvvm.vote.any.sync", e.integer(1), {e.i32(kAllLanes), condition});
  }
  Val ballot(Emitter& e, Val condition) const override {
    return e.intrinsic("llvm.nvvm.vote.ballot.sync", e.integer(32), {e.i32(kAllLanes), condition});
  }
  Val exchange(Emitter& e, Val bits, Val mask) const override {
    return e.intrinsic("llvm.nvvm.shfl.sync.bfly.i32", e.integer(32), {e.i32(kAllLanes), bits, mask, e.i32(31)});
  }
  void warpBarrier(Emitter& e) const override { e.intrinsic("llvm.nvvm.bar.warp.sync", {}, {e.i32(kAllLanes)}); }
  void blockBarrier(Emitter& e) const override { e.intrinsic("llvm.nvvm.barrier.cta.sync.all", {}, {e.i32(0)}); }

  void pause(Emitter& e) const override { e.intrinsic("llvm.nvvm.nanosleep", {}, {e.i32(100)}); }
  void pin(Emitter& e, Val word) const override { pinInRegister(e, word, "l"); }
  Val upperHalf(Emitter& e, Val word) const override {
    return e.make<LLVM::InlineAsmOp>(e.integer(32), mlir::ValueRange{word}, "mov.b64 {_, $0}, $1;", "=r,l", false,
                                     false, LLVM::TailCallKind::None, nullptr, nullptr);
  }
};

}  // namespace

const TargetInfo& nvidiaTarget() {
  static const NvidiaTarget target;
  return target;
}

}  // namespace lcd::codegen
