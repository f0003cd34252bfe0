#pragma once

// Recognises computations of the form `accumulator = accumulator (+) term`, whose terms may come in any order.

#include <optional>

#include "frontend/program.h"

namespace lcd::analysis {

enum class Combiner : std::uint8_t { Sum, Product, Min, Max };

std::string toString(Combiner combiner);

/// The combiner, if `result` is `accumulator` with terms combined into it, maybe under branches and in loops.
/// `mayObserve` tells which operations may look at the accumulator or a partial result without ruling that out.
std::optional<Combiner> accumulation(Value accumulator, Value result,
                                     llvm::function_ref<bool(mlir::OpOperand&)> mayObserve);

/// A group of a floating-point product's factors can overflow where the running product does not. So only a form
/// that keeps exponents apart may regroup them.
bool needsScaling(Combiner combiner, Type type);
/// Whether an accumulation combines at most one term on any path.
bool takesOneTerm(Value accumulator, Value result);

/// For a loop's carried argument that nothing but its own accumulation looks at.
std::optional<Combiner> reductionOf(scf::ForOp loop, unsigned carried);

/// `x[k] = x[k] (+) term`, where nothing else sees the old or the new value.
struct Update {
  ir::LoadOp load;
  ir::StoreOp store;
  Combiner combiner;
};
std::optional<Update> updateOf(ir::StoreOp store);

/// The value that leaves a term as it is.
Value identityOf(mlir::ImplicitLocOpBuilder& builder, Combiner combiner, Type type);
Value combine(mlir::ImplicitLocOpBuilder& builder, Combiner combiner, Value a, Value b);

}  // namespace lcd::analysis
