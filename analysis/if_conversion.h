#pragma once

#include "analysis/obstacle.h"
#include "analysis/structure.h"

namespace lcd::analysis {

/// Finds a loop bound or an address that depends on values.
std::optional<Obstacle> obstacleToPacking(mlir::func::FuncOp function, const Structure& structure);

/// Runs both arms of every branch on values and selects between their effects, so that all control is structure.
/// The function must have no obstacle to packing.
void convertValueBranches(mlir::func::FuncOp function, const Structure& structure);

}  // namespace lcd::analysis
