#include "analysis/dependences.h"

namespace lcd::analysis {
namespace {

/// Whether atomics on `type` exist for the combiner, and give the same bits in any order unless that is waived.
bool mayBeAtomic(Combiner combiner, Type type, bool deterministic) {
  if (combiner == Combiner::Product) return false;
  return combiner != Combiner::Sum || type.isInteger() || !deterministic;
}

bool commute(const Access& a, const Access& b) {
  return a.update && b.update && a.update->combiner == b.update->combiner;
}

bool mayConflict(const Access& a, const Access& b) { return a.array == b.array && (a.writes() || b.writes()); }

class TaskAnalyser {
 public:
  TaskAnalyser(ir::TasksOp tasks, const Structure& structure, Prover& prover, const Options& options)
      : tasks_(tasks), structure_(structure), prover_(prover), options_(options), result_{tasks} {}

  TaskAnalysis run() {
    collectAccesses();
    findDependences();
    findOwnedArrays();
    findRestorableArrays();
    tasks_.walk<mlir::WalkOrder::PreOrder>([&](Operation* op) {
      return op != tasks_ && mapToLanes(op) ? mlir::WalkResult::skip() : mlir::WalkResult::advance();
    });
    findSteppedLoop();
    return std::move(result_);
  }

 private:
  void collectAccesses() {
    llvm::DenseMap<Operation*, Update> updates;
    tasks_.walk([&](ir::StoreOp store) {
      if (ir::isLocal(store.getArray())) return;
      written_.insert(store.getArray());
      if (const auto update = updateOf(store)) {
        updates[update->load] = *update;
        updates[store] = *update;
      }
    });
    tasks_.walk([&](Operation* op) {
      if (!isa<ir::LoadOp, ir::StoreOp>(op) || !written_.contains(op->getOperand(0))) return;
      Access access{op, ir::arrayId(op->getOperand(0))};
      if (updates.contains(op)) access.update = updates[op];
      if (!access.update || access.writes()) result_.accesses.push_back(access);
    });
  }

  void findDependences() {
    auto& accesses = result_.accesses;
    llvm::DenseSet<int> reducedArrays;
    for (auto [i, a] : llvm::enumerate(accesses)) {
      for (auto [j, b] : llvm::enumerate(accesses)) {
        if (!mayConflict(a, b) || !prover_.mayMeet(a.op, b.op, tasks_)) continue;
        using enum Dependence::Kind;
        const auto kind = commute(a, b) ? Reduction : !a.writes() ? Anti : b.writes() && !b.update ? Output : Flow;
        result_.dependences.push_back({kind, i, j});
        if (kind == Reduction) reducedArrays.insert(a.array);
      }
    }
    for (Access& access : accesses) {
      const auto agrees = [&](const Access& other) {
        return other.array != access.array || !other.update || commute(access, other);
      };
      access.atomic = access.update && reducedArrays.contains(access.array) && llvm::all_of(accesses, agrees) &&
                      mayBeAtomic(access.update->combiner, access.update->load.getType(), options_.deterministic);
    }
    for (const Dependence& dependence : result_.dependences) {
      Access& earlier = accesses[dependence.earlier];
      Access& later = accesses[dependence.later];
      if (earlier.atomic && later.atomic) continue;
      earlier.inspected = later.inspected = earlier.precedesWrites = true;
    }
    for (const Access& access : accesses)
      if (access.inspected && !structure_.contains(access.op->getOperand(1))) result_.opaque.insert(access.array);
  }

  void findOwnedArrays() {
    std::vector<OwnedArray> owned;
    for (const Access& access : result_.accesses) {
      if (!access.inspected || !access.writes()) continue;
      const auto writesToo = [&](const Access& other) { return other.array == access.array && other.writes(); };
      if (access.atomic || access.op->getParentOp() != tasks_ || llvm::count_if(result_.accesses, writesToo) > 1 ||
          !isFormulaOf(access.op->getOperand(1), tasks_, [&](Value v) { return v == tasks_.getTask(); }))
        return;
      const int stride = prover_.unitStride(access.op, tasks_);
      if (!stride) return;
      const auto isAhead = [&](const Access& other) {
        return other.array == access.array && !other.writes() && other.precedesWrites;
      };
      owned.push_back({access.array, cast<ir::StoreOp>(access.op), stride, llvm::any_of(result_.accesses, isAhead)});
    }
    result_.owned = std::move(owned);
  }

