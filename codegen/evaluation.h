#pragma once

#include "analysis/formulas.h"
#include "codegen/reciprocal.h"

namespace lcd::codegen {

/// One use of a formula. What needs only early operands can be emitted ahead of the wait for the others.
class Evaluation {
 public:
  Evaluation(Emitter& emitter, const frontend::Signature& signature, const analysis::Formula& formula,
             std::size_t operands)
      : e(emitter), body_(formula.body.get().front()) {
    for (auto [k, scalar] : llvm::enumerate(body_.getArguments().drop_front(operands)))
      values_[scalar] = e.scalar(scalar.getType(), wordOfScalar(signature, k));
  }

  void provide(std::size_t operand, Val value) { values_[body_.getArgument(operand)] = value; }

  /// A division by an early value becomes a multiplication after the wait.
  void advanceEarly() {
    advance();
    for (Operation& op : body_) {
      if (!isDivision(&op) || values_.contains(op.getResult(0)) || !values_.contains(op.getOperand(1))) continue;
      reciprocals_[&op] = Reciprocal::of(e, values_[op.getOperand(1)]);
    }
  }

  SmallVector<Val> finish() {
    advance();
    return llvm::map_to_vector(body_.getTerminator()->getOperands(), [&](Value result) { return values_.at(result); });
  }

 private:
  void advance() {
    for (Operation& op : body_.without_terminator()) {
      const auto isKnown = [&](Value value) { return values_.contains(value); };
      if (isKnown(op.getResult(0)) || !llvm::all_of(op.getOperands(), isKnown)) continue;
      const Val result = reciprocals_.contains(&op) ? reciprocals_[&op].divide(values_.at(op.getOperand(0)))
                                                    : e.copy(&op, [&](Value operand) { return values_.at(operand); });
      values_[op.getResult(0)] = result;
    }
  }

  Emitter& e;
  Block& body_;
  llvm::DenseMap<Value, Val> values_;
  llvm::DenseMap<Operation*, Reciprocal> reciprocals_;
};

}  // namespace lcd::codegen
