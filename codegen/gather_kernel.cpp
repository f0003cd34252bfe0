#include "codegen/gather_kernel.h"

#include "codegen/generators.h"
#include "codegen/reciprocal.h"
#include "dag/packed_layout.h"

namespace lcd::codegen {
namespace {

/// Halving the tasks in flight pays if it saves each of them this many batches.
constexpr int kBatchesPerRound = 4;

}  // namespace

GatherEmitter::GatherEmitter(Emitter& emitter, const frontend::Program& program, const analysis::Structure& structure,
                             const analysis::TaskAnalysis& analysis, const DirectVariant& variant)
    : TaskEmitter(emitter, program, structure, analysis, variant), late_(analysis::LateValues::of(analysis).value()) {
  if (late_.loop()) loop_ = late_.loop()->loop;
  body_.getParentOp()->walk<mlir::WalkOrder::PreOrder>([&](Operation* op) { order_.try_emplace(op, order_.size()); });
  for (analysis::OwnedArray owned : analysis.owned)
    firstWord_[owned.store.getArray()] = std::exchange(words_, words_ + slotWordsOf(owned.store.getArray()));
}

void GatherEmitter::run() {
  const Val logPlanned = e.word(DirectWord::LogLanes).as(32);
  const Val tasksPerBlock = e.i32(variant_.threads) >> logPlanned;
  e.when(target_.thread(e) < tasksPerBlock, [&] {
    for (const int word : llvm::seq(words_)) e.store(pendingWord(e), blockSlot(target_.thread(e), word));
  });
  const Ticket ticket = Ticket::draw(e, e.word(KernelWord::Blocks));
  run_ = ticket.run;
  firstOfBlock_ = ticket.number * tasksPerBlock;
  emitWarp(logPlanned);
}

void GatherEmitter::emitWarp(Val logPlanned) {
  const Val thread = target_.thread(e);
  lane_ = thread & (target_.lanes() - 1);
  const Variable next = e.variable(firstOfBlock_ + ((thread - lane_) >> logPlanned));
  const Val end = e.min(next.get() + (e.i32(target_.lanes()) >> logPlanned), e.word(KernelWord::End).as(32));
  const Variable logWidth = e.variable(logPlanned);
  e.loopWhile([&] { return next.get() < end; },
              [&] {
                width_ = e.i32(1) << logWidth.get();
                const Val position = next.get() + (lane_ >> logWidth.get());
                emitPrologue(e.min(position, end - 1));
                const Val worthWidening =
                    (width_ << (logWidth.get() - logPlanned)) * (kBatchesPerRound * variant_.unroll);
                e.when(
                    target_.anyLane(e, (count_ > worthWidening.as(64)) & (width_ < target_.lanes())),
                    [&] { logWidth.set(logWidth.get() + 1); },
                    [&] {
                      emitRound(variant_.columns ? skipIdleColumn(position < end) : position < end);
                      next.set(next.get() + (e.i32(target_.lanes()) >> logWidth.get()));
                    });
              });
}

Val GatherEmitter::blockSlot(Val seat, int word) {
  return e.at(target_.sharedMemory(e), (seat * words_ + word) * sizeof(Word) + dag::kTicketBytes, 1);
}

Val GatherEmitter::logColumns() { return variant_.columns ? e.word(DirectWord::LogColumns).as(32) : e.i32(0); }

Val GatherEmitter::skipIdleColumn(Val hasTask) {
  const Val isUsed = columnOf(position_) < e.word(DirectWord::Columns).as(32);
  e.when(hasTask & ~isUsed, [&] {
    for (analysis::OwnedArray owned : analysis_.owned)
      slotsOf(owned.store.getArray())
          .publish(position_, SmallVector<Val>(slotWordsOf(owned.store.getArray()), pendingWord(e)));
  });
  return hasTask & isUsed;
}

Val GatherEmitter::addressOf(Value array, Val index, Type element) {
  if (!variant_.columns || !entityOf(array).isLive()) return TaskEmitter::addressOf(array, index, element);
  const Val strides = e.word(stridesWordOf(program_.signature(), ir::arrayId(array)));
  const Val column = e.min(columnOf(position_), e.word(DirectWord::Columns).as(32) - 1);
  return TaskEmitter::addressOf(array, column.as(64) * (strides >> 32) + index * strides.as(32).as(64), element);
}

void GatherEmitter::emitPrologue(Val position) {
  position_ = position;
  const Val rank = position >> logColumns();
  beginTask((variant_.reordered ? table(DirectWord::Order, rank) : rank).as(64));
  pass_ = Pass::Early;
  for (Operation& op : body_) {
    if (&op == loop_) break;
    emitOp(&op);
  }
  count_ = loop_ ? e.make<arith::MaxSIOp>(valueOf(loop_.getUpperBound()), e.i64(0)) : e.i64(0);
}

void GatherEmitter::emitRound(Val hasTask) {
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
        takeStep(ready, ready & isLastBatch & (place == 0));
        done.set(done.get() | (ready & isLastBatch));
        needsBatch.set(needsBatch.get() | (ready & ~isLastBatch));
      });
      return anyIsReady;
    });
    return target_.anyLane(e, needsBatch.get());
  });
  e.when(hasTask, [&] { endTask(); });
}