  void findSteppedLoop() {
    for (scf::ForOp loop : tasks_.getBody()->getOps<scf::ForOp>()) {
      const auto isInside = [&](const Access& access) { return access.inspected && loop->isAncestor(access.op); };
      const bool nests =
          llvm::any_of(*loop.getBody(), [](Operation& op) { return ir::containsAny<scf::ForOp, scf::WhileOp>(&op); });
      if (nests && structure_.contains(ir::controlOf(loop)) && !result_.laneLoopAt(loop) &&
          llvm::any_of(result_.accesses, isInside))
        result_.steppedLoop = loop;
    }
  }

  void findRestorableArrays() {
    for (const Value array : written_) {
      auto alloc = array.getDefiningOp<ir::AllocOp>();
      const int id = ir::arrayId(array);
      if (!alloc || !result_.owned.empty()) continue;
      SmallVector<ir::StoreOp> elsewhere;
      for (Operation* user : array.getUsers())
        if (auto store = dyn_cast<ir::StoreOp>(user); store && !tasks_->isAncestor(store)) elsewhere.push_back(store);
      // The one other store is then the loop that fills a new array, which has the array's location.
      if (elsewhere.size() != 1 || elsewhere[0].getLoc() != alloc.getLoc() ||
          !ir::isConstant(elsewhere[0].getValue()) || !isFill(elsewhere[0], alloc))
        continue;
      auto accesses = llvm::make_filter_range(result_.accesses, [&](Access& access) { return access.array == id; });
      if (llvm::none_of(accesses, [](Access& access) { return access.inspected; }) ||
          llvm::any_of(accesses, [&](Access& access) { return !structure_.contains(access.op->getOperand(1)); }))
        continue;
      for (Access& access : accesses) access.inspected = true;
      const bool readElsewhere = llvm::any_of(
          array.getUsers(), [&](Operation* user) { return isa<ir::LoadOp>(user) && !tasks_->isAncestor(user); });
      result_.restorable.push_back(
          {id, elsewhere[0].getValue(), readElsewhere ? nullptr : elsewhere[0]->getParentOp()});
    }
  }

  static bool isFill(ir::StoreOp store, ir::AllocOp alloc) {
    auto loop = dyn_cast<ir::TasksOp>(store->getParentOp());
    return loop && store.getIndex() == loop.getTask() && loop->getParentOp()->getBlock() == alloc->getBlock();
  }

  /// Loops that `thread_map` names must be safe to map. Without it, loops that only reduce are mapped, which is
  /// always safe.
  bool mapToLanes(Operation* op) {
    const bool named = !options_.thread_map.empty() && ir::nameOf(op) == options_.thread_map;
    if (!named && !options_.thread_map.empty()) return false;
    const auto reject = [&](Operation* at, const std::string& why) {
      if (named) ir::refuse(at->getLoc(), fmt::format("thread_map \"{}\" is unsafe: {}", options_.thread_map, why));
      return false;
    };
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop) return reject(op, "the loop contains a breakLoop");
    LaneLoop mapped{loop};
    for (const unsigned carried : llvm::seq(loop.getNumResults())) {
      const auto combiner = reductionOf(loop, carried);
      if (!combiner) return reject(loop, "the loop carries a variable that is not a sum, product, min or max");
      if (needsScaling(*combiner, loop.getResult(carried).getType())) {
        if (named) result_.productLoops.push_back(loop);
        return false;
      }
      mapped.reductions.push_back(*combiner);
    }
    SmallVector<ir::StoreOp> stores;
    loop.walk([&](ir::StoreOp store) {
      if (!ir::isDefinedIn(store.getArray(), loop)) stores.push_back(store);
    });
    if (!named && (!stores.empty() || mapped.reductions.empty())) return false;
    for (ir::StoreOp store : stores)
      if (ir::isLocal(store.getArray())) return reject(store, "the loop writes an array that is local to the task");

