// The direct form for tasks that gather earlier tasks' values. A warp holds several tasks, each on a group of lanes.
// They load all that they can, and then take steps together: in each, those whose values have arrived go on.

#include <llvm/ADT/MapVector.h>

#include <map>

#include "analysis/late_values.h"
#include "codegen/generators.h"
#include "codegen/reciprocal.h"
#include "codegen/task_emitter.h"
#include "dag/packed_layout.h"

namespace lcd::codegen {
namespace {

/// Halving the tasks in flight pays if it saves each of them this many batches.
constexpr int kBatchesPerRound = 4;

class GatherKernelEmitter final : public TaskEmitter {
 public:
  GatherKernelEmitter(Emitter& emitter, const frontend::Program& program, const analysis::TaskAnalysis& analysis,
                      const analysis::LateValues& late, const DirectVariant& variant)
      : TaskEmitter(emitter, program, analysis, variant), late_(late) {
    if (late.loop()) loop_ = late.loop()->loop;
    body_.getParentOp()->walk<mlir::WalkOrder::PreOrder>([&](Operation* op) { order_.try_emplace(op, order_.size()); });
    for (analysis::OwnedArray owned : analysis.owned)
      firstWord_[owned.store.getArray()] = std::exchange(words_, words_ + slotWordsOf(owned.store.getArray()));
  }

  /// A warp with a long loop gives its tasks more lanes, and takes them in several rounds.
  void run() {
    const Val thread = target_.thread(e);
    const Val logPlanned = e.word(DirectWord::LogLanes).as(32);
    const Val tasksPerBlock = e.i32(variant_.threads) >> logPlanned;
    e.when(thread < tasksPerBlock, [&] {
      for (const int word : llvm::seq(words_)) e.store(pendingWord(e), blockSlot(thread, word));
    });
    const Ticket ticket = Ticket::draw(e, e.word(KernelWord::Blocks));
    run_ = ticket.run;
    firstOfBlock_ = ticket.number * tasksPerBlock;
    lane_ = thread & (target_.lanes() - 1);
    const Variable next = e.variable(firstOfBlock_ + ((thread - lane_) >> logPlanned));
    const Val end = e.min(next.get() + (e.i32(target_.lanes()) >> logPlanned), e.word(KernelWord::End).as(32));
    const Variable logWidth = e.variable(logPlanned);
    e.loopWhile([&] { return next.get() < end; },
                [&] {
                  width_ = e.i32(1) << logWidth.get();
                  const Val task = next.get() + (lane_ >> logWidth.get());
                  emitPrologue(e.min(task, end - 1).as(64));
                  const Val worthWidening =
                      (width_ << (logWidth.get() - logPlanned)) * (kBatchesPerRound * variant_.unroll);
                  e.when(
                      target_.anyLane(e, (count_ > worthWidening.as(64)) & (width_ < target_.lanes())),
                      [&] { logWidth.set(logWidth.get() + 1); },
                      [&] {
                        emitRound(task < end);
                        next.set(next.get() + (e.i32(target_.lanes()) >> logWidth.get()));
                      });
                });
  }

 private:
  enum class Pass : std::uint8_t { Early, Late };
  /// A value of the task, in one of the iterations that a lane has in flight.
  using Copy = std::pair<void*, int>;
  static constexpr int kOutsideLoop = -1;

  struct Awaited {
    Value array;
    /// The task that it comes from.
    Variable owner;
    SmallVector<Variable> words;
  };
  struct KeptReciprocal {
    Variable value;
    Variable isUsable;
  };

  Val blockSlot(Val seat, int word) {
    return e.at(target_.sharedMemory(e), (seat * words_ + word) * sizeof(Word) + dag::kTicketBytes, 1);
  }
  [[nodiscard]] Copy copyOf(Value value) const { return {value.getAsOpaquePointer(), copy_}; }
  [[nodiscard]] bool isInPass(Value value) const { return late_.contains(value) == (pass_ == Pass::Late); }
  [[nodiscard]] bool followsLoop(Operation* op) const { return loop_ && order_.at(op) > order_.at(loop_); }

  void emitPrologue(Val task) {
    beginTask(task);
    pass_ = Pass::Early;
    for (Operation& op : body_) {
      if (&op == loop_) break;
      emitOp(&op);
    }
    count_ = loop_ ? e.make<arith::MaxSIOp>(valueOf(loop_.getUpperBound()), e.i64(0)) : e.i64(0);
  }

