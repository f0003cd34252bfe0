// Decides what runs on the host and what runs as tasks.

#include <mlir/Transforms/RegionUtils.h>

#include "frontend/arithmetic.h"
#include "frontend/passes.h"

namespace lcd::frontend {
namespace {

class TaskMapper {
 public:
  TaskMapper(mlir::func::FuncOp function, const std::string& blockMap, Signature& signature)
      : function_(function), blockMap_(blockMap), signature_(signature) {}

  void run() {
    std::size_t known = 0;
    do {
      known = onDevice_.size() + live_.size();
      classify(function_.front());
    } while (onDevice_.size() + live_.size() != known);
    mapBlock(function_.front());
    SmallVector<ir::VarOp> variables;
    function_.walk([&](ir::VarOp variable) { variables.push_back(variable); });
    for (const ir::VarOp variable : variables)
      if (isSharedByTasks(variable)) moveToArray(variable);
  }

 private:
  bool isNamed(Operation* op) const { return !blockMap_.empty() && ir::nameOf(op) == blockMap_; }

  static bool contains(Operation* op, llvm::function_ref<bool(Operation*)> matches) {
    return ir::contains(op, [&](Operation* inner) { return inner != op && matches(inner); });
  }
  bool enclosesNamedLoop(Operation* op) const {
    return !isNamed(op) && contains(op, [&](Operation* inner) { return isNamed(inner); });
  }

  bool onHost(Value value) const { return !onDevice_.contains(value.getDefiningOp()); }

  /// Whether it may differ from run to run, and so cannot decide what is launched.
  bool isLive(Value value) const {
    const auto parameter = dyn_cast<mlir::BlockArgument>(value);
    if (!parameter) return live_.contains(value.getDefiningOp());
    if (parameter.getOwner()->getParentOp() != function_) return live_.contains(parameter.getOwner()->getParentOp());
    return signature_.entities[parameter.getArgNumber()].kind == Entity::Kind::Scalar &&
           signature_.entities[parameter.getArgNumber()].role != Role::Pattern;
  }

  void spreadLiveness(Operation* op) {
    const bool live = op->getNumRegions()
                          ? isLive(ir::controlOf(op))
                          : llvm::any_of(op->getOperands(), [&](Value operand) { return isLive(operand); });
    if (!live) return;
    live_.insert(op);
    op->walk([&](ir::SetOp set) { live_.insert(set.getVariable().getDefiningOp()); });
  }

  bool hostCanRun(Operation* op) const {
    if (op->getNumRegions()) {
      if (isNamed(op) || !onHost(ir::controlOf(op))) return false;
      if (!contains(op, [&](Operation* inner) { return onDevice_.contains(inner); })) return true;
      return enclosesNamedLoop(op) || (isa<scf::IfOp>(op) && !isLive(ir::controlOf(op)) &&
                                       contains(op, [](Operation* inner) { return isa<scf::ForOp>(inner); }));
    }
    if (ir::isWrite(op) || isa<ir::RequireOp>(op)) return false;
    if (isa<ir::LoadOp>(op) && signature_.entities[ir::arrayId(op->getOperand(0))].role != Role::Pattern) return false;
    return llvm::all_of(op->getOperands(), [&](Value operand) { return onHost(operand); });
  }

  /// One step towards the fixed point: what the host cannot run spreads through variables.
  void classify(Block& block) {
    for (Operation& op : block.without_terminator()) {
      if (!onDevice_.contains(&op)) {
        for (mlir::Region& region : op.getRegions())
          for (Block& body : region) classify(body);
        spreadLiveness(&op);
        if (hostCanRun(&op)) continue;
      }
      onDevice_.insert(&op);
      op.walk([&](ir::SetOp set) { onDevice_.insert(set.getVariable().getDefiningOp()); });
    }
  }

  static ir::TasksOp createTasks(Operation* before, Value count) {
    Builder b(before->getLoc(), before);
    auto tasks = ir::TasksOp::create(b, count ? count : integerConstant(b, b.getI64Type(), 1));
    tasks.getRegion().emplaceBlock().addArgument(b.getI64Type(), b.getLoc());
    return tasks;
  }

  static void moveInto(ir::TasksOp tasks, llvm::ArrayRef<Operation*> ops) {
    for (Operation* op : ops) op->moveBefore(tasks.getBody(), tasks.getBody()->end());
  }

