// The parallel form: a kernel in which no task waits for another, with its reductions or scans.

#include <bit>

#include "codegen/generators.h"
#include "codegen/nest_iterations.h"
#include "codegen/scan_tree.h"

namespace lcd::codegen {
namespace {

using analysis::Carry;

/// The rows of a scan whose exchanges between lanes overlap.
constexpr int kRowsAtOnce = 4;

class NestKernelEmitter {
 public:
  NestKernelEmitter(Emitter& emitter, const frontend::Program& program, const analysis::Nest& nest,
                    const NestVariant& variant)
      : e(emitter), nest_(nest), variant_(variant), common_(e, program, nest, variant) {}

  void run() {
    if (!nest_.scanSlice.empty()) {
      scan();
    } else {
      const TupleVariable partial(e, fold_.identity());
      lanes_ > 1 ? runTiles(partial) : runRange(partial);
      if (!nest_.carries.empty()) finishReductions(partial.get());
    }
    common_.reportFailure();
  }

 private:
  /// In the width of a task's position.
  [[nodiscard]] Val narrowed(Val value) const { return value.as(variant_.narrow ? 32 : 64); }
  Val extentOf(int level) {
    return narrowed(NestIteration(common_, e.i64(0)).compute(ir::controlOf(nest_.levels[level])));
  }

  /// Each level's iteration, for a position in the order in which threads go through memory.
  SmallVector<Val> iterationsAt(Val position) {
    SmallVector<Val> iterations(nest_.levels.size());
    for (int k = static_cast<int>(iterations.size()) - 1; k > 0; --k) {
      const Val extent = extentOf(variant_.order[k]);
      const Val reciprocal = e.word(static_cast<int>(NestWord::Reciprocals) + k - 1);
      const Val quotient = variant_.narrow ? (position.as(64) * reciprocal.as(32).as(64) >> (reciprocal >> 32)).as(32)
                                           : position / extent;
      iterations[variant_.order[k]] = position - quotient * extent;
      position = quotient;
    }
    iterations[variant_.order.front()] = position;
    return iterations;
  }

  NestIteration& addTask(NestIteration::Several& tasks, llvm::ArrayRef<Val> iterations, Val active) {
    Val serial = iterations.front();
    for (const int level : llvm::seq<int>(1, iterations.size())) serial = serial * extentOf(level) + iterations[level];
    NestIteration& task = tasks.emplace_back(common_, serial.as(64), active);
    for (auto [level, iteration] : llvm::zip(nest_.levels, iterations))
      task.bind(ir::iterationOf(level), iteration.as(64));
    task.start(nest_.carries, fold_.identity());
    return task;
  }

  /// The tasks at `first`, `first + step` and so on. Those past the end are inactive.
  NestIteration::Several tasksFrom(Val first, int step, int copies) {
    NestIteration::Several tasks;
    for (const int copy : llvm::seq(copies)) {
      const Val position = first + copy * step;
      addTask(tasks, iterationsAt(e.min(position, count_ - 1)), position < count_);
    }
    return tasks;
  }

  void accumulate(const TupleVariable& partial, NestIteration::Several& tasks) {
    for (NestIteration& task : tasks) partial.set(fold_.combine(partial.get(), task.outcome(nest_.carries)));
  }

  void runTiles(const TupleVariable& partial) {
    const int width = variant_.lanesPerTask;
    const int seats = variant_.threads / width;
    const int tile = seats * variant_.unroll;
    const Val seat = e.make<arith::DivUIOp>(thread_, e.i32(width));
    e.shareAmongBlocks(e.make<arith::DivUIOp>(e.word(KernelWord::End) + (tile - 1), e.i64(tile)), [&](Val number) {
      const Val first = narrowed(number) * tile;
      NestIteration::Several tasks = tasksFrom(first + narrowed(seat), seats, variant_.unroll);
      if (nest_.sharedLoops.empty()) {
        NestIteration::runTogether(tasks, nest_.body);
        return accumulate(partial, tasks);
      }
      const Val deferred = tasks.front().runInGroup(nest_.body, {thread_ - seat * width, width}, variant_.defersTasks,
                                                    [&] { accumulate(partial, tasks); });
      if (deferred) runDeferred(deferred, first, partial);
    });
  }

  /// The whole block runs each of the tile's long tasks.
  void runDeferred(Val deferred, Val first, const TupleVariable& partial) {
    const int warps = variant_.threads / lanes_;
    const auto flag = [&](Val position) { return e.at(target_.sharedMemory(e), position + kNestFlagsOffset, 1); };
    const auto isSet = [&](Val position) { return e.load(e.integer(1), flag(position)); };
    const Val inWarp = target_.anyLane(e, deferred);
    e.store(deferred, flag(thread_));
    e.when((thread_ & (lanes_ - 1)) == 0, [&] { e.store(inWarp, flag(warp() + variant_.threads)); });
    target_.blockBarrier(e);
    const Val inBlock = target_.anyLane(e, isSet(e.min(thread_ & (lanes_ - 1), e.i32(warps - 1)) + variant_.threads));
    e.when(e.unlikely(inBlock), [&] {
      e.loop(e.i32(0), e.i32(variant_.threads / variant_.lanesPerTask), e.i32(1), [&](Val seat) {
        e.when(isSet(seat * variant_.lanesPerTask), [&] {
          NestIteration::Several task = tasksFrom(first + narrowed(seat), 0, 1);
          task.front().runInGroup(nest_.body, {thread_, variant_.threads}, false, [&] { accumulate(partial, task); });
        });
      });
    });
    target_.blockBarrier(e);
  }

