#pragma once

// The LCD dialect, and the parts of MLIR that go with it. This header is precompiled.

#include <fmt/format.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/IRMapping.h>
#include <mlir/IR/Matchers.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Pass/PassManager.h>

#include "frontend/dialect-decls.inc"
#define GET_TYPEDEF_CLASSES
#include "frontend/typedef-decls.inc"
#define GET_OP_CLASSES
#include "frontend/op-decls.inc"

namespace lcd {
namespace arith = mlir::arith;
namespace scf = mlir::scf;
using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;
using llvm::SmallVector;
using mlir::Block;
using mlir::Operation;
using mlir::Type;
using mlir::Value;
}  // namespace lcd

namespace lcd::ir {

/// The parameter's position, or the id of the `lcd.alloc`.
int arrayId(Value array);
Type elementOf(Value array);
/// An array that is created inside a task, and so belongs to it.
bool isLocal(Value array);
bool isConstant(Value value);
/// An operation whose first operands are an array and an index into it.
inline bool isAccess(Operation* op) { return isa<LoadOp, StoreOp, AtomicOp>(op); }
inline bool isWrite(Operation* op) { return isa<StoreOp, AtomicOp>(op); }
/// Whether `value` is defined inside `op`, as a block argument or by a nested operation.
bool isDefinedIn(Value value, Operation* op);

/// The values that a loop argument, or a result of a loop or branch, takes its value from.
SmallVector<Value> incomingValues(Value merged);
/// The bound or condition that decides how often the regions of a loop or branch run.
Value controlOf(Operation* op);
/// The counter of an `scf.for` or an `lcd.tasks`.
inline Value iterationOf(Operation* loop) { return loop->getRegion(0).getArgument(0); }
inline bool isSingleTask(TasksOp tasks) { return mlir::getConstantIntValue(tasks.getCount()) == 1; }

/// What a scalar is computed from, the control that merges it included.
SmallVector<Value> sourcesOf(Value value);
/// Whether `op`, or an operation inside it, matches.
bool contains(Operation* op, llvm::function_ref<bool(Operation*)> matches);
template <class... Ops>
bool containsAny(Operation* op) {
  return contains(op, [](Operation* inner) { return isa<Ops...>(inner); });
}
/// Adds to `steps` the operation that defines `value`, after those that it needs. The search ends at a value for which
/// `follows` is false, as it must be for a block argument.
void collectSteps(Value value, llvm::function_ref<bool(Value)> follows, llvm::SetVector<Operation*>& steps);

/// The user's name for a loop; empty if it has none.
std::string nameOf(Operation* loop);
/// "file:line"
std::string sourceLine(mlir::Location location);
/// Throws an `InputError` that starts with the user's file and line.
[[noreturn]] void refuse(mlir::Location location, const std::string& why);

std::string print(Operation* op, bool withLines = false);

}  // namespace lcd::ir