  void mapBlock(Block& block) {
    // Statements between the mapped loops run as single tasks.
    SmallVector<Operation*> serial;
    const auto closeSerialTask = [&](Operation* before) {
      if (serial.empty()) return;
      ir::TasksOp tasks = createTasks(before, {});
      tasks->setLoc(serial.back()->getLoc());
      moveInto(tasks, std::exchange(serial, {}));
    };
    for (Operation& op : llvm::make_early_inc_range(block.without_terminator())) {
      auto loop = dyn_cast<scf::ForOp>(op);
      if (!onDevice_.contains(&op)) {
        if (op.getNumRegions() || isa<ir::SetOp>(op)) closeSerialTask(&op);
        for (mlir::Region& region : op.getRegions())
          for (Block& body : region) mapBlock(body);
      } else if (loop && onHost(loop.getUpperBound()) && !enclosesNamedLoop(loop) &&
                 (isNamed(loop) || !isLive(loop.getUpperBound()))) {
        closeSerialTask(loop);
        ir::TasksOp tasks = createTasks(loop, loop.getUpperBound());
        loop.getInductionVar().replaceAllUsesWith(tasks.getTask());
        moveInto(tasks, llvm::to_vector(llvm::make_pointer_range(loop.getBody()->without_terminator())));
        onDevice_.erase(loop);
        loop.erase();
      } else {
        checkSerial(&op);
        serial.push_back(&op);
      }
    }
    closeSerialTask(block.getTerminator());
  }

  void checkSerial(Operation* op) const {
    if (isa<ir::AllocOp>(op)) ir::refuse(op->getLoc(), "the size of this array must follow from the pattern arguments");
    if (isNamed(op) && isa<scf::WhileOp>(op))
      ir::refuse(op->getLoc(), fmt::format("the mapped loop \"{}\" cannot contain a breakLoop", blockMap_));
    if (isNamed(op) || enclosesNamedLoop(op))
      ir::refuse(op->getLoc(), fmt::format("the host runs the loops and branches around \"{}\" and counts its tasks, "
                                           "so this bound or condition must follow from the pattern arguments",
                                           blockMap_));
  }

  static bool isSharedByTasks(ir::VarOp variable) {
    const auto home = variable->getParentOfType<ir::TasksOp>();
    return home && llvm::any_of(variable->getUsers(), [&](Operation* user) { return !home->isAncestor(user); });
  }

  void moveToArray(ir::VarOp variable) {
    const Type type = variable.getValue().getType();
    Builder b = Builder::atBlockBegin(variable.getLoc(), &function_.front());
    const Value zero = integerConstant(b, b.getI64Type(), 0);
    const Value array = ir::AllocOp::create(b, ir::ArrayType::get(b.getContext(), type),
                                            integerConstant(b, b.getI64Type(), 1), signature_.entities.size());
    signature_.entities.push_back({Entity::Kind::Scratch, scalarType(type), Role::Out, "a variable"});
    SmallVector<Operation*> accesses(variable->getUsers());
    accesses.push_back(variable);
    for (Operation* access : accesses) {
      b.setInsertionPoint(access);
      b.setLoc(access->getLoc());
      if (auto get = dyn_cast<ir::GetOp>(access))
        get.replaceAllUsesWith(ir::LoadOp::create(b, array, zero, false).getValue());
      else
        ir::StoreOp::create(b, array, zero, access->getOperands().back());
      access->erase();
    }
  }

  mlir::func::FuncOp function_;
  const std::string& blockMap_;
  Signature& signature_;
  llvm::DenseSet<Operation*> onDevice_;
  llvm::DenseSet<Operation*> live_;
};

void formPhase(llvm::ArrayRef<Operation*> run) {
  Builder b(run.front()->getLoc(), run.back());
  auto phase = ir::PhaseOp::create(b, mlir::ValueRange());
  Block& body = phase.getRegion().emplaceBlock();
  for (Operation* tasks : run) tasks->moveBefore(&body, body.end());
  llvm::SetVector<Value> captured;
  mlir::getUsedValuesDefinedAbove(phase.getRegion(), captured);
  for (const Value value : captured) {
    if (isa<ir::ArrayType>(value.getType()) || ir::isConstant(value)) continue;
    phase.getScalarsMutable().append(value);
    mlir::replaceAllUsesInRegionWith(value, body.addArgument(value.getType(), value.getLoc()), phase.getRegion());
  }
}

void formPhasesIn(Block& block) {
  SmallVector<Operation*> run;
  for (Operation& op : llvm::make_early_inc_range(block)) {
    if (isa<ir::TasksOp>(op)) {
      run.push_back(&op);
      continue;
    }
    for (mlir::Region& region : op.getRegions())
      for (Block& body : region) formPhasesIn(body);
    const bool launches = ir::containsAny<ir::PhaseOp>(&op);
    if (!run.empty() && (launches || &op == block.getTerminator())) formPhase(std::exchange(run, {}));
  }
}

}  // namespace

void mapTasks(mlir::func::FuncOp function, const std::string& blockMap, Signature& signature) {
  TaskMapper(function, blockMap, signature).run();
}

void formPhases(mlir::func::FuncOp function) { formPhasesIn(function.front()); }

}  // namespace lcd::frontend
