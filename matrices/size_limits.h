#pragma once

#include <cstdint>
#include <limits>

// The limits that docs/limits.md states.

namespace lcd::matrices {

/// Rows, or columns, of a matrix that is read or generated.
inline constexpr std::int64_t kMaxDimension = std::numeric_limits<std::int32_t>::max();

// Beyond what a file's entries could fill. These stop a tiny file from claiming gigabytes.
/// Rows, or columns, of a matrix.
inline constexpr std::int64_t kMaxUnfilledRows = 10'000'000;
/// Values of vectors, which may well be zero but for one.
inline constexpr std::int64_t kMaxUnfilledValues = 50'000'000;

/// Bytes in a line of a file.
inline constexpr std::int64_t kMaxLineBytes = 64 << 20;

}  // namespace lcd::matrices
