// The direct form: each task runs the loop's body as written.

#include <map>

#include "codegen/atomics.h"
#include "codegen/generators.h"
#include "codegen/task_emitter.h"
#include "dag/packed_layout.h"

namespace lcd::codegen {
namespace {

using analysis::Combiner;
using mlir::LLVM::AtomicBinOp;

/// All lanes of a task run its body alike, except for the lane loops, which they share out.
class DirectKernelEmitter final : public TaskEmitter {
 public:
  using TaskEmitter::TaskEmitter;

  void run() {
    const int tasksPerBlock = variant_.threads / variant_.lanesPerTask;
    const Val thread = target_.thread(e).as(64);
    const Val seat = thread / variant_.lanesPerTask;
    lane_ = thread - seat * variant_.lanesPerTask;
    worker_ = target_.block(e).as(64) * tasksPerBlock + seat;
    const Val first = e.word(KernelWord::First);
    const Val end = e.word(KernelWord::End);
    const Val groups = (end - first + (tasksPerBlock - 1)) / tasksPerBlock;
    const auto runGroup = [&](Val group) {
      const Val position = first + group * tasksPerBlock + seat;
      const Variable task = e.variable(e.select(position < end, position, e.i64(-1)));
      if (variant_.reordered)
        e.when(position < end,
               [&] { task.set(e.make<arith::ExtSIOp>(e.integer(64), table(DirectWord::Order, position))); });
      e.when(task.get() >= 0, [&] { emitTask(task.get()); });
    };
    if (variant_.protocol == DependenceProtocol::Auto) return e.shareAmongBlocks(groups, runGroup);
    e.repeat([&] {
      // Every block ends by drawing a ticket past the last group.
      const Ticket ticket = Ticket::draw(e, groups + e.word(KernelWord::Blocks));
      run_ = ticket.run;
      const Val hasWork = ticket.number.as(64) < groups;
      e.when(hasWork, [&] { runGroup(ticket.number.as(64)); });
      target_.blockBarrier(e);
      return hasWork;
    });
  }

 private:
  Val signalOf(Val task) { return e.at(e.pointer(DirectWord::Signals), task, e.integer(32)); }
  [[nodiscard]] bool hasLanes() const { return variant_.lanesPerTask > 1; }

  void barrier() {
    if (variant_.lanesPerTask > target_.lanes())
      target_.blockBarrier(e);
    else if (hasLanes())
      target_.warpBarrier(e);
  }

  void emitTask(Val task) {
    beginTask(task);
    awaitProducers();
    const auto body = [&] { emitBlock(*ir::TasksOp(analysis_.tasks).getBody()); };
    if (variant_.serial || !analysis_.isOrdered())
      emitLoneTask(e, program_, body);
    else
      body();
    releaseConsumers();
    endTask();
  }

  void forEachEdge(llvm::function_ref<void(Val)> visit) {
    const Val first = table(DirectWord::EdgeOffsets, task_).as(64);
    e.loop(first + lane_, table(DirectWord::EdgeOffsets, task_ + 1).as(64), e.i64(variant_.lanesPerTask),
           [&](Val edge) { visit(table(DirectWord::Edges, edge)); });
  }

  [[nodiscard]] bool bypassesCache() const {
    return variant_.protocol != DependenceProtocol::Auto && target_.loadsWaitForBranches();
  }

  void awaitSignal(Val task, Val expected) {
    const Memory memory = bypassesCache() ? Memory::Relaxed : Memory::Ordered;
    waitWhile(e, Waiters::Lane, [&] { return e.load(e.integer(32), signalOf(task), memory) != expected; });
  }

  [[nodiscard]] bool waitsInSteps() const {
    return variant_.protocol == DependenceProtocol::Flags && analysis_.steppedLoop &&
           variant_.lanesPerTask == target_.lanes();
  }

  void moveToEdge(Val edge) {
    edge_.set(edge);
    stepOfEdge_.set(e.i32(kLastStep + 1));
    e.when(edge.below(endEdge_), [&] { stepOfEdge_.set(table(DirectWord::EdgeSteps, edge)); });
  }

