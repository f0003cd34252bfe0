#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/StringRef.h>

#include <string>

namespace lcd::codegen {

/// What `make` gives, or gave for the same `key` in any process of this user with this build of the library. The cache
/// only saves time, so none of its own failures is reported.
std::string cachedOnDisk(llvm::ArrayRef<llvm::StringRef> key, llvm::function_ref<std::string()> make);

}  // namespace lcd::codegen
