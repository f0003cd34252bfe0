#include "analysis/carries.h"

#include "frontend/arithmetic.h"
#include "frontend/passes.h"

namespace lcd::analysis {
namespace {

Value recompute(frontend::Builder& b, Value value, Operation* scope) {
  mlir::IRMapping copies;
  for (Operation* op : stepsOf(value, scope)) b.clone(*op, copies);
  return copies.lookupOrDefault(value);
}

/// Whether this is where the task hands the carry on.
bool handsOn(const Carry& carry, mlir::OpOperand& use) {
  const auto argument = dyn_cast<mlir::BlockArgument>(carry.in);
  if (!argument) return use.getOwner() == carry.store;
  return use.getOwner() == argument.getOwner()->getTerminator() &&
         use.getOperandNumber() + 1 == argument.getArgNumber();
}

/// `condition ? chosen : carry.in`, as a select or a branch without effects.
struct Choice {
  Value condition;
  Value chosen;
};

std::optional<Choice> choiceOf(const Carry& carry) {
  Operation* op = carry.out.getDefiningOp();
  if (!llvm::isa_and_nonnull<arith::SelectOp, scf::IfOp>(op) || op->getBlock() != Value(carry.in).getParentBlock() ||
      !carry.out.hasOneUse() ||
      ir::contains(op, [](Operation* inner) { return ir::isWrite(inner) || isa<ir::RequireOp>(inner); }))
    return std::nullopt;
  const SmallVector<Value> arms =
      isa<scf::IfOp>(op) ? ir::incomingValues(carry.out) : SmallVector<Value>(op->getOperands().drop_front());
  return arms[1] == carry.in ? std::optional(Choice{op->getOperand(0), arms[0]}) : std::nullopt;
}

bool markBest(Carry& carry, const Choice& choice) {
  Operation* compare = choice.condition.getDefiningOp();
  if (!llvm::isa_and_nonnull<arith::CmpFOp, arith::CmpIOp>(compare) || !carry.in.hasNUses(2)) return false;
  const bool keyIsLeft = compare->getOperand(1) == carry.in;
  if (compare->getOperand(keyIsLeft) != carry.in || !areSame(compare->getOperand(!keyIsLeft), choice.chosen))
    return false;
  auto reals = dyn_cast<arith::CmpFOp>(compare);
  const llvm::StringRef predicate =
      reals ? stringifyEnum(reals.getPredicate()) : stringifyEnum(cast<arith::CmpIOp>(compare).getPredicate());
  if (!llvm::is_contained<llvm::StringRef>({"olt", "ole", "ogt", "oge", "slt", "sle", "sgt", "sge"}, predicate))
    return false;
  carry.kind = Carry::Kind::Best;
  carry.combiner = (predicate[1] == 'l') == keyIsLeft ? Combiner::Min : Combiner::Max;
  carry.lastOfEqualsWins = predicate[2] == 'e';
  carry.taken = choice.condition;
  return true;
}

/// Marks each best value with its companions, where its comparison decides nothing else.
bool markExtrema(llvm::MutableArrayRef<Carry> carries) {
  for (Carry& best : carries) {
    const auto choice = choiceOf(best);
    if (!choice || !markBest(best, *choice)) continue;
    llvm::DenseSet<Value> chosen{best.out};
    for (Carry& other : carries) {
      const auto follows = choiceOf(other);
      if (other.taken || !follows || follows->condition != best.taken || !other.in.hasOneUse()) continue;
      other.kind = Carry::Kind::Companion;
      other.taken = best.taken;
      chosen.insert(other.out);
    }
    for (Operation* user : best.taken.getUsers())
      if (!user->getNumResults() || !llvm::all_of(user->getResults(), [&](Value v) { return chosen.contains(v); }))
        return false;
  }
  return true;
}

/// A scan computes its terms before any of the task's stores.
bool mayRunEarly(Operation* op, ir::TasksOp tasks) {
  if (isa<ir::AtomicOp, ir::AllocOp, scf::WhileOp>(op)) return false;
  if (!isa<ir::LoadOp>(op)) return true;
  return llvm::all_of(op->getOperand(0).getUsers(), [&](Operation* user) {
    Operation* statement = ir::isWrite(user) ? tasks.getBody()->findAncestorOpInBlock(*user) : nullptr;
    return !statement || (op->getParentOp() == tasks && op->isBeforeInBlock(statement));
  });
}

bool markScan(Carry& carry, llvm::ArrayRef<Carry> all, ir::TasksOp tasks, llvm::DenseSet<Value>& scanSlice) {
  llvm::SetVector<Value> slice;
  slice.insert(carry.out);
  for (std::size_t next = 0; next < slice.size(); ++next) {
    const Value value = slice[next];
    if (value == carry.in || value == tasks.getTask() || !ir::isDefinedIn(value, tasks)) continue;
    if (llvm::any_of(all, [&](const Carry& other) { return other.in == value; })) return false;
    if (value.getDefiningOp() && !mayRunEarly(value.getDefiningOp(), tasks)) return false;
    slice.insert_range(ir::sourcesOf(value));
    // A loop's argument and its result are one variable.
    const auto argument = dyn_cast<mlir::BlockArgument>(value);
    if (auto loop = argument ? dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp()) : scf::ForOp())
      if (argument != loop.getInductionVar()) slice.insert(loop.getTiedLoopResult(argument));
  }
  const auto combiner = accumulation(carry.in, carry.out, [&](mlir::OpOperand& use) {
    Operation* op = use.getOwner();
    if (op->hasTrait<mlir::OpTrait::IsTerminator>()) op = op->getParentOp();
    return llvm::none_of(op->getResults(), [&](Value result) { return slice.contains(result); });
  });
  if (!combiner) return false;
  carry.kind = Carry::Kind::Scan;
  carry.combiner = *combiner;
  scanSlice.insert_range(slice);
  return true;
}

/// Whether the statements from the one with `x` to the one with `y`, in the innermost block of both, write `array`.
bool writesBetween(Operation* x, Operation* y, Value array) {
  while (!x->getBlock()->findAncestorOpInBlock(*y)) x = x->getParentOp();
  y = x->getBlock()->findAncestorOpInBlock(*y);
  if (y->isBeforeInBlock(x)) std::swap(x, y);
  return llvm::any_of(array.getUsers(), [&](Operation* user) {
    Operation* statement = ir::isWrite(user) ? x->getBlock()->findAncestorOpInBlock(*user) : nullptr;
    return statement && !statement->isBeforeInBlock(x) && !y->isBeforeInBlock(statement);
  });
}

}  // namespace

