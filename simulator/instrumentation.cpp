#include "simulator/instrumentation.h"

#include <mlir/Parser/Parser.h>

#include "codegen/emitter.h"
#include "lcd/error.h"

namespace lcd::simulator {
namespace {

namespace LLVM = mlir::LLVM;

constexpr unsigned kSiteOperand = 2;

class Instrumenter {
 public:
  explicit Instrumenter(LLVM::LLVMFuncOp entry) : entry_(entry), b_(entry.getLoc(), entry.getContext()) {}

  Instrumented run() {
    Instrumented result;
    // In post-order, so that an operation is known to hold a wait by the time it is visited.
    entry_.walk([&](Operation* op) {
      b_.setInsertionPoint(op);
      llvm::TypeSwitch<Operation*>(op)
          .Case([&](LLVM::AllocaOp local) {
            result.localBytes +=
                mlir::getConstantIntValue(local.getArraySize()).value_or(0) + local.getAlignment().value_or(0);
          })
          .Case([&](LLVM::LoadOp load) {
            const bool polls = load.getVolatile_() || load.getOrdering() != LLVM::AtomicOrdering::not_atomic;
            announce(polls ? Call::Poll : Call::Load, op, load.getAddr(), load.getType());
          })
          .Case([&](LLVM::StoreOp store) { announce(Call::Store, op, store.getAddr(), store.getValue().getType()); })
          .Case([&](LLVM::AtomicRMWOp atomic) { announce(Call::Store, op, atomic.getPtr(), atomic.getType()); })
          .Case([&](LLVM::AtomicCmpXchgOp swap) { announce(Call::Store, op, swap.getPtr(), swap.getVal().getType()); })
          .Case([&](LLVM::CallOp primitive) { redirect(primitive); })
          .Case<scf::IfOp, scf::ForOp, scf::WhileOp>([&](Operation*) { converge(op); });
    });
    entry_.walk([&](LLVM::CallOp call) {
      b_.setInsertionPoint(call);
      call->setOperand(kSiteOperand, word(result.sites.size()));
      result.sites.push_back(sites_.at(call));
    });
    result.module = ir::print(entry_->getParentOp());
    return result;
  }

 private:
  Value word(Word value) { return frontend::integerConstant(b_, b_.getI64Type(), value); }

  Value call(Call what, Operation* origin, Value first, Value second) {
    const Value caller = entry_.getArgument(2);
    const Type i64 = b_.getI64Type();
    const auto type = LLVM::LLVMFunctionType::get(i64, {caller.getType(), i64, i64, i64});
    const Value function = LLVM::LoadOp::create(b_, caller.getType(), caller);
    const SmallVector<Value> operands{function, caller, word(0), first, second};
    auto call = LLVM::CallOp::create(b_, type, operands);
    sites_[call] = {what, cast<mlir::FileLineColLoc>(origin->getLoc()).getLine()};
    return call.getResult();
  }

  void announce(Call what, Operation* access, Value address, Type type) {
    Value base = address;
    while (auto offset = base.getDefiningOp<LLVM::GEPOp>()) base = offset.getBase();
    const bool isPrivate = base.getDefiningOp<LLVM::AllocaOp>() || base == entry_.getArgument(0);
    if (isPrivate) return;
    call(what, access, LLVM::PtrToIntOp::create(b_, b_.getI64Type(), address), word(codegen::bytesOf(type)));
  }

  void redirect(LLVM::CallOp primitive) {
    if (sites_.contains(primitive)) return;
    const auto* name = llvm::find(kPrimitiveNames, primitive.getCallee().value_or(""));
    if (name == kPrimitiveNames.end()) throw InternalError("a simulated kernel calls an unknown function");
    const auto what = static_cast<Call>(name - kPrimitiveNames.begin());
    if (what == Call::Pause) holdsWait_.insert(primitive->getParentOp());
    primitive.getResult().replaceAllUsesWith(call(what, primitive, primitive.getOperand(0), primitive.getOperand(1)));
    primitive.erase();
  }

  /// In a wave, the lanes that skip a wait or leave it early stand still until the others are through.
  void converge(Operation* op) {
    if (!holdsWait_.contains(op)) return;
    holdsWait_.insert(op->getParentOp());
    b_.setInsertionPointAfter(op);
    call(Call::Converge, op, word(0), word(0));
    if (auto branch = dyn_cast<scf::IfOp>(op); branch && branch.elseBlock()) {
      b_.setInsertionPointToStart(branch.elseBlock());
      call(Call::Converge, op, word(0), word(0));
    }
  }

  LLVM::LLVMFuncOp entry_;
  frontend::Builder b_;
  llvm::DenseSet<Operation*> holdsWait_;
  llvm::DenseMap<Operation*, Site> sites_;
};

}  // namespace

Instrumented instrument(const std::string& module) {
  const auto context = frontend::createContext();
  auto parsed = mlir::parseSourceString<mlir::ModuleOp>(module, context.get());
  if (!parsed) throw InternalError("a simulated kernel does not parse");
  return Instrumenter(parsed->lookupSymbol<LLVM::LLVMFuncOp>("entry")).run();
}

}  // namespace lcd::simulator
