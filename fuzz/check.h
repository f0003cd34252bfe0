#pragma once

#include <stdexcept>

namespace lcd::fuzz {

/// Nothing catches this, so libFuzzer saves the input.
inline void check(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(claim);
}

}  // namespace lcd::fuzz
