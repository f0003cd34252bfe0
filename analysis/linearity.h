#pragma once

// Whether the nodes of a packed graph are linear in the operands that can change from run to run.

#include <variant>

#include "analysis/formulas.h"
#include "dag/stages.h"

namespace lcd::analysis {

/// How a value depends on the operands that staging is linear in. `Live` does not, but can change from run to run.
/// `Affine` is `Linear` plus one of those before it.
enum class Variation : std::uint8_t { Zero, Fixed, Live, Linear, Affine, Other };

constexpr bool varies(Variation variation) { return variation >= Variation::Linear; }

/// Of every value in a formula.
using Variations = llvm::DenseMap<Value, Variation>;

/// Whether `use` is added to its operation's other operands, rather than multiplied by them. A select is neither: a
/// coefficient of zero would let a NaN through from the arm that it does not take.
bool isSummand(mlir::OpOperand& use);

struct KindVariations {
  /// `fixedScalars` tells which of the phase's scalars stay as planned; `zeros`, which head operands are always zero.
  KindVariations(const Formulas& formulas, const dag::NodeKind& kind, bool computesSeeds,
                 const std::vector<bool>& fixedScalars, const std::vector<bool>& zeros = {});

  Variations fold;
  Variations finish;
  Variation result = Variation::Zero;
};

/// Gives what staging needs, or else the line that rules it out, and why.
std::variant<dag::Linearity, std::string> linearityOf(const Formulas& formulas, const dag::Dataflow& dataflow,
                                                      const std::vector<bool>& fixedScalars);

}  // namespace lcd::analysis
