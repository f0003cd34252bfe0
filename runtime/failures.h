#pragma once

// From a site and an index, as generated code reports them, to the user's error.

#include <optional>
#include <span>

#include "codegen/abi.h"
#include "lcd/error.h"

namespace lcd::runtime {

/// For a `require`. Throws an `InputError` if the site is an access, whose index was out of range.
LoopFailure failureAt(const frontend::Signature& signature, std::size_t site, std::int64_t index,
                      std::span<const std::size_t> sizes);

/// Throws if a wait was abandoned.
void checkProgress(const codegen::Status& status);
[[nodiscard]] bool isClear(const codegen::Status& status);
/// For a status that is not clear. Throws, like `failureAt`, for what is no failed `require`.
LoopFailure decode(const codegen::Status& status, const frontend::Signature& signature,
                   std::span<const std::size_t> sizes);

}  // namespace lcd::runtime
