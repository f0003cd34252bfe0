// An inspector on the device: the structure of a gathering loop, in which tasks pass on levels instead of values.

#include "codegen/gather_kernel.h"
#include "codegen/generators.h"
#include "codegen/narrow_integers.h"

namespace lcd::codegen {
namespace {

class LevelEmitter final : public GatherEmitter {
 public:
  using GatherEmitter::GatherEmitter;

  void report() {
    e.when(watch_.sawWideValue(), [&] { e.store(e.i32(1), e.pointer(DirectWord::SawWideValue), Memory::Relaxed); });
    const Val deepest = reduceLanes(e, analysis::Combiner::Max, deepest_.get(), e.i32(target_.lanes()));
    const Val depth = e.pointer(DirectWord::Depth);
    e.when((target_.thread(e) & (target_.lanes() - 1)) == 0, [&] {
      e.when(deepest > e.load(e.integer(32), depth, Memory::Relaxed),
             [&] { e.atomic(mlir::LLVM::AtomicBinOp::umax, depth, deepest); });
    });
  }

 private:
  [[nodiscard]] bool computes(Value value) const override {
    return structure_.contains(value) && !late_.contains(value);
  }
  Val carry(Value source, Value merged) override { return watch_.seeCarried(valueOf(source), merged); }
  SmallVector<Val> wordsInPlace(ir::LoadOp load, Val /*index*/) override { return wordsOf(load.getArray(), e.i32(0)); }
  SmallVector<Val> wordsOf(Value array, Val depth) { return SmallVector<Val>(slotWordsOf(array), depth.as(64)); }

  void emitOp(Operation* op) override {
    const bool isNeeded = op->getNumRegions() ? structure_.contains(ir::controlOf(op))
                                              : op->getNumResults() > 0 && computes(op->getResult(0));
    if (isNeeded || analysis_.awaits(op)) {
      GatherEmitter::emitOp(op);
      watch_.see(op, [&](Value value) { return valueOf(value); });
    } else if (isa<ir::LoadOp, ir::StoreOp>(op) && structure_.decides(op)) {
      // The sorted tasks then need no checks of their own.
      checkIndex(op);
    }
  }

  /// A task publishes the length of the longest path that ends with it, which is one more than its level.
  void takeStep(Val ready, Val finishes) override {
    e.when(ready, [&] {
      for (const auto& [copy, awaited] : awaited_)
        level_.set(e.make<arith::MaxSIOp>(level_.get(), awaited.words.front().get().as(32)));
    });
    const Val level = reduceLanes(e, analysis::Combiner::Max, level_.get(), width_);
    e.when(finishes, [&] {
      for (analysis::OwnedArray owned : analysis_.owned)
        publish(owned.store.getArray(), wordsOf(owned.store.getArray(), level + 1));
      e.store(level, e.at(e.pointer(DirectWord::Levels), task_, e.integer(32)));
      deepest_.set(e.make<arith::MaxSIOp>(deepest_.get(), level + 1));
    });
  }

  void beginTask(Val task) override {
    GatherEmitter::beginTask(task);
    level_.set(e.i32(0));
  }

  WidthWatch watch_{e, structure_};
  Variable level_ = e.variable(e.integer(32));
  Variable deepest_ = e.variable(e.i32(0));
};

}  // namespace

std::string generateLevelKernel(const frontend::Program& program, const analysis::Structure& structure,
                                const analysis::TaskAnalysis& analysis, const DirectVariant& variant) {
  Emitter e(program.context(), targetInfo(variant.target),
            wordCount(program, analysis.tasks->getParentOfType<ir::PhaseOp>()), variant.threads);
  LevelEmitter emitter(e, program, structure, analysis, variant);
  emitter.run();
  emitter.report();
  return e.finish();
}

}  // namespace lcd::codegen
