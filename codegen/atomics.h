#pragma once

#include "analysis/accumulation.h"
#include "codegen/emitter.h"

namespace lcd::codegen {

/// Combines `term` into memory by a sum, min or max, and gives the old value. A complex one goes part by part.
Val combineAtomically(Emitter& e, analysis::Combiner combiner, Val address, Val term);

/// Gives the old value. A compare-exchange compares bits.
Val applyAtomically(Emitter& e, detail::Atomic kind, Val address, Val value, Val expected);

}  // namespace lcd::codegen
