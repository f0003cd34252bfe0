#pragma once

#include "analysis/structure.h"

namespace lcd::analysis {

/// Why a function lacks a form.
struct Obstacle {
  std::string line;
  std::string why;
};

inline constexpr const char* kMixedPrecision =
    "this converts a carried value between float and double (beside a float, write 0.5F rather than 0.5)";

/// Finds a loop bound or an address that depends on values.
std::optional<Obstacle> obstacleToPacking(mlir::func::FuncOp function, const Structure& structure);

/// Runs both arms of every branch on values and selects between their effects, so that all control is structure.
/// The function must have no obstacle to packing.
void convertValueBranches(mlir::func::FuncOp function, const Structure& structure);

}  // namespace lcd::analysis
