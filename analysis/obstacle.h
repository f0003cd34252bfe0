#pragma once

#include <string>

namespace lcd::analysis {

/// Why a function lacks a form.
struct Obstacle {
  std::string line;
  std::string why;
};

inline constexpr const char* kMixedPrecision =
    "this converts a carried value between float and double (beside a float, write 0.5F rather than 0.5)";

}  // namespace lcd::analysis
