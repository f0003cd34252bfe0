#include "analysis/linearity.h"

#include "analysis/obstacle.h"

namespace lcd::analysis {
namespace {

namespace complex = mlir::complex;

Variation sumOf(Variation a, Variation b) {
  if (a != b && std::min(a, b) != Variation::Zero && std::max(a, b) == Variation::Linear) return Variation::Affine;
  return std::max(a, b);
}

Variation variationOf(Operation& op, const Variations& known) {
  if (mlir::matchPattern(&op, mlir::m_AnyZeroFloat())) return Variation::Zero;
  const bool scales = isa<arith::MulFOp, arith::DivFOp, complex::MulOp, complex::DivOp>(op);
  Variation result = Variation::Zero;
  bool hasLiveFactor = false;
  for (mlir::OpOperand& use : op.getOpOperands()) {
    const Variation operand = known.at(use.get());
    const bool isScaled = scales && (use.getOperandNumber() == 0 || isa<arith::MulFOp, complex::MulOp>(op));
    if (isSummand(use)) {
      result = sumOf(result, operand);
    } else if (varies(operand)) {
      if (!isScaled || varies(result)) return Variation::Other;
      result = operand;
    } else {
      hasLiveFactor |= operand == Variation::Live;
    }
  }
  if (hasLiveFactor) return varies(result) ? Variation::Other : Variation::Live;
  return std::max(result, Variation::Fixed);
}

Block& bodyOf(const Formula& formula) { return formula.body.get().front(); }

/// Gives the variation of the formula's value.
Variation classify(const Formula& formula, SmallVector<Variation> operands, const std::vector<bool>& fixedScalars,
                   Variations& known) {
  for (const bool fixed : fixedScalars) operands.push_back(fixed ? Variation::Fixed : Variation::Live);
  for (auto [argument, variation] : llvm::zip_equal(bodyOf(formula).getArguments(), operands))
    known[argument] = variation;
  for (Operation& op : bodyOf(formula).without_terminator()) {
    const Variation variation = variationOf(op, known);
    known[op.getResult(0)] = variation;
  }
  return known.at(bodyOf(formula).getTerminator()->getOperand(0));
}

SmallVector<Variation> variationsOf(const std::vector<dag::OperandSource>& sources, bool computesSeeds) {
  return llvm::map_to_vector(sources, [&](const dag::OperandSource& source) {
    return source.streamed() ? Variation::Fixed : computesSeeds && !source.nodes ? Variation::Live : Variation::Linear;
  });
}

/// For each kind, which head operands are the constant zero in all of its nodes.
std::vector<std::vector<bool>> findZeros(const dag::Dataflow& dataflow) {
  const dag::Ref zero = dataflow.elements.refOf(dataflow.elements.arrays().size() - 1, 0);
  std::vector<std::vector<bool>> zeros;
  zeros.reserve(dataflow.kinds.size());
  for (const dag::NodeKind& kind : dataflow.kinds) zeros.emplace_back(kind.head.size(), true);
  for (std::size_t node = 0; node < dataflow.nodes.size(); ++node) {
    std::vector<bool>& ofKind = zeros[dataflow.nodes[node].kind];
    for (std::size_t k = 0; k < ofKind.size(); ++k)
      if (dataflow.graph.inputsOf(node)[k] != zero) ofKind[k] = false;
  }
  return zeros;
}

/// For the first value of a formula that staging cannot follow.
const char* whyNotLinear(Value value) {
  Operation* op = value.getDefiningOp();
  if (llvm::isa_and_nonnull<arith::ExtFOp, arith::TruncFOp>(op)) return kMixedPrecision;
  if (llvm::isa_and_nonnull<complex::ReOp, complex::ImOp>(op))
    return "this takes a carried complex value apart, as a real factor or a change of precision does";
  return "this is not linear in the carried values, with Fixed coefficients";
}

/// Empty if the formula is linear in values of one floating-point type, which it then sets.
std::string obstacleIn(const Formula& formula, const Variations& known, bool computesSeeds, Type& type) {
  const auto at = [&](Value value, const char* why) {
    Operation* op = value.getDefiningOp() ? value.getDefiningOp() : *value.getUsers().begin();
    return isa<mlir::UnknownLoc>(op->getLoc()) ? std::string(why) : ir::sourceLine(op->getLoc()) + ": " + why;
  };
  SmallVector<Value> values(bodyOf(formula).getArguments());
  for (Operation& op : bodyOf(formula).without_terminator()) values.push_back(op.getResult(0));
  for (const Value value : values) {
    if (value.use_empty()) continue;
    if (known.at(value) == Variation::Other || (known.at(value) == Variation::Live && !computesSeeds))
      return at(value, whyNotLinear(value));
    if (!varies(known.at(value))) continue;
    if (value.getType().isInteger() || (type && type != value.getType()))
      return at(value, "the carried values must all have one floating-point type");
    type = value.getType();
  }
  return {};
}

std::variant<dag::Linearity, std::string> linearityWith(bool computesSeeds, const Formulas& formulas,
                                                        const dag::Dataflow& dataflow,
                                                        const std::vector<bool>& fixedScalars) {
  const auto zeros = findZeros(dataflow);
  SmallVector<Variation> results;
  Type type;
  for (auto [kind, zerosOfKind] : llvm::zip_equal(dataflow.kinds, zeros)) {
    const KindVariations variations(formulas, kind, computesSeeds, fixedScalars, zerosOfKind);
    for (const auto& [formula, known] : {std::pair(kind.fold, &variations.fold), {kind.finish, &variations.finish}})
      if (formula >= 0)
        if (std::string obstacle = obstacleIn(formulas.formulas[formula], *known, computesSeeds, type);
            !obstacle.empty())
          return obstacle;
    results.push_back(variations.result);
  }
  if (!type) return "it carries no values";
  dag::Linearity linearity{frontend::scalarType(type), computesSeeds};
  for (auto [kind, result] : llvm::zip_equal(dataflow.kinds, results)) {
    const bool hasType = dataflow.formulas[kind.finish < 0 ? kind.fold : kind.finish].result == linearity.type;
    if (!hasType && kind.output >= 0) return "it writes arrays of several types";
    linearity.hasOffset.push_back(hasType && !computesSeeds &&
                                  (result == Variation::Fixed || result == Variation::Affine));
  }
  return linearity;
}

/// Whether a formula adds or subtracts two inputs as they are. That can be exact where their multiples would cancel.
bool combinesInputs(const Formulas& formulas, const dag::Dataflow& dataflow, const std::vector<bool>& fixedScalars) {
  const auto isIn = [&](int formula, const Variations& known) {
    const auto isInput = [&](mlir::OpOperand& use) {
      return isSummand(use) && !varies(known.at(use.get())) &&
             (!use.get().getDefiningOp() || ir::isConstant(use.get()));
    };
    return formula >= 0 && llvm::any_of(bodyOf(formulas.formulas[formula]).without_terminator(), [&](Operation& op) {
             return op.getNumOperands() == 2 && known.at(op.getResult(0)) == Variation::Live &&
                    llvm::all_of(op.getOpOperands(), isInput);
           });
  };
  return llvm::any_of(dataflow.kinds, [&](const dag::NodeKind& kind) {
    const KindVariations variations(formulas, kind, true, fixedScalars);
    return isIn(kind.fold, variations.fold) || isIn(kind.finish, variations.finish);
  });
}

}  // namespace

bool isSummand(mlir::OpOperand& use) {
  return isa<arith::AddFOp, arith::SubFOp, arith::NegFOp, complex::AddOp, complex::SubOp, complex::NegOp>(
      use.getOwner());
}

KindVariations::KindVariations(const Formulas& formulas, const dag::NodeKind& kind, bool computesSeeds,
                               const std::vector<bool>& fixedScalars, const std::vector<bool>& zeros) {
  SmallVector<Variation> head = variationsOf(kind.head, computesSeeds);
  for (std::size_t k = 0; k < zeros.size(); ++k)
    if (zeros[k] && kind.head[k].streamed()) head[k] = Variation::Zero;
  if (kind.fold >= 0) {
    Variation& total = head[kind.foldedOperand];
    SmallVector<Variation> operands = variationsOf(kind.term, computesSeeds);
    operands.insert(operands.begin(), total);
    do operands[0] = total;
    while ((total = sumOf(total, classify(formulas.formulas[kind.fold], operands, fixedScalars, fold))) != operands[0]);
  }
  result = kind.finish < 0 ? head[0] : classify(formulas.formulas[kind.finish], head, fixedScalars, finish);
}

std::variant<dag::Linearity, std::string> linearityOf(const Formulas& formulas, const dag::Dataflow& dataflow,
                                                      const std::vector<bool>& fixedScalars) {
  auto inAllOperands = linearityWith(false, formulas, dataflow, fixedScalars);
  if (std::holds_alternative<dag::Linearity>(inAllOperands) && !combinesInputs(formulas, dataflow, fixedScalars))
    return inAllOperands;
  return linearityWith(true, formulas, dataflow, fixedScalars);
}

}  // namespace lcd::analysis
