// The first step of staging's update: each node's derivatives, which are the coefficients of its row.

#include <cfloat>

#include "analysis/linearity.h"
#include "codegen/body_emitter.h"
#include "codegen/fixed_elements.h"
#include "codegen/generators.h"
#include "codegen/numbers.h"

namespace lcd::codegen {
namespace {

using analysis::varies;
using dag::SlopeField;

/// Makes the growth infinite if `result`, a product or quotient of two numbers other than zero, is not a normal one.
Val inRange(Val result, Val x, Val y) {
  using enum detail::Operator;
  Emitter& e = *result.emitter;
  const auto real = [&](double number) { return e.wrap(frontend::numberConstant(e.b, e.b.getF64Type(), number)); };
  const ScalarType type = frontend::scalarType(result.getType());
  const double least = isSinglePrecision(type) ? FLT_MIN : DBL_MIN;
  const Val isNormal =
      calculate(real(least), LessEqual, magnitude(result)) & calculate(magnitude(result), Less, real(INFINITY));
  e.when(~isNormal & calculate(magnitude(x), NotEqual, real(0)) & calculate(magnitude(y), NotEqual, real(0)),
         [&] { e.atomic(mlir::LLVM::AtomicBinOp::umax, e.pointer(StageWord::Growth), e.toWords(real(INFINITY))[0]); });
  return result;
}

/// A formula at the point where all that varies is zero.
class Tangent {
 public:
  Tangent(Emitter& emitter, const frontend::Signature& signature, const analysis::Formula& formula,
          const analysis::Variations& variations, llvm::ArrayRef<Val> operands)
      : e(emitter), body_(formula.body.get().front()), variations_(variations) {
    for (auto [k, argument] : llvm::enumerate(body_.getArguments()))
      values_[argument] = k < operands.size()
                              ? operands[k]
                              : e.scalar(argument.getType(), wordOfScalar(signature, k - operands.size()));
    for (Operation& op : body_.without_terminator()) {
      const Val value = e.copy(&op, [&](Value operand) { return values_.at(operand); });
      values_[op.getResult(0)] = value;
    }
  }

  [[nodiscard]] Val result(unsigned position) const { return values_.at(body_.getTerminator()->getOperand(position)); }

  /// The derivative of the result by an operand, in the given type.
  [[nodiscard]] Val slope(std::size_t operand, Type type) const {
    llvm::DenseMap<Value, Val> slopes;
    slopes[body_.getArgument(operand)] = e.constant(type, 1);
    const auto slopeOf = [&](Value value) { return slopes.contains(value) ? slopes.at(value) : e.constant(type, 0); };
    for (Operation& op : body_.without_terminator()) {
      if (!varies(variations_.at(op.getResult(0)))) continue;
      const Val copy = e.copy(&op, [&](Value value) { return values_.at(value); });
      e.b.setInsertionPoint(copy.getDefiningOp());
      for (mlir::OpOperand& use : op.getOpOperands())
        if (varies(variations_.at(use.get())) || analysis::isSummand(use))
          copy.getDefiningOp()->setOperand(use.getOperandNumber(), slopeOf(use.get()));
      e.b.setInsertionPointAfterValue(copy);
      const auto factor = [&](unsigned k) { return e.wrap(copy.getDefiningOp()->getOperand(k)); };
      const bool isTimesOne = isa<arith::MulFOp, mlir::complex::MulOp>(op) &&
                              llvm::is_contained(op.getOperands(), body_.getArgument(operand));
      slopes[op.getResult(0)] =
          isTimesOne || analysis::isSummand(op.getOpOperand(0)) ? copy : inRange(copy, factor(0), factor(1));
    }
    return slopeOf(body_.getTerminator()->getOperand(0));
  }

 private:
  Emitter& e;
  Block& body_;
  const analysis::Variations& variations_;
  llvm::DenseMap<Value, Val> values_;
};

class NodeEmitter {
 public:
  NodeEmitter(Emitter& emitter, const frontend::Signature& signature, const analysis::Formulas& formulas,
              const std::vector<bool>& fixedScalars, const SlopeVariant& variant, const dag::NodeKind& kind, Val record)
      : e(emitter),
        signature_(signature),
        formulas_(formulas.formulas),
        kind_(kind),
        variations_(formulas, kind, variant.computesSeeds, fixedScalars),
        makesChecks_(!variant.computesSeeds),
        type_(frontend::mlirType(e.b.getContext(), variant.type)),
        record_(record) {}