  /// Calls `visit` with each task of a CPU thread's tile, in loops that LLVM can vectorise.
  void forEachTaskOf(Val tile, llvm::function_ref<void(NestIteration::Several&)> visit) {
    const Val size = e.word(NestWord::TileSize);
    const Val end = e.min(e.word(KernelWord::End), (tile + 1) * size);
    const Variable position = e.variable(tile * size);
    const int fastest = variant_.order.back();
    e.loopWhile([&] { return position.get() < end; },
                [&] {
                  SmallVector<Val> iterations = iterationsAt(narrowed(position.get()));
                  const Val first = iterations[fastest].as(64);
                  const Val length = e.min(end - position.get(), extentOf(fastest).as(64) - first);
                  e.loop(first, first + length, e.i64(1), [&](Val iteration) {
                    iterations[fastest] = narrowed(iteration);
                    NestIteration::Several task;
                    addTask(task, iterations, {}).bind(ir::iterationOf(nest_.levels[fastest]), iteration);
                    emitLoneTask(e, common_.program, [&] { visit(task); });
                  });
                  position.set(position.get() + length);
                });
  }

  /// Lets LLVM keep a partial sum in each lane of a vector.
  static void allowRegrouping(const Tuple& sums) {
    for (const Val sum : sums)
      if (auto add = sum.getDefiningOp<arith::AddFOp>())
        add.setFastmath(add.getFastmath() | arith::FastMathFlags::reassoc);
  }

  void foldRange(Val tile, const TupleVariable& partial, const llvm::DenseSet<Value>* slice) {
    forEachTaskOf(tile, [&](NestIteration::Several& task) {
      task.front().restrictTo(slice);
      task.front().run(nest_.body);
      const Tuple sums = fold_.combine(partial.get(), task.front().outcome(nest_.carries));
      allowRegrouping(sums);
      partial.set(sums);
    });
  }

  void runRange(const TupleVariable& partial) { foldRange(target_.block(e).as(64), partial, nullptr); }

  void runStatements(const analysis::Nest& statements, Val serial) {
    NestIteration task(common_, serial);
    task.bind(ir::TasksOp(statements.tasks).getTask(), e.i64(0));
    task.run(statements.body);
  }

  /// What the carries hold before the loop. One thread calls this.
  Tuple loadStart() {
    if (variant_.runsPrevious) runStatements(*nest_.previous, e.i64(-1));
    NestIteration first(common_, e.i64(0));
    first.bind(ir::TasksOp(nest_.tasks).getTask(), e.i64(0));
    Tuple start;
    for (Carry carry : nest_.carries) {
      first.compute(carry.load.getIndex());
      first.run(carry.load.getOperation());
      start.push_back(first.valueOf(carry.load));
    }
    return fold_.startingAt(start);
  }

  void storeEnd(const Tuple& end) {
    NestIteration last(common_, e.word(KernelWord::End) - 1);
    for (auto [original, value] : llvm::zip(nest_.carries, fold_.valuesOf(end))) {
      ir::StoreOp store = original.store;
      if (!store) continue;
      last.compute(store.getIndex());
      last.bind(store.getValue(), value);
      last.run(store.getOperation());
    }
  }

  /// The block that ends last combines all blocks' results, in the order of their numbers.
  void finishReductions(const Tuple& partial) {
    const Val blocks = e.word(KernelWord::Blocks);
    const Val list = e.pointer(NestWord::Partials);
    const TupleVariable total(e, fold_.across(partial, variant_.threads));
    const Variable blocksLeft = e.variable(e.i64(0));
    target_.blockBarrier(e);
    e.when(blocks > 1, [&] {
      e.when(thread_ == 0, [&] {
        fold_.store(total.get(), list, target_.block(e));
        e.releaseFence();
      });
      blocksLeft.set(blocks - 1 - Ticket::draw(e, blocks).number.as(64));
      e.when(blocksLeft.get() == 0, [&] {
        mlir::LLVM::FenceOp::create(e.b, mlir::LLVM::AtomicOrdering::acquire, target_.deviceScope());
        total.set(fold_.identity());
        e.loop(thread_, blocks.as(32), e.i32(variant_.threads),
               [&](Val block) { total.set(fold_.combine(total.get(), fold_.load(list, block))); });
        total.set(fold_.across(total.get(), variant_.threads));
      });
    });
    e.when((blocksLeft.get() == 0) & (thread_ == 0), [&] {
      storeEnd(fold_.combine(loadStart(), total.get()));
      if (variant_.runsNext) runStatements(*nest_.next, e.word(KernelWord::End));
    });
  }

