#include "analysis/formulas.h"

#include <mlir/IR/OperationSupport.h>

namespace lcd::analysis {
namespace {

using Builder = mlir::ImplicitLocOpBuilder;
using mlir::func::FuncOp;

/// The operations that compute some results, in order, and the values at which the search stopped.
struct Cone {
  llvm::SetVector<Operation*> ops;
  llvm::SetVector<Value> leaves;
};

Operation* loopAround(Operation* op) {
  do op = op->getParentOp();
  while (isa<scf::IfOp>(op));
  return op;
}

class Extractor {
 public:
  Extractor(ir::PhaseOp phase, const Structure& structure, const frontend::Program& program)
      : phase_(phase), structure_(structure), program_(program) {}

  Formulas run() {
    phase_.walk([&](Operation* op) {
      if (isArithmetic(op) && needsNode(op->getResult(0))) roots_.insert(op);
    });
    for (const Value scalar : phase_.getBody()->getArguments())
      if (!structure_.contains(scalar) && needsNode(scalar)) result_.scalars.push_back(instantiate(scalar, {}));
    phase_.walk([&](ir::RequireOp check) {
      Operation* root = hostOf(check);
      result_.instances[root ? root : check] = instantiate(root ? root->getResult(0) : Value(), check);
    });
    for (Operation* root : roots_)
      if (!result_.instances.contains(root)) result_.instances[root] = instantiate(root->getResult(0), {});
    addHelpers();
    return std::move(result_);
  }

 private:
  bool isArithmetic(Operation* op) const {
    return op->getNumResults() == 1 && !op->getNumRegions() && !isa<ir::LoadOp, ir::AllocOp>(op) &&
           !structure_.contains(op->getResult(0)) && !isStructureSelect(op, structure_);
  }

  /// What is stored, merged or used in an inner loop is computed once. The rest is part of its users' formulas.
  bool needsNode(Value value) const {
    Operation* op = value.getDefiningOp();
    return llvm::any_of(value.getUsers(), [&](Operation* user) {
      if (!isArithmetic(user) && !isa<ir::RequireOp>(user)) return true;
      return op && loopAround(user) != loopAround(op) && !coneOf({value}, op).leaves.empty();
    });
  }

  Cone coneOf(llvm::ArrayRef<Value> results, Operation* root) const {
    Cone cone;
    const auto follows = [&](Value value) {
      if (value.getParentBlock() == phase_.getBody()) return false;
      Operation* op = value.getDefiningOp();
      if (op && (ir::isConstant(value) || (isArithmetic(op) && (op == root || !roots_.contains(op))))) return true;
      cone.leaves.insert(value);
      return false;
    };
    for (const Value result : results) ir::collectSteps(result, follows, cone.ops);
    return cone;
  }

  /// The leaf that `result` is an update of: a merged variable, or the element that it is stored back to.
  std::optional<std::pair<Value, Combiner>> accumulatorOf(Value result, const Cone& cone) const {
    const auto isStoredBack = [&](Value leaf) {
      auto load = leaf.getDefiningOp<ir::LoadOp>();
      return load && llvm::any_of(result.getUsers(), [&](Operation* user) {
               auto store = dyn_cast<ir::StoreOp>(user);
               return store && store.getArray() == load.getArray() && store.getIndex() == load.getIndex();
             });
    };
    const bool isMerged = llvm::any_of(result.getUsers(), [&](Operation* user) {
      return isa<scf::YieldOp, scf::ConditionOp>(user) || isStructureSelect(user, structure_);
    });
    for (const Value leaf : cone.leaves) {
      if (!isStoredBack(leaf) && !(isMerged && !leaf.getDefiningOp<ir::LoadOp>())) continue;
      const auto isOutside = [&](mlir::OpOperand& use) { return !cone.ops.contains(use.getOwner()); };
      const auto combiner = accumulation(leaf, result, isOutside);
      if (combiner && !needsScaling(*combiner, leaf.getType())) return std::pair(leaf, *combiner);
    }
    return std::nullopt;
  }

  /// A neighbouring node that has all the operands of the check, and so can make it at no cost.
  Operation* hostOf(ir::RequireOp check) const {
    if (structure_.contains(check.getCondition())) return nullptr;
    for (const bool forward : {true, false}) {
      Operation* op = check;
      while ((op = forward ? op->getNextNode() : op->getPrevNode()) && !op->getNumRegions()) {
        if (result_.instances.contains(op) || isa<ir::RequireOp>(op)) break;
        if (!roots_.contains(op)) continue;
        const Value result = op->getResult(0);
        const Cone own = coneOf({result}, op);
        Value index = check.getIndex();
        const bool knowsIndex = forward || index.getParentBlock() != op->getBlock() || !index.getDefiningOp() ||
                                index.getDefiningOp()->isBeforeInBlock(op);
        if (knowsIndex && !accumulatorOf(result, own) &&
            coneOf({result, check.getCondition()}, op).leaves.size() == own.leaves.size())
          return op;
      }
    }
    return nullptr;
  }

