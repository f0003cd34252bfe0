#include "codegen/nest_iterations.h"

#include <mlir/Transforms/RegionUtils.h>

#include <bit>

#include "codegen/atomics.h"
#include "codegen/signals.h"

namespace lcd::codegen {
namespace {

constexpr int kLastReportedStep = (1 << Status::kStepBits) - 1;
/// Past this, a few lanes would keep their whole block waiting.
constexpr int kMostTripsInPlace = 512;
constexpr int kMostTripsInCrowd = 2048;

/// Null stands for true.
Val both(Val a, Val b) { return !a ? b : !b ? a : a & b; }

void provided(Emitter& e, Val condition, Body body) { condition ? e.when(condition, body) : body(); }

}  // namespace

NestThread::NestThread(Emitter& emitter, const frontend::Program& program, const analysis::Nest& nest,
                       const NestVariant& variant)
    : e(emitter),
      program(program),
      nest(nest),
      variant(variant),
      place_(e.variable(e.i64(INT64_MAX))),
      site_(e.variable(e.integer(32))),
      index_(e.variable(e.integer(64))) {
  for (auto [access, isInRange] : llvm::zip_equal(nest.accesses, variant.inRange))
    if (isInRange) inRange.insert(access);
}

void NestThread::fail(Val serial, Val step, int site, Val index) const {
  const Val place = serial << Status::kStepBits | e.min(step, e.i64(kLastReportedStep));
  e.when(place < place_.get(), [&] {
    place_.set(place);
    site_.set(e.i32(site));
    index_.set(index);
  });
}

void NestThread::reportFailure() const {
  const Val place = place_.get();
  e.when(e.unlikely(place != INT64_MAX), [&] {
    const Val serial = e.make<arith::ShRSIOp>(place, e.i64(Status::kStepBits));
    codegen::reportFailure(e, serial, place & kLastReportedStep, site_.get(), index_.get());
  });
}

NestIteration::NestIteration(const NestThread& thread, Val serial, Val active)
    : BodyEmitter(thread.e, thread.program), thread_(thread), serial_(serial), active_(active), step_(e.i64(0)) {
  // What an inactive one loads may be changing, so it must not loop on it.
  if (active) faulted_.set(~active);
}

void NestIteration::takeLoadsFrom(NestIteration& restricted) {
  loaded_ = restricted.loaded_;
  for (Operation* load : loaded_) bind(load->getResult(0), restricted.valueOf(load->getResult(0)));
}

void NestIteration::reportOutOfRange(int site, Val index) {
  if (!slice_) provided(e, active_, [&] { thread_.fail(serial_, step_, site, index); });
}

Val NestIteration::compute(Value formula) {
  for (Operation* op : analysis::stepsOf(formula, ir::TasksOp(thread_.nest.tasks)))
    if (!op->hasTrait<mlir::OpTrait::ConstantLike>() && !isa<ir::AllocOp>(op)) BodyEmitter::emitOp(op);
  return valueOf(formula);
}

void NestIteration::start(llvm::ArrayRef<analysis::Carry> carries, const Tuple& tuple) {
  for (auto [carry, value] : llvm::zip(carries, Fold(e, carries).valuesOf(tuple))) bind(carry.in, value);
}

Tuple NestIteration::handsOn(llvm::ArrayRef<analysis::Carry> carries) {
  // Place 0 is for the value from before the loop.
  return Fold(e, carries)
      .tagged(llvm::map_to_vector(carries, [&](const analysis::Carry& carry) { return valueOf(carry.out); }),
              [&](const analysis::Carry& best) { return e.select(valueOf(best.taken), serial_ + 1, e.i64(-1)); });
}

Tuple NestIteration::outcome(llvm::ArrayRef<analysis::Carry> carries) {
  return Fold(e, carries).masked(active_, handsOn(carries));
}

NestIteration::Checked NestIteration::locate(Operation* access) {
  const Value array = access->getOperand(0);
  Value index = access->getOperand(1);
  // The upper half of the index is then dead code. On the CPU it would only hide the stride from the vectoriser.
  const auto narrowed = [&](Val wide) { return thread_.variant.narrow && e.target().lanes() > 1 ? wide.as(32) : wide; };
  if (thread_.inRange.contains(access)) {
    if (auto element = index.getDefiningOp<ir::ElementOp>()) index = element.getOffset();
    return {narrowed(valueOf(index)), {}};
  }
  if (e.canLeave()) return {checkIndex(access).index, {}};
  const Val inRange = valueOf(index).below(sizeOf(array));
  const Val at = narrowed(valueOf(index));
  return {e.select(inRange, at, at.like(0)), inRange};
}

void NestIteration::emitAccess(Operation* access, const Checked& at) {
  const Type type = ir::elementOf(access->getOperand(0));
  const Val address = e.at(baseOf(access->getOperand(0)), at.index, type);
  const auto update = thread_.nest.atomicUpdates.find(access);
  const bool isAtomicUpdate = update != thread_.nest.atomicUpdates.end();
  if (auto load = dyn_cast<ir::LoadOp>(access)) {
    if (loaded_.contains(load)) return;
    if (slice_ && isa<ir::TasksOp>(load->getParentOp())) loaded_.insert(load);
    // The rest of an atomic update then computes just its term.
    return bind(load, isAtomicUpdate ? e.wrap(analysis::identityOf(e.b, update->second, type)) : e.load(type, address));
  }
  const Val value = valueOf(access->getOperand(2));
  auto atomic = dyn_cast<ir::AtomicOp>(access);
  const Variable old = atomic ? e.variable(value) : Variable();
  // Not a local array's, which an inactive iteration goes on to read.
  provided(e, both(at.inRange, ir::isLocal(access->getOperand(0)) ? Val() : active_), [&] {
    if (atomic)
      old.set(applyAtomically(e, detail::Atomic(atomic.getKind()), address, value, valueOf(atomic.getExpected())));
    else if (isAtomicUpdate)
      combineAtomically(e, update->second, address, value);
    else
      e.store(value, address);
  });
  if (atomic) bind(atomic, old.get());
}

void NestIteration::emitTogether(llvm::ArrayRef<NestIteration*> iterations, Operation* op) {
  const NestIteration& first = *iterations.front();
  Emitter& e = first.e;
  if (op->hasTrait<mlir::OpTrait::ConstantLike>()) return;
  if (first.slice_ && llvm::none_of(op->getResults(), [&](Value result) { return first.slice_->contains(result); }))
    return;
  if (!ir::isAccess(op)) {
    auto require = dyn_cast<ir::RequireOp>(op);
    for (NestIteration* each : iterations) {
      if (!require)
        each->BodyEmitter::emitOp(op);
      else
        e.when(e.unlikely(~each->valueOf(require.getCondition())),
               [&] { each->reportOutOfRange(each->program_.siteOf(op), each->valueOf(require.getIndex())); });
    }
    return;
  }
  const auto places = llvm::map_to_vector(iterations, [&](NestIteration* each) { return each->locate(op); });
  Val allInRange;
  for (const Checked& place : places) allInRange = both(allInRange, place.inRange);
  if (allInRange && first.isQuiet_) {
    for (auto [each, place] : llvm::zip(iterations, places)) each->faulted_.set(each->faulted_.get() | ~place.inRange);
  } else if (allInRange) {
    e.when(e.unlikely(~allInRange), [&] {
      for (NestIteration* each : iterations) each->checkIndex(op);
    });
  }
  for (auto [each, place] : llvm::zip(iterations, places)) each->emitAccess(op, place);
}

void NestIteration::emitOp(Operation* op) { emitTogether(this, op); }

void NestIteration::run(llvm::ArrayRef<Operation*> ops) {
  for (Operation* op : ops) emitOp(op);
}

void NestIteration::runTogether(Several& iterations, llvm::ArrayRef<Operation*> ops) {
  const auto all = llvm::to_vector(llvm::make_pointer_range(iterations));
  for (Operation* op : ops) emitTogether(all, op);
}

void NestIteration::synchronize(Group group) {
  if (group.width > e.target().lanes())
    e.target().blockBarrier(e);
  else if (group.width > 1)
    e.target().warpBarrier(e);
}

Val NestIteration::runInGroup(llvm::ArrayRef<Operation*> ops, Group group, bool mayDefer, Body finish) {
  const llvm::ArrayRef<Operation*> head = analysis::headOf(thread_.nest, ops);
  Val deferred;
  for (Operation* op : head) {
    const bool writes = analysis::writesSharedArray(op);
    if (writes) synchronize(group);
    if (thread_.nest.sharedLoops.contains(op))
      deferred = shareLoop(cast<scf::ForOp>(op), group, mayDefer);
    else
      provided(e, writes ? group.member == 0 : Val(), [&] { emitOp(op); });
    if (writes) synchronize(group);
  }
  e.when(both(group.member == 0, active_), [&] {
    run(ops.drop_front(head.size()));
    finish();
  });
  return deferred;
}

NestIteration& NestIteration::addIterationOf(scf::ForOp loop, Several& iterations, Val number, Val active) {
  NestIteration& iteration = iterations.emplace_back(thread_, serial_, active);
  iteration.step_ = step_ + 1 + number.as(64);
  iteration.bind(loop.getInductionVar(), number.as(64));
  const std::vector<analysis::Carry>& carries = thread_.nest.sharedLoops.at(loop);
  iteration.start(carries, Fold(e, carries).identity());
  mlir::visitUsedValuesDefinedAbove(loop.getRegion(), [&](mlir::OpOperand* use) {
    const Value value = use->get();
    if (!isa<ir::ArrayType>(value.getType())) iteration.bind(value, valueOf(value));
    if (auto element = value.getDefiningOp<ir::ElementOp>())
      iteration.bind(element.getOffset(), valueOf(element.getOffset()));
  });
  return iteration;
}

Val NestIteration::shareLoop(scf::ForOp loop, Group group, bool mayDefer) {
  const int lanes = e.target().lanes();
  const auto ops = llvm::to_vector(llvm::make_pointer_range(loop.getBody()->without_terminator()));
  const std::vector<analysis::Carry>& carries = thread_.nest.sharedLoops.at(loop);
  const Fold fold(e, carries);
  Val count = valueOf(loop.getUpperBound());
  Val deferred;
  if (mayDefer) {
    // The block takes deferred tasks in turn, so a warp that is full of long ones does better to keep them.
    const Val isLong = e.target().ballot(e, both(count > kMostTripsInPlace, active_));
    const Val isCrowded = e.make<mlir::LLVM::CtPopOp>(isLong) > lanes / 2;
    deferred = both(count > e.select(isCrowded, count.like(kMostTripsInCrowd), count.like(kMostTripsInPlace)), active_);
    active_ = both(~deferred, active_);
  }
  if (active_) count = e.select(active_, count, e.i64(0));
  // What is not deferred has few trips.
  if (mayDefer) count = e.make<arith::MaxSIOp>(count, e.i64(0)).as(32);

  // With shared loops of its own, an iteration takes a warp.
  const bool byWarp = group.width >= lanes && !analysis::headOf(thread_.nest, ops).empty();
  const int seats = byWarp ? group.width / lanes : group.width;
  const bool loops = ir::contains(loop, [&](Operation* op) { return op != loop && isa<scf::ForOp, scf::WhileOp>(op); });
  const int unroll = loops ? 1 : thread_.variant.innerUnroll;
  const bool isQuiet =
      !loops && !ir::contains(loop, [](Operation* op) { return ir::isWrite(op) || isa<ir::RequireOp>(op); });

  const TupleVariable partial(e, fold.identity());
  const Val seat = (byWarp ? group.member >> std::countr_zero<unsigned>(lanes) : group.member)
                       .as(count.getType().getIntOrFloatBitWidth());
  const Variable next = e.variable(seat);
  const auto goesOn = [&] {
    return (next.get() < count) & ~(byWarp ? e.target().anyLane(e, faulted_.get()) : faulted_.get());
  };
  e.loopWhile(goesOn, [&] {
    Several iterations;
    for (const int copy : llvm::seq(unroll)) {
      const Val number = next.get() + copy * seats;
      addIterationOf(loop, iterations, copy ? e.min(number, count - 1) : number, copy ? number < count : Val())
          .isQuiet_ = isQuiet;
    }
    const auto finish = [&] {
      for (NestIteration& iteration : iterations) partial.set(fold.combine(partial.get(), iteration.outcome(carries)));
    };
    if (byWarp) {
      iterations.front().runInGroup(ops, {group.member & (lanes - 1), lanes}, false, finish);
    } else {
      runTogether(iterations, ops);
      finish();
    }
    for (const NestIteration& iteration : iterations)
      faulted_.set(faulted_.get() | both(iteration.faulted_.get(), iteration.active_));
    next.set(next.get() + unroll * seats);
  });
  if (isQuiet) {
    e.when(e.unlikely(faulted_.get()), [&] {
      e.loop(seat, e.min(count, next.get()), count.like(seats), [&](Val number) {
        Several again;
        addIterationOf(loop, again, number, {}).run(ops);
      });
    });
  }

  const Tuple initial = llvm::map_to_vector(loop.getInitArgs(), [&](Value value) { return valueOf(value); });
  const Tuple totals = fold.valuesOf(fold.combine(fold.startingAt(initial), fold.across(partial.get(), group.width)));
  for (auto [result, total] : llvm::zip_equal(loop.getResults(), totals)) bind(result, total);
  step_ = step_ + 1 + e.min(e.make<arith::MaxSIOp>(count, count.like(0)).as(64), e.i64(kLastStep));
  return deferred;
}

}  // namespace lcd::codegen
