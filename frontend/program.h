#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "frontend/dialect.h"
#include "frontend/signature.h"

namespace lcd::frontend {

/// With the dialects that traced and generated code use.
std::unique_ptr<mlir::MLIRContext> createContext();

Type mlirType(mlir::MLIRContext* context, ScalarType type);
ScalarType scalarType(Type type);

/// A traced function in SSA form: host code around `lcd.phase` operations, which hold the mapped loops.
class Program {
 public:
  /// Calls `traceFunction`, which makes the DSL's calls, and maps the loops named `blockMap`.
  Program(const std::function<void()>& traceFunction, const std::string& blockMap,
          const std::vector<std::string>& argumentNames);

  [[nodiscard]] mlir::MLIRContext* context() const { return context_.get(); }
  [[nodiscard]] mlir::func::FuncOp function() const { return *function_; }
  [[nodiscard]] const Signature& signature() const { return signature_; }
  /// The entry of `Signature::sites` for a load, store or require, or for a copy of one.
  [[nodiscard]] int siteOf(Operation* op) const;
  /// Whether a task was traced with a loop of that name, even one that has since been folded away.
  [[nodiscard]] bool hasLoop(const std::string& name) const { return llvm::is_contained(loopNames_, name); }

 private:
  void nameParameters(const std::vector<std::string>& names);
  void describeArrays();
  void listSites();

  std::unique_ptr<mlir::MLIRContext> context_;
  mlir::OwningOpRef<mlir::func::FuncOp> function_;
  Signature signature_;
  std::vector<std::string> loopNames_;
  llvm::DenseMap<std::pair<mlir::Location, mlir::Attribute>, int> sites_;
};

std::vector<ir::PhaseOp> phasesOf(mlir::func::FuncOp function);

}  // namespace lcd::frontend