void GatherEmitter::takeStep(Val ready, Val finishes) {
  e.when(ready, [&] { emitBatch(Pass::Late, {}); });
  emitEpilogue(Pass::Late, finishes);
}

Val GatherEmitter::anyInGroup(Val condition) { return (target_.ballot(e, condition) & group_) != 0; }

void GatherEmitter::startReductions(Val leads) {
  if (!loop_) return;
  for (auto [start, combiner] : llvm::zip(loop_.getInitArgs(), late_.loop()->reductions)) {
    const Val identity = e.wrap(analysis::identityOf(e.b, combiner, start.getType()));
    partials_.push_back(e.variable(computes(start) ? e.select(leads, valueOf(start), identity) : identity));
  }
}

void GatherEmitter::emitBatch(Pass pass, Val first) {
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

void GatherEmitter::emitEpilogue(Pass pass, Val due) {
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

void GatherEmitter::keepOrRestore(Value value) {
  if (late_.contains(value) || !computes(value)) return;
  if (pass_ == Pass::Early)
    kept_[copyOf(value)] = e.variable(valueOf(value));
  else
    bind(value, kept_.at(copyOf(value)).get());
}

Type GatherEmitter::carriedType(Value merged) { return isInPass(merged) ? TaskEmitter::carriedType(merged) : Type(); }

void GatherEmitter::emitOp(Operation* op) {
  if (op->hasTrait<mlir::OpTrait::ConstantLike>()) return;
  if (copy_ == kOutsideLoop) step_.set(followsLoop(op) ? count_ + order_.at(op) : e.i64(order_.at(op)));
  const bool isEarlyPass = pass_ == Pass::Early;
  if (analysis_.awaits(op)) return isEarlyPass ? request(cast<ir::LoadOp>(op)) : receive(op->getResult(0));
  if (isDivision(op) && late_.contains(op) && !late_.contains(op->getOperand(1)) && !late_.contains(op->getParentOp()))
    return emitDivision(op);
  if (late_.contains(op) ? !isEarlyPass : isEarlyPass || isa<scf::IfOp>(op)) {
    if (auto store = dyn_cast<ir::StoreOp>(op); store && ownedArray(store.getArray()))
      publish(store.getArray(), encodeSlot(e, valueOf(store.getValue())));
    TaskEmitter::emitOp(op);
  }
  for (const Value result : op->getResults()) keepOrRestore(result);
}

void GatherEmitter::emitDivision(Operation* division) {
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

void GatherEmitter::request(ir::LoadOp load) {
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
  e.when(
      owner.below(task_),
      [&] {
        if (variant_.reordered) awaited.owner.set(table(DirectWord::Positions, owner));
      },
      [&] {
        for (auto [word, bits] : llvm::zip(awaited.words, wordsInPlace(load, index))) word.set(bits);
      });
}

SmallVector<Val> GatherEmitter::wordsInPlace(ir::LoadOp load, Val index) {
  return encodeSlot(e, e.load(load.getType(), oldAddressOf(load.getArray(), index, load.getType())));
}

void GatherEmitter::receive(Value loaded) {
  const auto current = [](const Variable& word) { return word.get(); };
  bind(loaded, decodeSlot(e, loaded.getType(), llvm::map_to_vector(awaited_[copyOf(loaded)].words, current)));
}

void GatherEmitter::publish(Value array, llvm::ArrayRef<Val> words) {
  for (auto [k, word] : llvm::enumerate(words))
    e.store(word, blockSlot(position_ - firstOfBlock_, firstWord_.at(array) + k), Memory::Polled);
  slotsOf(array).publish(position_, words);
}

void GatherEmitter::poll(bool ofThisBlock) {
  for (const auto& [copy, awaited] : awaited_) {
    const Val position = awaited.owner.get() << logColumns() | columnOf(position_);
    const Val seat = position - firstOfBlock_;
    for (auto [k, word] : llvm::enumerate(awaited.words)) {
      e.when(isPending(word.get()) & (ofThisBlock ? seat >= 0 : seat < 0), [&] {
        const Val address = ofThisBlock ? blockSlot(seat, firstWord_.at(awaited.array) + k)
                                        : slotsOf(awaited.array).address(position, k);
        word.set(e.load(e.integer(64), address, ofThisBlock ? Memory::Polled : Memory::Relaxed));
      });
    }
  }
}

std::pair<Val, Val> GatherEmitter::awaitAnyGroup(Val done, Val needsBatch) {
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

std::string generateGatherKernel(const frontend::Program& program, const analysis::Structure& structure,
                                 const analysis::TaskAnalysis& analysis, const DirectVariant& variant) {
  Emitter e(program.context(), targetInfo(variant.target),
            wordCount(program, analysis.tasks->getParentOfType<ir::PhaseOp>()), variant.threads);
  // Columns are bound by the loads in flight, and gain more from threads than they lose by spilling.
  constexpr int kResidentThreads = 1024;
  if (variant.columns) e.target().keepResident(e, variant.threads, kResidentThreads / variant.threads);
  GatherEmitter(e, program, structure, analysis, variant).run();
  return e.finish();
}

}  // namespace lcd::codegen