  /// The lanes look ahead, and pass all producers that are done, since each acquire empties the cache.
  void beginStep(Val step) override {
    e.when(step >= stepOfEdge_.get(), [&] {
      waitWhile(e, Waiters::Warp, [&] {
        const Val lane = lane_.as(32);
        const Val own = edge_.get() + lane;
        const Variable producer = e.variable(task_.as(32));
        e.when(own.below(endEdge_), [&] { producer.set(table(DirectWord::Edges, own)); });
        const Val isDone = e.load(e.integer(32), signalOf(producer.get()), Memory::Relaxed) == run_ + 1;
        const Val passed =
            e.make<mlir::LLVM::CountTrailingZerosOp>(e.integer(target_.lanes()), target_.ballot(e, ~isDone), false)
                .as(32);
        if (!bypassesCache())
          e.when(lane < passed, [&] { e.load(e.integer(32), signalOf(producer.get()), Memory::Ordered); });
        e.when(passed > 0, [&] { moveToEdge(edge_.get() + passed); });
        return step >= stepOfEdge_.get();
      });
      barrier();
    });
  }

  [[nodiscard]] bool preparesSteps() const { return inspected_ && waitsInSteps() && hasLanes(); }

  /// Searches and other index work need no producer, so they go before the wait: all of the step's own, and that of
  /// each lane's first iterations.
  void prepareStep() override {
    if (!preparesSteps()) return;
    for (Operation& op : *cast<scf::ForOp>(analysis_.steppedLoop).getBody()) {
      if (inspected_->isEarly(&op)) TaskEmitter::emitOp(&op);
      if (!inspected_->startsEarly(&op)) continue;
      auto loop = cast<scf::ForOp>(op);
      forFirstIterations(loop, [&](int copy, Val number) {
        bind(loop.getInductionVar(), number);
        for (Operation& inner : *loop.getBody()) {
          if (!inspected_->isEarly(&inner)) continue;
          TaskEmitter::emitOp(&inner);
          for (const Value result : inner.getResults())
            kept_[{result.getAsOpaquePointer(), copy}] = e.variable(valueOf(result));
        }
      });
    }
  }

  void forFirstIterations(scf::ForOp loop, llvm::function_ref<void(int, Val)> body) {
    for (const int copy : llvm::seq(variant_.unroll)) {
      const Val number = lane_ + copy * variant_.lanesPerTask;
      e.when(number < valueOf(loop.getUpperBound()), [&] { body(copy, number); });
    }
  }

  /// False if `prepareStep` has not run this instance of it.
  bool takePrepared(Operation* op) {
    if (!preparesSteps() || !inspected_->isEarly(op)) return false;
    if (op->getParentOp() == analysis_.steppedLoop) return true;
    if (!preparedCopy_) return false;
    for (const Value result : op->getResults())
      bind(result, kept_.at({result.getAsOpaquePointer(), *preparedCopy_}).get());
    return true;
  }

  void awaitProducers() {
    if (waitsInSteps()) {
      endEdge_ = table(DirectWord::EdgeOffsets, task_ + 1);
      moveToEdge(table(DirectWord::EdgeOffsets, task_));
      beginStep(e.i32(0));
    } else if (variant_.protocol == DependenceProtocol::Flags) {
      forEachEdge([&](Val producer) { awaitSignal(producer, run_ + 1); });
    } else if (variant_.protocol == DependenceProtocol::Counters) {
      e.when(lane_ == 0, [&] {
        awaitSignal(task_, e.word(DirectWord::ReadyCount).as(32));
        e.store(table(DirectWord::InitialCounts, task_), signalOf(task_), Memory::Relaxed);
      });
    }
    barrier();
  }

  void releaseConsumers() {
    if (variant_.protocol == DependenceProtocol::Flags) {
      barrier();
      e.when(lane_ == 0, [&] { e.store(run_ + 1, signalOf(task_), Memory::Ordered); });
    } else if (variant_.protocol == DependenceProtocol::Counters) {
      barrier();
      e.releaseFence();
      forEachEdge([&](Val consumer) { e.atomic(AtomicBinOp::add, signalOf(consumer), e.i32(-1)); });
    }
  }

