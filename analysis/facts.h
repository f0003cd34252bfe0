#pragma once

#include <span>
#include <vector>

#include "frontend/signature.h"
#include "lcd/properties.h"

namespace lcd::analysis {

/// A declared property, with its arguments as parameter positions; -1 where it has none.
struct Fact {
  Property::Kind kind;
  int array = -1;
  int offsets = -1;
  int indices = -1;
  int size = -1;
  Side side = Side::Lower;
};

/// Throws if a property names no parameter, or one of the wrong kind. Offsets of segments are implied to increase,
/// and that fact comes first.
std::vector<Fact> resolve(std::span<const Property> properties, const frontend::Signature& signature);

/// Equal only for equal facts.
std::string keyOf(const Fact& fact);

/// As the user would declare it: "triangularity(Ap, Ai, Lower)".
std::string describe(const Fact& fact, const frontend::Signature& signature);

}  // namespace lcd::analysis