  void emitRound(Val hasTask) {
    const Val place = lane_ & (width_ - 1);
    const Val ones = e.constant(e.integer(target_.lanes()), -1);
    group_ = ones >> (e.i32(target_.lanes()) - width_).as(target_.lanes()) << (lane_ - place).as(target_.lanes());
    startReductions(place == 0);
    const Variable done = e.variable(~hasTask);
    const Variable needsBatch = e.variable(hasTask);
    const Variable loaded = e.variable(e.i64(0));
    e.repeat([&] {
      e.when(needsBatch.get(), [&] {
        emitBatch(Pass::Early, loaded.get() + place.as(64));
        loaded.set(loaded.get() + (width_ * variant_.unroll).as(64));
      });
      const Val isLastBatch = (loaded.get() >= count_) | anyInGroup(faulted_.get());
      emitEpilogue(Pass::Early, needsBatch.get() & isLastBatch);
      needsBatch.set(e.boolean(false));
      e.repeat([&] {
        const auto [ready, anyIsReady] = awaitAnyGroup(done.get(), needsBatch.get());
        e.when(anyIsReady, [&] {
          e.when(ready, [&] { emitBatch(Pass::Late, {}); });
          emitEpilogue(Pass::Late, ready & isLastBatch & (place == 0));
          done.set(done.get() | (ready & isLastBatch));
          needsBatch.set(needsBatch.get() | (ready & ~isLastBatch));
        });
        return anyIsReady;
      });
      return target_.anyLane(e, needsBatch.get());
    });
    endTask();
  }

  Val anyInGroup(Val condition) { return (target_.ballot(e, condition) & group_) != 0; }

  void startReductions(Val leads) {
    if (!loop_) return;
    for (auto [start, combiner] : llvm::zip(loop_.getInitArgs(), late_.loop()->reductions))
      partials_.push_back(
          e.variable(e.select(leads, valueOf(start), e.wrap(analysis::identityOf(e.b, combiner, start.getType())))));
  }

  /// A lane's next few iterations. The early pass numbers them from `first`.
  void emitBatch(Pass pass, Val first) {
    if (!loop_) return;
    pass_ = pass;
    const Value number = loop_.getInductionVar();
    for (copy_ = 0; copy_ < variant_.unroll; ++copy_) {
      if (pass == Pass::Early) {
        bind(number, first + (width_ * copy_).as(64));
        step_.set(valueOf(number) + order_.at(loop_));
        exists_.push_back(e.variable(valueOf(number) < count_));
      }
      keepOrRestore(number);
      e.when(exists_[copy_].get(), [&] {
        for (auto [carried, partial] : llvm::zip(loop_.getRegionIterArgs(), partials_))
          if (isInPass(carried)) bind(carried, partial.get());
        emitBlock(*loop_.getBody());
        for (auto [carried, next, partial] : llvm::zip(loop_.getRegionIterArgs(), loop_.getYieldedValues(), partials_))
          if (isInPass(carried)) partial.set(valueOf(next));
      });
    }
    copy_ = kOutsideLoop;
  }

  /// Sums over the lanes, and where `due` runs what follows the loop. The late pass has what precedes it to do as well.
  void emitEpilogue(Pass pass, Val due) {
    pass_ = pass;
    if (loop_) {
      for (auto [total, partial, combiner] : llvm::zip(loop_.getResults(), partials_, late_.loop()->reductions))
        if (isInPass(total)) bind(total, reduceLanes(e, combiner, partial.get(), width_));
    }
    e.when(due, [&] {
      for (Operation& op : body_) {
        if (&op == loop_)
          for (const Value total : loop_.getResults()) keepOrRestore(total);
        else if (pass == Pass::Late || followsLoop(&op))
          emitOp(&op);
      }
    });
  }

  /// Carries an early value over the wait.
  void keepOrRestore(Value value) {
    if (late_.contains(value)) return;
    if (pass_ == Pass::Early)
      kept_[copyOf(value)] = e.variable(valueOf(value));
    else
      bind(value, kept_.at(copyOf(value)).get());
  }

  Type carriedType(Value merged) override { return isInPass(merged) ? merged.getType() : Type(); }

  void emitOp(Operation* op) override {
    if (op->hasTrait<mlir::OpTrait::ConstantLike>()) return;
    if (copy_ == kOutsideLoop) step_.set(followsLoop(op) ? count_ + order_.at(op) : e.i64(order_.at(op)));
    const bool isEarlyPass = pass_ == Pass::Early;
    if (analysis_.awaits(op)) return isEarlyPass ? request(cast<ir::LoadOp>(op)) : receive(op->getResult(0));
    if (isa<arith::DivFOp>(op) && late_.contains(op) && !late_.contains(op->getOperand(1)) &&
        !late_.contains(op->getParentOp()))
      return emitDivision(op);
    if (late_.contains(op) ? !isEarlyPass : isEarlyPass || op->getNumRegions()) {
      if (auto store = dyn_cast<ir::StoreOp>(op); store && ownedArray(store.getArray())) publish(store);
      TaskEmitter::emitOp(op);
    }
    for (const Value result : op->getResults()) keepOrRestore(result);
  }

  void emitDivision(Operation* division) {
    const Val divisor = valueOf(division->getOperand(1));
    const Value quotient = division->getResult(0);
    if (pass_ == Pass::Early) {
      const Reciprocal reciprocal = Reciprocal::of(e, divisor);
      reciprocals_[copyOf(quotient)] = {e.variable(reciprocal.value), e.variable(reciprocal.isUsable)};
    } else {
      const auto& [value, isUsable] = reciprocals_.at(copyOf(quotient));
      bind(quotient, Reciprocal{divisor, value.get(), isUsable.get()}.divide(valueOf(division->getOperand(0))));
    }
  }