    auto inside =
        llvm::make_filter_range(result_.accesses, [&](Access& access) { return loop->isAncestor(access.op); });
    for (Access& a : inside) {
      for (Access& b : inside) {
        if (!mayConflict(a, b) || (a.atomic && b.atomic) || !prover_.mayMeet(a.op, b.op, loop)) continue;
        for (Access* access : {&a, &b}) {
          if (!structure_.contains(access->op->getOperand(1)) || !structure_.contains(loop.getUpperBound()))
            return reject(access->op, "values decide whether two of its iterations touch the same element");
          access->inspectedInLanes = true;
        }
      }
    }
    result_.laneLoops.push_back(mapped);
    return true;
  }

  ir::TasksOp tasks_;
  const Structure& structure_;
  Prover& prover_;
  const Options& options_;
  llvm::SetVector<Value> written_;
  TaskAnalysis result_;
};

}  // namespace

const Access* TaskAnalysis::accessAt(Operation* op) const {
  const auto found = llvm::find_if(accesses, [&](const Access& access) {
    return access.op == op || (access.update && ir::LoadOp(access.update->load) == op);
  });
  return found == accesses.end() ? nullptr : &*found;
}

const LaneLoop* TaskAnalysis::laneLoopAt(Operation* op) const {
  const auto found = llvm::find_if(laneLoops, [&](const LaneLoop& mapped) { return scf::ForOp(mapped.loop) == op; });
  return found == laneLoops.end() ? nullptr : &*found;
}

const LaneLoop* TaskAnalysis::laneLoopAround(Operation* op) const {
  for (; op; op = op->getParentOp())
    if (const LaneLoop* mapped = laneLoopAt(op)) return mapped;
  return nullptr;
}

const OwnedArray* TaskAnalysis::ownedArray(Value array) const {
  const auto found = llvm::find_if(owned, [&](const OwnedArray& one) { return one.array == ir::arrayId(array); });
  return found == owned.end() ? nullptr : &*found;
}

bool TaskAnalysis::awaits(Operation* op) const {
  const Access* access = isa<ir::LoadOp>(op) ? accessAt(op) : nullptr;
  return access && access->inspected && access->op == op && ownedArray(op->getOperand(0));
}

bool isFormulaOf(Value value, Operation* scope, llvm::function_ref<bool(Value)> isVariable) {
  llvm::SetVector<Value> parts;
  parts.insert(value);
  for (std::size_t next = 0; next < parts.size(); ++next) {
    if (!ir::isDefinedIn(parts[next], scope) || isVariable(parts[next])) continue;
    Operation* op = parts[next].getDefiningOp();
    if (!op || op->getNumRegions() || ir::isAccess(op) || isa<ir::AllocOp>(op)) return false;
    parts.insert_range(op->getOperands());
  }
  return true;
}

TaskAnalysis analyseTasks(ir::TasksOp tasks, const Structure& structure, Prover& prover, const Options& options) {
  return TaskAnalyser(tasks, structure, prover, options).run();
}

Operation* obstacleToAliasing(mlir::func::FuncOp function, int read, int written, Prover& prover) {
  for (ir::PhaseOp phase : frontend::phasesOf(function)) {
    SmallVector<Operation*> accesses;
    phase.walk([&](Operation* op) {
      if (ir::isAccess(op) && ir::arrayId(op->getOperand(0)) == (isa<ir::LoadOp>(op) ? read : written))
        accesses.push_back(op);
    });
    for (auto [i, load] : llvm::enumerate(accesses)) {
      for (auto [j, store] : llvm::enumerate(accesses))
        if (isa<ir::LoadOp>(load) && ir::isWrite(store) && prover.mayMeetInPhase(load, store, i < j)) return load;
    }
  }
  return nullptr;
}

}  // namespace lcd::analysis