  Val baseOf(Value array) override {
    const Val base = BodyEmitter::baseOf(array);
    const bool mayBePrivate =
        llvm::any_of(analysis_.restorable, [&](auto& r) { return r.array == ir::arrayId(array); });
    return mayBePrivate ? e.at(base, worker_ * field(array, Field::Extra), ir::elementOf(array)) : base;
  }

  void emitOp(Operation* op) override {
    if (takePrepared(op)) return;
    const analysis::Access* access = isa<ir::LoadOp, ir::StoreOp>(op) ? analysis_.accessAt(op) : nullptr;
    const auto* update = access && access->atomic && !variant_.serial ? &*access->update : nullptr;
    if (const analysis::LaneLoop* mapped = analysis_.laneLoopAt(op); mapped && (hasLanes() || variant_.unroll > 1)) {
      emitLaneLoop(*mapped);
    } else if (op == analysis_.steppedLoop && waitsInSteps()) {
      emitInSteps(cast<scf::ForOp>(op));
    } else if (auto store = dyn_cast<ir::StoreOp>(op); store && access) {
      emitStore(store, update);
    } else if (update) {
      // The rest of the update then computes just its term.
      bind(op->getResult(0), e.wrap(analysis::identityOf(e.b, update->combiner, op->getResult(0).getType())));
    } else if (variant_.protocol == DependenceProtocol::Value && analysis_.awaits(op)) {
      emitAwaitedLoad(cast<ir::LoadOp>(op));
    } else if (access && access->inspected && variant_.reordered && bypassesCache()) {
      auto load = cast<ir::LoadOp>(op);
      bind(load, e.load(load.getType(), baseOf(load.getArray()), checkIndex(load).index, Memory::Relaxed));
    } else {
      TaskEmitter::emitOp(op);
    }
  }

  void emitStore(ir::StoreOp store, const analysis::Update* atomic) {
    const Val value = valueOf(store.getValue());
    const Checked at = checkIndex(store);
    const auto write = [&] {
      if (ownedArray(store.getArray())) slotsOf(store.getArray()).publish(task_, encodeSlot(e, value));
      if (!atomic) return storeChecked(value, store.getArray(), at);
      e.when(at.inRange, [&] {
        combineAtomically(e, atomic->combiner, e.at(baseOf(store.getArray()), at.index, value.getType()), value);
      });
    };
    if (!hasLanes() || analysis_.laneLoopAround(store)) return write();
    barrier();
    e.when(lane_ == 0, write);
    barrier();
  }

  void emitAwaitedLoad(ir::LoadOp load) {
    const Val index = checkIndex(load).index;
    const Val owner = ownerOf(load.getArray(), index);
    const Variable value = e.variable(load.getType());
    e.when(
        owner.below(task_),
        [&] {
          SmallVector<Val> words;
          for (const int k : llvm::seq(slotWordsOf(load.getArray()))) {
            const Val address = slotsOf(load.getArray()).address(owner, k);
            const Variable word = e.variable(e.integer(64));
            waitWhile(e, Waiters::Lane, [&] {
              word.set(e.load(e.integer(64), address, Memory::Relaxed));
              return isPending(word.get());
            });
            words.push_back(word.get());
          }
          value.set(decodeSlot(e, load.getType(), words));
        },
        [&] {
          // The task may have written its own element already.
          const Val address = e.select(owner == task_, addressOf(load.getArray(), index, load.getType()),
                                       oldAddressOf(load.getArray(), index, load.getType()));
          value.set(e.load(load.getType(), address));
        });
    bind(load, value.get());
  }

