#pragma once

// The steps from a fresh trace to a Program, in the order in which they run.

#include "frontend/program.h"

namespace lcd::frontend {

/// Fills `function` and the parameters and results of `signature`. Every scalar is an `lcd.var`, and no other value
/// outlives its statement.
void trace(const std::function<void()>& traceFunction, mlir::func::FuncOp function, Signature& signature);

/// Removes the checks of constant steps and divisors, which would keep the host from running the loops around them.
void dropConstantChecks(mlir::func::FuncOp function);

/// Leaves on the host what it can compute, and moves the rest into `lcd.tasks`. A variable that several tasks share
/// becomes an array of one element.
void mapTasks(mlir::func::FuncOp function, const std::string& blockMap, Signature& signature);

/// Replaces the variables that are declared in or under the block by SSA values.
void promoteVariables(Block& block);

/// Makes it a failure if a running minimum or maximum does not fit in its 32-bit element. It would wrap, and the
/// result would then depend on the order of the terms.
void checkNarrowedExtrema(mlir::func::FuncOp function);
/// Whether this is the comparison of such a check. The terms alone decide its outcome.
bool isNarrowingCheck(Operation* op);

/// Wraps each run of consecutive `lcd.tasks` in an `lcd.phase`.
void formPhases(mlir::func::FuncOp function);

}  // namespace lcd::frontend
