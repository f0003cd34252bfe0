#include "analysis/nests.h"

#include <llvm/ADT/MapVector.h>

namespace lcd::analysis {
namespace {

constexpr std::size_t kMaxLevels = 7;
/// Each takes shared memory for every warp.
constexpr std::size_t kMaxCarries = 24;
/// A loop that is known to be shorter is left to one thread.
constexpr std::int64_t kFewestSharedTrips = 8;

using Accesses = SmallVector<Operation*>;

Block& bodyOf(Operation* loop) { return loop->getRegion(0).front(); }

bool belongsToCarry(const Nest& nest, Operation* op) {
  return llvm::any_of(nest.carries, [&](Carry carry) { return op == carry.load || op == carry.store; });
}

/// The plain accesses in `scope` to each array that it writes and does not create.
llvm::MapVector<Value, Accesses> accessesToWrittenArrays(Operation* scope) {
  llvm::MapVector<Value, Accesses> all;
  scope->walk([&](Operation* op) {
    if (isa<ir::LoadOp, ir::StoreOp>(op) && !ir::isDefinedIn(op->getOperand(0), scope))
      all[op->getOperand(0)].push_back(op);
  });
  all.remove_if([](const auto& entry) { return llvm::none_of(entry.second, ir::isWrite); });
  return all;
}

/// Splits accesses by element, if each has the same one in every task. Elements that are only read are left out.
std::vector<Accesses> cellsOf(const Accesses& accesses, ir::TasksOp tasks) {
  std::vector<Accesses> cells;
  for (Operation* access : accesses) {
    const Value index = access->getOperand(1);
    if (!isFormulaOf(index, tasks, [](Value) { return false; })) return {};
    auto cell = llvm::find_if(cells, [&](const Accesses& c) { return !areDistinct(c.front()->getOperand(1), index); });
    if (cell == cells.end())
      cells.push_back({access});
    else if (areSame(cell->front()->getOperand(1), index))
      cell->push_back(access);
    else
      return {};
  }
  std::erase_if(cells, [](const Accesses& cell) { return llvm::none_of(cell, ir::isWrite); });
  return cells;
}

Obstacle dependenceAt(Operation* access) {
  return {ir::sourceLine(access->getLoc()), "this access may depend on another iteration"};
}

/// For carries that are neither reductions nor scans.
Obstacle obstacleAmong(llvm::ArrayRef<Carry> carries) {
  for (const Carry& carry : carries)
    if (Operation* rounding = carry.out.getDefiningOp<arith::TruncFOp>())
      return {ir::sourceLine(rounding->getLoc()), kMixedPrecision};
  return dependenceAt(carries.front().load);
}

/// Whether an atomic operation decides where or whether this stores. The order of the iterations is then left open.
bool isPlacedByAtomic(Operation* access) {
  if (!isa<ir::StoreOp>(access)) return false;
  auto tasks = access->getParentOfType<ir::TasksOp>();
  llvm::SetVector<Value> causes;
  causes.insert(access->getOperand(1));
  for (Operation* around = access->getParentOp(); around != tasks; around = around->getParentOp())
    causes.insert(ir::controlOf(around));
  for (std::size_t next = 0; next < causes.size(); ++next) {
    if (!ir::isDefinedIn(causes[next], tasks)) continue;
    if (causes[next].getDefiningOp<ir::AtomicOp>()) return true;
    causes.insert_range(ir::sourcesOf(causes[next]));
  }
  return false;
}

/// Analyses a further copy of one loop.
class NestBuilder {
 public:
  /// `copied` leads from the analysed function to its copy.
  NestBuilder(const TaskAnalysis& analysis, const mlir::IRMapping& copied, const frontend::Signature& signature,
              Prover& prover)
      : analysis_(analysis), copied_(copied), signature_(signature), prover_(prover) {
    Operation* tasks = copied.lookup(ir::TasksOp(analysis.tasks).getOperation());
    nest_.tasks = cast<ir::TasksOp>(mlir::OpBuilder(tasks).clone(*tasks, own_));
  }

