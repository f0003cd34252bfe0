#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace lcd::cli {

/// What a command has to say: named facts, then a section for each run. Keys are JSON's; one that ends in `_ms` or
/// `_us` is a time.
struct Report {
  using Value = std::variant<bool, std::int64_t, double, std::string, std::vector<std::string>>;
  using Facts = std::vector<std::pair<std::string, Value>>;

  Facts facts;
  std::vector<Facts> runs;
  /// If set, the text form is this alone.
  std::string text;
  /// If set, the command fails with this once the report is printed.
  std::string failure;
};

std::string asJson(const Report& report);
std::string asText(const Report& report);

}  // namespace lcd::cli
