#pragma once

// Structured control flow has no early exit. So a generator marks both ends of one with calls, which become a branch
// once the code is LLVM's.

#include <llvm/ADT/StringRef.h>

namespace llvm {
class Module;
}

namespace lcd::codegen {

/// Each takes the number of its label.
constexpr llvm::StringLiteral kJump = "lcd_jump";
constexpr llvm::StringLiteral kLabel = "lcd_label";

void resolveJumps(llvm::Module& module);

}  // namespace lcd::codegen
