#pragma once

namespace lcd::analysis {

/// An unrolled formula can be too deep for the stack. So an analysis that recurses on operands takes a value this far
/// down for unknown.
inline constexpr int kMaxFormulaDepth = 512;

}  // namespace lcd::analysis