  void run() {
    const analysis::Formula& first = formulas_[kind_.finish < 0 ? kind_.fold : kind_.finish];
    SmallVector<Val> head = operandsAt(e.i32(kFirstInput), kind_.head, first.body.get().getArgumentTypes());
    const bool folds = kind_.fold >= 0;
    if (folds) {
      const Variable total = e.variable(head[kind_.foldedOperand]);
      forEachTerm([&] { return total.get(); }, [&](const Tangent& term, Val) { total.set(term.result(0)); });
      head[kind_.foldedOperand] = total.get();
    }
    std::optional<Tangent> finish;
    if (kind_.finish >= 0) finish.emplace(e, signature_, first, variations_.finish, head);
    // Substitution then reports the failure, in its place in the run.
    if (finish && first.check >= 0 && makesChecks_)
      e.when(~finish->result(1),
             [&] { e.store(e.i64(Growth::kFailedCheck), e.pointer(StageWord::Growth), Memory::Relaxed); });
    const Val value = finish ? finish->result(0) : head[0];
    if (value.getType() != type_) return;

    add(field(e.i32(static_cast<int>(SlopeField::Offset))), value);
    for (auto [k, source] : llvm::enumerate(kind_.head)) {
      const bool isFolded = folds && static_cast<int>(k) == kind_.foldedOperand;
      if (head[k].getType() != type_ || (source.streamed() && !isFolded)) continue;
      Val slope = finish ? finish->slope(k, type_) : e.constant(type_, 1);
      if (isFolded) slope = throughFold(slope);
      if (!source.streamed()) add(field(e.i32(kFirstInput + k)), slope);
    }
  }

 private:
  static constexpr int kFirstInput = static_cast<int>(SlopeField::Count);

  static Val product(Val x, Val y) { return inRange(times(x, y), x, y); }
  Val field(Val position) { return e.load(e.integer(32), record_, position); }

  void add(Val coefficient, Val slope) {
    const Val address = e.at(e.pointer(StageWord::Values), coefficient, type_);
    e.when(coefficient != -1, [&] { e.store(plus(e.load(type_, address), slope), address); });
  }

  SmallVector<Val> operandsAt(Val position, const std::vector<dag::OperandSource>& sources, mlir::TypeRange types) {
    SmallVector<Val> operands;
    for (auto [k, source] : llvm::enumerate(sources)) {
      const Type type = types[k];
      const Variable value = e.variable(e.constant(type, 0));
      if (source.streamed())
        withFixedElement(
            e, signature_, field(position + k).as(64), [&](Type stored) { return stored == type; },
            [&](Type, Val address) { value.set(e.load(type, address)); });
      operands.push_back(value.get());
    }
    return operands;
  }

  void forEachTerm(llvm::function_ref<Val()> total, llvm::function_ref<void(const Tangent&, Val)> visit) {
    const analysis::Formula& fold = formulas_[kind_.fold];
    e.loop(e.i32(0), field(e.i32(static_cast<int>(SlopeField::Terms))), e.i32(1), [&](Val term) {
      const Val position = term * kind_.term.size() + (kFirstInput + kind_.head.size());
      SmallVector<Val> operands = operandsAt(position, kind_.term, fold.body.get().getArgumentTypes().drop_front());
      operands.insert(operands.begin(), total());
      visit(Tangent(e, signature_, fold, variations_.fold, operands), position);
    });
  }

  /// Adds the terms' slopes, and gives that of the fold's start. Terms vary only in a sum, so their order is free.
  Val throughFold(Val slope) {
    const Variable ofStart = e.variable(slope);
    forEachTerm([&] { return e.constant(type_, 0); },
                [&](const Tangent& term, Val position) {
                  for (auto [k, source] : llvm::enumerate(kind_.term)) {
                    if (source.streamed()) continue;
                    // A carried value's coefficient that underflows is nothing beside the row's norm.
                    const Val factor = term.slope(k + 1, type_);
                    add(field(position + k), source.nodes ? times(slope, factor) : product(slope, factor));
                  }
                  ofStart.set(product(ofStart.get(), term.slope(0, type_)));
                });
    return ofStart.get();
  }

  Emitter& e;
  const frontend::Signature& signature_;
  const std::vector<analysis::Formula>& formulas_;
  const dag::NodeKind& kind_;
  analysis::KindVariations variations_;
  bool makesChecks_;
  Type type_;
  Val record_;
};

}  // namespace

std::string generateSlopeKernel(const frontend::Program& program, ir::PhaseOp phase, const analysis::Formulas& formulas,
                                const std::vector<bool>& fixedScalars, const SlopeVariant& variant) {
  Emitter e(program.context(), targetInfo(variant.target), wordCount(program, phase), variant.threads);
  const Type type = frontend::mlirType(program.context(), variant.type);
  e.shareAmongTeams(e.word(KernelWord::End), variant.threads, 1, [&](Val node) {
    e.when(node == 0, [&] {
      e.store(e.constant(type, 1),
              e.at(e.pointer(StageWord::Values), e.i32(static_cast<int>(dag::KnownValue::One)), type));
    });
    const Val offset = e.load(e.integer(32), e.pointer(StageWord::SlopeOffsets), node);
    const Val record = e.at(e.pointer(StageWord::SlopeInputs), offset, e.integer(32));
    const Val number = e.load(e.integer(32), record, e.i32(static_cast<int>(SlopeField::Kind)));
    for (auto [k, kind] : llvm::enumerate(variant.kinds))
      e.when(number == k,
             [&] { NodeEmitter(e, program.signature(), formulas, fixedScalars, variant, kind, record).run(); });
  });
  return e.finish();
}

}  // namespace lcd::codegen
