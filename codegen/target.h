#pragma once

#include <llvm/Target/TargetMachine.h>

#include "codegen/emitter.h"
#include "codegen/kernel_variants.h"

namespace lcd::codegen {

/// The few primitives in which targets differ. The CPU is a device whose blocks are one warp of one lane.
class TargetInfo {
 public:
  virtual ~TargetInfo() = default;

  [[nodiscard]] virtual int lanes() const = 0;
  [[nodiscard]] virtual unsigned globalSpace() const = 0;
  [[nodiscard]] virtual unsigned privateSpace() const { return 0; }
  /// LLVM's name for "all threads of the device".
  [[nodiscard]] virtual llvm::StringRef deviceScope() const = 0;
  [[nodiscard]] virtual std::unique_ptr<llvm::TargetMachine> createMachine(const std::string& arch) const = 0;

  virtual mlir::LLVM::LLVMFuncOp declareEntry(Emitter& e, int words, int maxThreads) const = 0;
  /// A hint to spare registers, so that this many blocks fit on a multiprocessor.
  virtual void keepResident(Emitter& /*e*/, int /*threads*/, int /*blocks*/) const {}
  virtual Val word(Emitter& e, int position) const = 0;
  virtual Val sharedMemory(Emitter& e) const = 0;
  /// 32-bit numbers: of the thread in its block, and of the block in the launch.
  virtual Val thread(Emitter& e) const = 0;
  virtual Val block(Emitter& e) const = 0;

  /// All lanes of a warp take part in these.
  /// Gives 32 bits that all lanes already agree on, in a form that lets the compiler know it.
  virtual Val uniform(Emitter& e, Val bits) const = 0;
  virtual Val anyLane(Emitter& e, Val condition) const = 0;
  /// A bit for each lane, in an integer of that many bits.
  virtual Val ballot(Emitter& /*e*/, Val condition) const { return condition; }
  /// Gives the 32 bits of the lane whose number differs by `mask`.
  virtual Val exchange(Emitter& e, Val bits, Val mask) const = 0;
  virtual void warpBarrier(Emitter& e) const = 0;
  virtual void blockBarrier(Emitter& e) const = 0;

  /// Whether a load that bypasses the cache is never issued before a branch that leads to it has been decided. It then
  /// needs no acquire, which would empty the cache.
  [[nodiscard]] virtual bool loadsWaitForBranches() const { return false; }
  /// Whether a wait polls for a while before its first pause.
  [[nodiscard]] virtual bool pollsEagerly() const { return true; }
  /// Gives way to other threads between two polls of a long wait.
  virtual void pause(Emitter& e) const = 0;
  /// Keeps the computation of a 64-bit word from sinking below a wait.
  virtual void pin(Emitter& e, Val word) const = 0;
  /// A word's upper 32 bits, hidden from an optimiser that would widen their comparison to 64 bits again.
  virtual Val upperHalf(Emitter& /*e*/, Val word) const { return (word >> 32).as(32); }
};

const TargetInfo& simulatedTarget(Target target);
const TargetInfo& cpuTarget();
const TargetInfo& nvidiaTarget();
const TargetInfo& amdTarget(int lanes);

inline const TargetInfo& targetInfo(KernelTarget device) {
  switch (device.target) {
    case Target::Cuda: return nvidiaTarget();
    case Target::Hip: return amdTarget(device.lanes);
    case Target::Sim32:
    case Target::Sim64: return simulatedTarget(device.target);
    default: return cpuTarget();
  }
}

}  // namespace lcd::codegen