  Val warp() { return thread_ >> std::countr_zero<unsigned>(lanes_); }

  /// A tile computes its terms, learns what comes before it, and then runs its tasks from their right values.
  void scan() {
    const Ticket ticket = Ticket::draw(e, e.word(KernelWord::Blocks));
    const TupleVariable start(e, fold_.identity());
    e.when((ticket.number == 0) & (thread_ == 0), [&] {
      start.set(loadStart());
      // The last tile writes the same elements.
      if (variant_.runsPrevious) e.releaseFence();
    });
    lanes_ > 1 ? scanTile(ticket, start.get()) : scanRange(ticket, start.get());
  }

  void scanRange(const Ticket& ticket, const Tuple& start) {
    const Val tile = ticket.number.as(64);
    const Val isLast = tile == e.word(KernelWord::Blocks) - 1;
    const TupleVariable running(e, start);
    e.when(~isLast, [&] { foldRange(tile, running, &nest_.scanSlice); });
    running.set(fold_.combine(start, totalOfEarlierTiles(e, fold_, ticket, running.get(), 1)));
    forEachTaskOf(tile, [&](NestIteration::Several& task) {
      task.front().start(nest_.carries, running.get());
      task.front().run(nest_.body);
      running.set(task.front().outcome(nest_.carries));
    });
    e.when(isLast, [&] { storeEnd(running.get()); });
  }

  /// A warp has `unroll` rows of neighbouring tasks. While it waits, only what they have loaded stays in registers.
  void scanTile(const Ticket& ticket, const Tuple& start) {
    const int rows = variant_.unroll;
    const auto rowsOf = [&](Val tile, int first, int count) {
      const Val inTile = warp() * (lanes_ * rows) + (thread_ & (lanes_ - 1)) + first * lanes_;
      return tasksFrom(narrowed(tile) * (variant_.threads * rows) + narrowed(inTile), lanes_, count);
    };
    NestIteration::Several early = rowsOf(ticket.number, 0, rows);
    for (NestIteration& task : early) task.restrictTo(&nest_.scanSlice);
    NestIteration::runTogether(early, nest_.body);
    const TupleVariable own(e, start);
    accumulate(own, early);
    const Fold::Prefix warps = fold_.scanWarps(fold_.across(own.get(), lanes_), variant_.threads);
    const Tuple beforeTile = totalOfEarlierTiles(e, fold_, ticket, warps.total, variant_.threads);
    e.when((ticket.number.as(64) == e.word(KernelWord::Blocks) - 1) & (thread_ == 0),
           [&] { storeEnd(fold_.combine(beforeTile, warps.total)); });

    // The optimiser cannot tell that this is the same tile, so it computes the indices anew.
    const Val tile = target_.uniform(e, ticket.number);
    Tuple before = fold_.combine(beforeTile, warps.before);
    for (int first = 0; first < rows; first += kRowsAtOnce) {
      NestIteration::Several late = rowsOf(tile, first, std::min(kRowsAtOnce, rows - first));
      for (int number = first; NestIteration& task : late) {
        const Tuple lead = number == 0 ? start : fold_.identity();
        // Inactive tasks need no mask here, since no task comes after them.
        const Fold::Prefix row = fold_.scanLanes(fold_.combine(lead, early[number].handsOn(nest_.carries)));
        task.takeLoadsFrom(early[number++]);
        task.start(nest_.carries, fold_.combine(fold_.combine(before, row.before), lead));
        before = fold_.combine(before, row.total);
        // Keeps the rows' exchanges side by side, ahead of the branches around their stores.
        for (const Val field : row.before)
          for (const Val word : e.toWords(field)) target_.pin(e, word);
      }
      NestIteration::runTogether(late, nest_.body);
    }
  }

  Emitter& e;
  const analysis::Nest& nest_;
  const NestVariant& variant_;
  NestThread common_;
  const TargetInfo& target_ = e.target();
  int lanes_ = target_.lanes();
  Fold fold_{e, nest_.carries};
  Val thread_ = target_.thread(e);
  Val count_ = narrowed(e.word(KernelWord::End));
};

}  // namespace

std::string generateNestKernel(const frontend::Program& program, const analysis::Nest& nest,
                               const NestVariant& variant) {
  Emitter e(program.context(), targetInfo(variant.target),
            wordCount(program, nest.tasks->getParentOfType<ir::PhaseOp>()), variant.threads);
  e.target().keepResident(e, variant.threads, variant.residentBlocks);
  NestKernelEmitter(e, program, nest, variant).run();
  return e.finish();
}

}  // namespace lcd::codegen
