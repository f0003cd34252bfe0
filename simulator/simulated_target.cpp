#include "codegen/target.h"
#include "simulator/calls.h"

namespace lcd::codegen {
namespace {

namespace LLVM = mlir::LLVM;
using simulator::Call;
using simulator::kPrimitiveNames;

/// A GPU's kernel as a host function, which the simulator calls once for each thread.
class SimulatedTarget final : public TargetInfo {
 public:
  explicit SimulatedTarget(int lanes) : lanes_(lanes) {}

  [[nodiscard]] int lanes() const override { return lanes_; }
  [[nodiscard]] unsigned globalSpace() const override { return host_.globalSpace(); }
  [[nodiscard]] llvm::StringRef deviceScope() const override { return host_.deviceScope(); }
  [[nodiscard]] std::unique_ptr<llvm::TargetMachine> createMachine(const std::string& arch) const override {
    return host_.createMachine(arch);
  }
  /// Nothing changes until a lane gives way.
  [[nodiscard]] bool pollsEagerly() const override { return false; }

  LLVM::LLVMFuncOp declareEntry(Emitter& e, int words, int maxThreads) const override {
    for (const char* name : kPrimitiveNames)
      LLVM::LLVMFuncOp::create(e.b, name, LLVM::LLVMFunctionType::get(e.integer(64), {e.integer(64), e.integer(64)}));
    return host_.declareEntry(e, words, maxThreads);
  }
  Val word(Emitter& e, int position) const override { return host_.word(e, position); }
  Val sharedMemory(Emitter& e) const override { return e.toPointer(atEntry(e, Call::SharedMemory)); }
  Val thread(Emitter& e) const override { return atEntry(e, Call::Thread).as(32); }
  Val block(Emitter& e) const override { return host_.block(e); }

  Val uniform(Emitter& e, Val bits) const override { return call(e, Call::Uniform, bits).as(32); }
  Val anyLane(Emitter& e, Val condition) const override { return ballot(e, condition) != 0; }
  Val ballot(Emitter& e, Val condition) const override { return call(e, Call::AnyLane, condition).as(lanes_); }
  Val exchange(Emitter& e, Val bits, Val mask) const override { return call(e, Call::Exchange, bits, mask).as(32); }
  void warpBarrier(Emitter& e) const override { call(e, Call::WarpBarrier); }
  void blockBarrier(Emitter& e) const override { call(e, Call::BlockBarrier); }

  void pause(Emitter& e) const override { call(e, Call::Pause); }
  void pin(Emitter& /*e*/, Val /*word*/) const override {}

 private:
  static Val call(Emitter& e, Call what, Val first = {}, Val second = {}) {
    const SmallVector<Value> operands{first ? first.as(64) : e.i64(0), second ? second.as(64) : e.i64(0)};
    return e.make<LLVM::CallOp>(e.integer(64), kPrimitiveNames[static_cast<int>(what)], operands);
  }

  /// For what never changes: one call for each thread, ahead of all else.
  static Val atEntry(Emitter& e, Call what) {
    Block& entry = e.function().front();
    for (auto known : entry.getOps<LLVM::CallOp>())
      if (known.getCallee() == kPrimitiveNames[static_cast<int>(what)]) return e.wrap(known.getResult());
    const mlir::OpBuilder::InsertionGuard guard(e.b);
    e.b.setInsertionPointToStart(&entry);
    return call(e, what);
  }

  const TargetInfo& host_ = cpuTarget();
  int lanes_;
};

}  // namespace

const TargetInfo& simulatedTarget(Target target) {
  static const SimulatedTarget narrow(32);
  static const SimulatedTarget wide(64);
  return target == Target::Sim32 ? narrow : wide;
}

}  // namespace lcd::codegen
