#pragma once

#include "runtime/compiled_loop.h"
#include "runtime/words.h"

namespace lcd::runtime {

/// An argument, with the entity that it is for.
struct Bound {
  std::size_t entity;
  Binding binding;
};

std::size_t bytesOf(const Bound& array, const frontend::Signature& signature);

/// Whether two arrays are the very same memory.
bool areIdentical(const Bound& a, const Bound& b, const frontend::Signature& signature);

/// Throws unless the array has the planned size, and memory behind it.
void checkArray(const Bound& array, const frontend::Signature& signature, std::size_t plannedSize);

/// Throws if an array that is passed as the device's lies where the device cannot reach it.
void checkPlace(const Bound& array, const CompiledLoop& loop);

/// Throws unless a tensor has the shape that `planned` holds.
void checkShape(const Bound& array, const frontend::Signature& signature, const Words& planned);

/// Throws if a written array overlaps another argument, unless running in place gives the serial result.
void checkOverlap(std::span<const Bound> arguments, const CompiledLoop& loop);

}  // namespace lcd::runtime