  void request(ir::LoadOp load) {
    const Value array = load.getArray();
    Awaited& awaited = awaited_[copyOf(load)] = {array, e.variable(e.integer(32))};
    {
      // Words are pending only from here until their task takes its step.
      const mlir::OpBuilder::InsertionGuard guard(e.b);
      e.b.setInsertionPointAfterValue(task_);
      while (std::ssize(awaited.words) < slotWordsOf(array)) awaited.words.push_back(e.variable(e.i64(0)));
    }
    const Val index = checkIndex(load).index;
    const Val owner = ownerOf(array, index);
    awaited.owner.set(owner.as(32));
    for (const Variable& word : awaited.words) word.set(pendingWord(e));
    e.when(~owner.below(task_), [&] {
      for (auto [word, bits] : llvm::zip(awaited.words, encodeSlot(e, e.load(load.getType(), baseOf(array), index))))
        word.set(bits);
    });
  }

  void receive(Value loaded) {
    const auto current = [](const Variable& word) { return word.get(); };
    bind(loaded, decodeSlot(e, loaded.getType(), llvm::map_to_vector(awaited_[copyOf(loaded)].words, current)));
  }

  void publish(ir::StoreOp store) {
    const SmallVector<Val> words = encodeSlot(e, valueOf(store.getValue()));
    for (auto [k, word] : llvm::enumerate(words))
      e.store(word, blockSlot(task_.as(32) - firstOfBlock_, firstWord_.at(store.getArray()) + k), Memory::Polled);
    slotsOf(store.getArray()).publish(task_, words);
  }

  /// Asks once for the pending words that this block writes, or for those that earlier ones do.
  void poll(bool ofThisBlock) {
    for (const auto& [copy, awaited] : awaited_) {
      const Val seat = awaited.owner.get() - firstOfBlock_;
      for (auto [k, word] : llvm::enumerate(awaited.words)) {
        e.when(isPending(word.get()) & (ofThisBlock ? seat >= 0 : seat < 0), [&] {
          const Val address = ofThisBlock ? blockSlot(seat, firstWord_.at(awaited.array) + k)
                                          : slotsOf(awaited.array).address(awaited.owner.get(), k);
          word.set(e.load(e.integer(64), address, ofThisBlock ? Memory::Polled : Memory::Relaxed));
        });
      }
    }
  }

  /// Gives whether this lane's group can take a step, and whether any can. Only when none can does it ask global
  /// memory, which would slow a chain within the warp. It does not wait while a group could load instead.
  std::pair<Val, Val> awaitAnyGroup(Val done, Val needsBatch) {
    const Variable ready = e.variable(e.integer(1));
    const Variable anyIsReady = e.variable(e.integer(1));
    const auto noneIsReady = [&] {
      poll(true);
      Val pending = e.boolean(false);
      for (const auto& [copy, awaited] : awaited_)
        for (const Variable& word : awaited.words) pending = pending | isPending(word.get());
      ready.set(~(anyInGroup(pending) | done | needsBatch));
      anyIsReady.set(target_.anyLane(e, ready.get()));
      return ~anyIsReady.get();
    };
    e.when(noneIsReady(), [&] {
      const Val anyIsLeft = target_.anyLane(e, ~done);
      e.when(anyIsLeft & ~target_.anyLane(e, needsBatch), [&] {
        waitWhile(e, Waiters::Warp, [&] { return poll(false), noneIsReady(); });
        // A run that has stalled only has to end.
        ready.set(ready.get() | ~(anyIsReady.get() | done));
        anyIsReady.set(e.boolean(true));
      });
    });
    return {ready.get(), anyIsReady.get()};
  }

  const analysis::LateValues& late_;
  Block& body_ = *ir::TasksOp(analysis_.tasks).getBody();
  mutable scf::ForOp loop_;
  llvm::DenseMap<Operation*, int> order_;
  /// A task's slot in shared memory has words for each owned array.
  llvm::DenseMap<Value, int> firstWord_;
  int words_ = 0;

  Val firstOfBlock_;
  Val lane_;
  Val width_;
  /// The bits of this task's lanes in a ballot.
  Val group_;
  Val count_;
  SmallVector<Variable> partials_;
  SmallVector<Variable> exists_;

  Pass pass_ = Pass::Early;
  int copy_ = kOutsideLoop;
  std::map<Copy, Variable> kept_;
  std::map<Copy, KeptReciprocal> reciprocals_;
  llvm::MapVector<Copy, Awaited> awaited_;
};

}  // namespace

std::string generateGatherKernel(const frontend::Program& program, const analysis::TaskAnalysis& analysis,
                                 const DirectVariant& variant) {
  Emitter e(program.context(), targetInfo(variant.target),
            wordCount(program, analysis.tasks->getParentOfType<ir::PhaseOp>()), variant.threads);
  GatherKernelEmitter(e, program, analysis, analysis::LateValues::of(analysis).value(), variant).run();
  return e.finish();
}

}  // namespace lcd::codegen