  std::optional<Obstacle> run(bool withCarries) {
    if (Operation* tie = ir::isSingleTask(nest_.tasks) ? nullptr : resolveDependences(withCarries))
      return dependenceAt(tie);
    keepOwnElementsInRegisters();
    nest_.levels = {nest_.tasks};
    for (Carry& carry : nest_.carries) {
      if (!carry.store) continue;
      carry.in = carry.load;
      carry.out = carry.store.getValue();
    }
    const std::vector<Carry> outermost = nest_.carries;
    if (!ir::isSingleTask(nest_.tasks)) collapse();
    if (!classify(nest_.carries, nest_.tasks, nest_.scanSlice)) {
      nest_.levels.resize(1);
      nest_.carries = outermost;
      if (!classify(nest_.carries, nest_.tasks, nest_.scanSlice)) return obstacleAmong(nest_.carries);
    }
    if (nest_.carries.size() > kMaxCarries)
      return Obstacle{
          ir::sourceLine(nest_.tasks.getLoc()),
          fmt::format("this loop has {} reductions or scans, and the limit is {}", nest_.carries.size(), kMaxCarries)};
    for (Carry& carry : nest_.carries)
      if (carry.mayOverflowInATask())
        return Obstacle{ir::sourceLine(carry.load.getLoc()),
                        "this product takes several factors in an iteration, which could overflow by themselves"};
    listBody();
    if (nest_.scanSlice.empty() && !ir::containsAny<ir::AtomicOp>(nest_.tasks)) findSharedLoops(nest_.body, 1);
    nest_.tasks.walk([&](Operation* op) {
      if (ir::isAccess(op)) nest_.accesses.push_back(op);
    });
    return std::nullopt;
  }

  Nest take() && { return std::move(nest_); }

 private:
  Operation* copyOf(Operation* op) const { return own_.lookup(copied_.lookup(op)); }

  /// Explains each dependence by a carry or by atomic updates.
  Operation* resolveDependences(bool withCarries) {
    std::vector<Accesses> cells;
    for (const auto& [array, accesses] : accessesToWrittenArrays(nest_.tasks)) {
      const int id = ir::arrayId(array);
      const auto ties = llvm::to_vector(llvm::make_filter_range(
          analysis_.dependences, [&](const Dependence& d) { return analysis_.accesses[d.earlier].array == id; }));
      if (ties.empty() || llvm::all_of(accesses, isPlacedByAtomic)) continue;
      if (const auto found = cellsOf(accesses, nest_.tasks); withCarries && !found.empty()) {
        llvm::append_range(cells, found);
        continue;
      }
      for (const Dependence& tie : ties) {
        const Access& earlier = analysis_.accesses[tie.earlier];
        const Access& later = analysis_.accesses[tie.later];
        if (earlier.atomic && later.atomic) {
          for (Update update : {*earlier.update, *later.update}) {
            nest_.atomicUpdates[copyOf(update.load)] = update.combiner;
            nest_.atomicUpdates[copyOf(update.store)] = update.combiner;
          }
        } else if (!withCarries || ties.size() > 1 || !addRecurrence(copyOf(earlier.op), copyOf(later.op))) {
          return copyOf(later.op);
        }
      }
    }
    for (const Accesses& cell : cells) nest_.carries.push_back(keepInRegister(*nest_.tasks.getBody(), cell));
    for (Carry& carry : nest_.carries)
      if (!carry.store) carry.out = recurrenceStores_[carry.load].getValue();
    return nullptr;
  }

  bool addRecurrence(Operation* earlier, Operation* later) {
    ir::TasksOp tasks = nest_.tasks;
    auto store = dyn_cast<ir::StoreOp>(earlier);
    auto load = dyn_cast<ir::LoadOp>(later);
    if (!store || !load || store->getParentOp() != tasks || load->getParentOp() != tasks ||
        !isFormulaOf(load.getIndex(), tasks, [&](Value v) { return v == tasks.getTask(); }) ||
        !prover_.readsPrevious(load, store, tasks))
      return false;
    nest_.carries.push_back({.load = load, .in = load});
    recurrenceStores_[load] = store;
    return true;
  }

