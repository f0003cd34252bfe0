#pragma once

// Floating-point products whose exponent is kept apart, so that no group of factors overflows or underflows.

#include "codegen/emitter.h"

namespace lcd::codegen {

/// A real or complex `value` times 2 to the `exponent`, a 64-bit integer.
struct Scaled {
  Val value;
  Val exponent;
};

Scaled multiply(Emitter& e, Scaled a, Scaled b);
/// Infinite or zero if it is beyond the value's type.
Val unscaled(Emitter& e, Scaled number);

}  // namespace lcd::codegen
