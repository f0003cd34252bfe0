#pragma once

#include <fmt/format.h>

#include <array>
#include <sstream>
#include <string>
#include <vector>

#include "lcd/schedule.h"

namespace lcd::bench {

constexpr auto valuesOf(Target) { return std::array{Target::Auto, Target::Cuda, Target::Hip, Target::Cpu}; }
constexpr auto valuesOf(Form) { return std::array{Form::Auto, Form::Direct, Form::Packed, Form::Staged}; }
constexpr auto valuesOf(ExecutionMode) {
  return std::array{ExecutionMode::Auto, ExecutionMode::Wavefront, ExecutionMode::SyncFree};
}
constexpr auto valuesOf(DependenceProtocol) {
  using enum DependenceProtocol;
  return std::array{Auto, Counters, Flags, Value};
}

inline std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text + separator);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

/// As in "auto|direct|packed|staged".
template <class Enum>
std::string spellings() {
  std::string all;
  for (const Enum value : valuesOf(Enum{})) all += (all.empty() ? "" : "|") + toString(value);
  return all;
}

template <class Enum>
Enum fromSpelling(const std::string& text) {
  for (const Enum value : valuesOf(Enum{}))
    if (toString(value) == text) return value;
  throw InputError(fmt::format("'{}' is not one of {}", text, spellings<Enum>()));
}

}  // namespace lcd::bench