  Instance instantiate(Value result, ir::RequireOp check) {
    SmallVector<Value> results{result ? result : check.getCondition()};
    if (check) results.push_back(check.getCondition());
    const Cone cone = coneOf(results, result ? result.getDefiningOp() : nullptr);
    Instance instance{0, llvm::to_vector(cone.leaves), result, check};
    std::optional<Combiner> combiner;
    if (const auto accumulator = check ? std::nullopt : accumulatorOf(result, cone)) {
      llvm::erase(instance.operands, accumulator->first);
      instance.operands.insert(instance.operands.begin(), accumulator->first);
      combiner = accumulator->second;
      instance.addsOperand = cone.ops.size() == 1 && instance.operands.size() == 2 &&
                             isa<arith::AddFOp, arith::AddIOp, mlir::complex::AddOp>(cone.ops.front());
    }
    const auto types = llvm::to_vector(mlir::ValueRange(instance.operands).getTypes());
    instance.formula = define(types, combiner, check ? program_.siteOf(check) : -1, [&](Builder& b, Block& body) {
      mlir::IRMapping mapping;
      mapping.map(llvm::to_vector(llvm::concat<Value>(instance.operands, scalars_)), body.getArguments());
      for (Operation* op : cone.ops) b.clone(*op, mapping);
      return llvm::map_to_vector(results, [&](Value value) { return mapping.lookup(value); });
    });
    return instance;
  }

  /// Equal formulas get one number, so that their instances can share a node or a warp.
  int define(llvm::ArrayRef<Type> operands, std::optional<Combiner> combiner, int check,
             llvm::function_ref<SmallVector<Value>(Builder&, Block&)> build) {
    Builder b(mlir::UnknownLoc::get(phase_.getContext()), phase_.getContext());
    SmallVector<Type> inputs(operands);
    llvm::append_range(inputs, phase_.getBody()->getArgumentTypes());
    mlir::OwningOpRef<FuncOp> function = FuncOp::create(b.getLoc(), "formula", b.getFunctionType(inputs, {}));
    Block* body = function->addEntryBlock();
    b.setInsertionPointToStart(body);
    const SmallVector<Value> results = build(b, *body);
    mlir::func::ReturnOp::create(b, results);
    function->setType(b.getFunctionType(inputs, mlir::ValueRange(results).getTypes()));

    for (auto [number, known] : llvm::enumerate(result_.formulas)) {
      if (known.combiner == combiner && known.check == check &&
          mlir::OperationEquivalence::isRegionEquivalentTo(&known.body->getBody(), &function->getBody(),
                                                           mlir::OperationEquivalence::IgnoreLocations))
        return static_cast<int>(number);
    }
    dag::FormulaShape shape{{}, frontend::scalarType(results[0].getType()), combiner.has_value(), check >= 0};
    for (const Type type : operands) shape.operands.push_back(frontend::scalarType(type));
    for (auto [argument, scalar] : llvm::zip_equal(body->getArguments().drop_front(operands.size()), scalars_))
      shape.readsLiveScalar |= !argument.use_empty() && !structure_.contains(scalar);
    result_.shapes.push_back(shape);
    result_.formulas.push_back({std::move(function), combiner, check});
    return static_cast<int>(result_.formulas.size() - 1);
  }

  int defineCopy(Type type) {
    return define({type}, {}, -1, [](Builder&, Block& body) { return SmallVector<Value>{body.getArgument(0)}; });
  }

  /// The formulas that `dag` adds nodes of: copies, and for a long chain of updates its start and its joins.
  void addHelpers() {
    for (std::size_t next = 0; next < result_.formulas.size(); ++next) {
      const auto combiner = result_.formulas[next].combiner;
      if (!combiner) continue;
      const Type type = result_.formulas[next].body->getResultTypes()[0];
      const int identity =
          define({}, {}, -1, [&](Builder& b, Block&) { return SmallVector<Value>{identityOf(b, *combiner, type)}; });
      const int join = define({type, type}, combiner, -1, [&](Builder& b, Block& body) {
        return SmallVector<Value>{combine(b, *combiner, body.getArgument(0), body.getArgument(1))};
      });
      result_.shapes[next].identity = identity;
      result_.shapes[next].join = join;
    }
    for (int type = 0; type <= static_cast<int>(ScalarType::ComplexDouble); ++type) {
      const int copy = defineCopy(frontend::mlirType(phase_.getContext(), ScalarType(type)));
      result_.shapes[copy].copies = true;
    }
  }

  mutable ir::PhaseOp phase_;
  const Structure& structure_;
  const frontend::Program& program_;
  SmallVector<Value> scalars_{phase_.getBody()->getArguments()};
  llvm::SetVector<Operation*> roots_;
  Formulas result_;
};

}  // namespace

bool isStructureSelect(Operation* op, const Structure& structure) {
  return isa<arith::SelectOp>(op) && structure.contains(op->getOperand(0));
}

Formulas extractFormulas(ir::PhaseOp phase, const Structure& structure, const frontend::Program& program) {
  return Extractor(phase, structure, program).run();
}

}  // namespace lcd::analysis