SmallVector<Operation*> stepsOf(Value formula, Operation* scope) {
  llvm::SetVector<Operation*> steps;
  const auto isStep = [&](Value value) { return value.getDefiningOp() && ir::isDefinedIn(value, scope); };
  ir::collectSteps(formula, isStep, steps);
  return llvm::to_vector(steps);
}

bool areSame(Value a, Value b) {
  llvm::SetVector<std::pair<Value, Value>> pairs;
  pairs.insert({a, b});
  for (std::size_t next = 0; next < pairs.size(); ++next) {
    const auto [left, right] = pairs[next];
    if (left == right) continue;
    Operation* x = left.getDefiningOp();
    Operation* y = right.getDefiningOp();
    if (!x || !y || x->getNumRegions() || isa<ir::AtomicOp>(x) || x->getName() != y->getName() ||
        left.getType() != right.getType() || x->getAttrDictionary() != y->getAttrDictionary() ||
        x->getNumOperands() != y->getNumOperands())
      return false;
    if (isa<ir::LoadOp>(x) && writesBetween(x, y, x->getOperand(0))) return false;
    for (auto [ofX, ofY] : llvm::zip(x->getOperands(), y->getOperands())) pairs.insert({ofX, ofY});
  }
  return true;
}

bool areDistinct(Value a, Value b) {
  auto x = a.getDefiningOp<ir::ElementOp>();
  auto y = b.getDefiningOp<ir::ElementOp>();
  if (!x || !y) return ir::isConstant(a) && ir::isConstant(b) && !areSame(a, b);
  return llvm::any_of(llvm::zip(x.getSubscripts(), y.getSubscripts()),
                      [](auto pair) { return std::apply(areDistinct, pair); });
}

Carry keepInRegister(Block& block, llvm::ArrayRef<Operation*> accesses) {
  const Value array = accesses.front()->getOperand(0);
  auto b = frontend::Builder::atBlockBegin(accesses.front()->getLoc(), &block);
  const Value index = recompute(b, accesses.front()->getOperand(1), block.getParentOp());
  auto load = ir::LoadOp::create(b, array, index, false);
  const Value variable = ir::VarOp::create(b, ir::VariableType::get(b.getContext(), load.getType()), load);
  for (Operation* access : accesses) {
    b.setInsertionPoint(access);
    if (isa<ir::LoadOp>(access))
      access->replaceAllUsesWith(ir::GetOp::create(b, variable));
    else
      ir::SetOp::create(b, variable, access->getOperand(2));
    access->erase();
  }
  b.setInsertionPoint(&block, block.without_terminator().end());
  auto store = ir::StoreOp::create(b, array, index, ir::GetOp::create(b, variable));
  frontend::promoteVariables(block);
  return {load, store};
}

bool classify(llvm::MutableArrayRef<Carry> carries, ir::TasksOp tasks, llvm::DenseSet<Value>& scanSlice) {
  if (!markExtrema(carries)) return false;
  bool scans = false;
  for (Carry& carry : carries) {
    if (carry.taken) continue;
    const auto combiner = accumulation(carry.in, carry.out, [&](mlir::OpOperand& use) { return handsOn(carry, use); });
    scans |= !combiner || !carry.store;
    if (combiner) carry.combiner = *combiner;
  }
  // Beside a scan, a reduction is a scan too.
  return !scans || llvm::all_of(carries, [&](Carry& carry) {
    return !carry.taken && !isa<mlir::BlockArgument>(carry.in) && markScan(carry, carries, tasks, scanSlice);
  });
}

}  // namespace lcd::analysis