  /// After `y[i] = 0`, an inner loop with `y[i] += term` is a reduction like any other.
  void keepOwnElementsInRegisters() {
    if (!recurrenceStores_.empty() || ir::containsAny<ir::AtomicOp>(nest_.tasks)) return;
    for (const auto& [array, accesses] : accessesToWrittenArrays(nest_.tasks)) {
      Operation* first = accesses.front();
      Operation* scope = first->getParentOp();
      const auto isIteration = [&](Value value) { return value == ir::iterationOf(scope); };
      const auto isSameElement = [&](Operation* other) {
        return scope->isAncestor(other) && !nest_.atomicUpdates.contains(other) &&
               areSame(first->getOperand(1), other->getOperand(1));
      };
      if (ir::isWrite(first) && isa<ir::TasksOp, scf::ForOp>(scope) && llvm::all_of(accesses, isSameElement) &&
          llvm::any_of(accesses, [&](Operation* op) { return op->getParentOp() != scope; }) &&
          isFormulaOf(first->getOperand(1), scope, isIteration)) {
        ir::LoadOp load = keepInRegister(bodyOf(scope), accesses).load;
        if (load->use_empty()) load.erase();
      }
    }
  }

  bool isIndependent(scf::ForOp loop) {
    for (const auto& [array, accesses] : accessesToWrittenArrays(loop)) {
      if (ir::isLocal(array)) return false;
      for (Operation* a : accesses)
        for (Operation* b : accesses)
          if ((ir::isWrite(a) || ir::isWrite(b)) &&
              !(nest_.atomicUpdates.contains(a) && nest_.atomicUpdates.contains(b)) && prover_.mayMeet(a, b, loop))
            return false;
    }
    return true;
  }

  /// The one loop of a body that otherwise only computes.
  scf::ForOp soleLoopIn(Operation* level) const {
    scf::ForOp sole;
    for (Operation& op : bodyOf(level).without_terminator()) {
      if (belongsToCarry(nest_, &op)) continue;
      if (sole || (!isa<scf::ForOp>(op) && (op.getNumRegions() || !mlir::isMemoryEffectFree(&op)))) return {};
      sole = dyn_cast<scf::ForOp>(op);
    }
    return sole;
  }

  /// Moves the carries into the loop, if they do nothing else around it and it carries nothing else.
  bool passCarriesInto(scf::ForOp loop) {
    std::vector<Carry> inner = nest_.carries;
    if (inner.size() != loop.getNumResults()) return false;
    for (Carry& carry : inner) {
      if (!carry.store || carry.out.getDefiningOp() != loop || !carry.in.hasOneUse() || !carry.out.hasOneUse())
        return false;
      const unsigned position = cast<mlir::OpResult>(carry.out).getResultNumber();
      if (loop.getInitArgs()[position] != carry.in) return false;
      carry.in = loop.getRegionIterArg(position);
      carry.out = loop.getYieldedValues()[position];
    }
    nest_.carries = std::move(inner);
    return true;
  }

  void collapse() {
    const Structure structure(nest_.tasks->getParentOfType<mlir::func::FuncOp>(), signature_);
    while (nest_.levels.size() < kMaxLevels) {
      scf::ForOp loop = soleLoopIn(nest_.levels.back());
      if (!loop || !structure.contains(loop.getUpperBound()) ||
          !isFormulaOf(loop.getUpperBound(), nest_.tasks, [](Value) { return false; }) || !isIndependent(loop) ||
          !passCarriesInto(loop))
        return;
      nest_.levels.push_back(loop);
    }
  }

  void listBody() {
    for (Operation* level : nest_.levels)
      for (Operation& op : bodyOf(level).without_terminator())
        if (!belongsToCarry(nest_, &op) && !llvm::is_contained(nest_.levels, &op)) nest_.body.push_back(&op);
  }