  Val reduceOverTask(Combiner combiner, Val value) {
    if (!hasLanes()) return value;
    const int lanes = target_.lanes();
    value = reduceLanes(e, combiner, value, e.i32(lanes));
    if (variant_.lanesPerTask == lanes) return value;
    const auto ofWarp = [&](Val warp) { return e.at(target_.sharedMemory(e), warp + 1, dag::kTicketBytes); };
    e.when((lane_ & (lanes - 1)) == 0, [&] { e.store(value, ofWarp(lane_ / lanes)); });
    barrier();
    Val total = e.load(value.getType(), ofWarp(e.i64(0)));
    for (const int warp : llvm::seq(1, variant_.lanesPerTask / lanes))
      total = e.wrap(analysis::combine(e.b, combiner, total, e.load(value.getType(), ofWarp(e.i64(warp)))));
    barrier();
    return total;
  }

  void emitLaneLoop(analysis::LaneLoop mapped) {
    const Val count = valueOf(mapped.loop.getUpperBound());
    const Val firstStep = step_.get() + 1;
    const int lanes = variant_.lanesPerTask;
    barrier();
    emitCarrying(mapped.loop, [&](llvm::ArrayRef<Variable> carried, Iteration iteration) {
      for (auto [partial, combiner] : llvm::zip(carried, mapped.reductions))
        partial.set(
            e.select(lane_ == 0, partial.get(), e.wrap(analysis::identityOf(e.b, combiner, partial.get().getType()))));
      const bool isPrepared = preparesSteps() && inspected_->startsEarly(mapped.loop);
      if (isPrepared) {
        forFirstIterations(mapped.loop, [&](int copy, Val number) {
          preparedCopy_ = copy;
          step_.set(firstStep + number);
          iteration(number);
        });
        preparedCopy_.reset();
      }
      countedLoop(isPrepared ? lane_ + lanes * variant_.unroll : lane_, count, e.i64(lanes * variant_.unroll),
                  [&](Val first) {
                    for (const int copy : llvm::seq(variant_.unroll)) {
                      const Val number = first + copy * lanes;
                      step_.set(firstStep + number);
                      if (copy == 0)
                        iteration(number);
                      else
                        e.when(number < count, [&] { iteration(number); });
                    }
                  });
      for (auto [partial, combiner] : llvm::zip(carried, mapped.reductions))
        partial.set(reduceOverTask(combiner, partial.get()));
    });
    // All lanes must agree on when the task's other loops end.
    if (stopsAtFaults_)
      faulted_.set(lanes == target_.lanes() ? target_.anyLane(e, faulted_.get())
                                            : reduceOverTask(Combiner::Max, faulted_.get().as(32)) != 0);
    step_.set(firstStep + e.make<arith::MaxSIOp>(count, e.i64(0)));
    barrier();
  }

  /// The early results of a lane loop's first iterations, and the one that is being emitted.
  std::map<std::pair<void*, int>, Variable> kept_;
  std::optional<int> preparedCopy_;
  Val lane_;
  Val worker_;
  /// The first producer that the task has not waited for, and the step that needs it.
  Variable edge_ = e.variable(e.integer(32));
  Variable stepOfEdge_ = e.variable(e.integer(32));
  Val endEdge_;
};

}  // namespace

std::string generateDirectKernel(const frontend::Program& program, const analysis::Structure& structure,
                                 const analysis::TaskAnalysis& analysis, const DirectVariant& variant) {
  Emitter e(program.context(), targetInfo(variant.target),
            wordCount(program, analysis.tasks->getParentOfType<ir::PhaseOp>()), variant.threads);
  // Steps spend their time waiting for loads, so a small body had better leave registers to more warps.
  constexpr int kResidentThreads = 1280;
  constexpr int kOperationsOfSmallBody = 160;
  int operations = 0;
  ir::TasksOp(analysis.tasks).walk([&](Operation*) { ++operations; });
  if (variant.narrow && analysis.steppedLoop && operations * variant.unroll <= kOperationsOfSmallBody)
    e.target().keepResident(e, variant.threads, kResidentThreads / variant.threads);
  DirectKernelEmitter(e, program, structure, analysis, variant).run();
  return e.finish();
}

}  // namespace lcd::codegen