  void findSharedLoops(llvm::ArrayRef<Operation*> ops, int depth) {
    for (Operation* op : ops) {
      auto loop = dyn_cast<scf::ForOp>(op);
      std::vector<Carry> reductions;
      for (const unsigned carried : llvm::seq(loop ? loop.getNumResults() : 0))
        if (const auto combiner = reductionOf(loop, carried))
          reductions.push_back(
              {.in = loop.getRegionIterArg(carried), .out = loop.getYieldedValues()[carried], .combiner = *combiner});
      if (loop && reductions.size() == loop.getNumResults() && reductions.size() <= kMaxCarries &&
          std::ranges::none_of(reductions, &Carry::mayOverflowInATask) &&
          mlir::getConstantIntValue(loop.getUpperBound()).value_or(kFewestSharedTrips) >= kFewestSharedTrips &&
          isIndependent(loop)) {
        nest_.sharedLoops[op] = reductions;
        if (depth < 2) findSharedLoops(llvm::to_vector(llvm::make_pointer_range(*loop.getBody())), depth + 1);
      } else if (isa<ir::AllocOp>(op) || (op->getNumResults() && writesSharedArray(op))) {
        // One thread must run this alone, and the others would lack what it makes.
        return;
      }
    }
  }

  const TaskAnalysis& analysis_;
  const mlir::IRMapping& copied_;
  const frontend::Signature& signature_;
  Prover& prover_;
  mlir::IRMapping own_;
  llvm::DenseMap<Operation*, ir::StoreOp> recurrenceStores_;
  Nest nest_;
};

bool isShort(const Nest& nest) {
  return ir::isSingleTask(nest.tasks) && !ir::containsAny<scf::ForOp, scf::WhileOp>(nest.tasks);
}

/// Such statements can wait until the carries are first needed.
bool onlyStartsCarries(const Nest& statements, const Nest& loop) {
  const auto onlyStarts = [&](Operation* start) {
    const Value array = start->getOperand(0);
    const auto isHarmless = [&](Operation* access) {
      return access->getOperand(0) != array || belongsToCarry(loop, access);
    };
    return isa<ir::StoreOp>(start) && llvm::all_of(loop.accesses, isHarmless) &&
           llvm::any_of(loop.carries, [&](Carry carry) { return carry.store && carry.store.getArray() == array; });
  };
  return isShort(statements) && llvm::all_of(statements.accesses, onlyStarts);
}

void linkNeighbours(std::vector<Nest>& nests) {
  for (std::size_t k = 0; k < nests.size(); ++k) {
    if (nests[k].carries.empty()) continue;
    if (k > 0 && (k < 2 || !nests[k - 2].next) && onlyStartsCarries(nests[k - 1], nests[k]))
      nests[k].previous = &nests[k - 1];
    if (k + 1 < nests.size() && nests[k].scanSlice.empty() && isShort(nests[k + 1])) nests[k].next = &nests[k + 1];
  }
}

}  // namespace

bool writesSharedArray(Operation* op) {
  return ir::contains(op, [](Operation* inner) { return ir::isWrite(inner) && !ir::isLocal(inner->getOperand(0)); });
}

llvm::ArrayRef<Operation*> headOf(const Nest& nest, llvm::ArrayRef<Operation*> ops) {
  while (!ops.empty() && !nest.sharedLoops.contains(ops.back())) ops = ops.drop_back();
  return ops;
}

Nests::Nests(const frontend::Program& program, std::span<const std::vector<TaskAnalysis>> loops,
             std::span<const Fact> facts, unsigned proofEffort) {
  mlir::IRMapping copied;
  function_ = cast<mlir::func::FuncOp>(program.function()->clone(copied));
  Prover prover(*function_, facts, proofEffort);
  for (const std::vector<TaskAnalysis>& phase : loops) {
    std::vector<Nest>& nests = nests_.emplace_back();
    for (const TaskAnalysis& analysis : phase) {
      std::optional<NestBuilder> builder(std::in_place, analysis, copied, program.signature(), prover);
      obstacle_ = builder->run(true);
      // An update that is no reduction, as in a while loop, may still be atomic.
      if (obstacle_ && !analysis.isOrdered() &&
          !builder.emplace(analysis, copied, program.signature(), prover).run(false))
        obstacle_.reset();
      if (obstacle_) return;
      nests.push_back(std::move(*builder).take());
    }
    linkNeighbours(nests);
  }
}

}  // namespace lcd::analysis
