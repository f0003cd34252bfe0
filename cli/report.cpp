#include "cli/report.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace lcd::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kLabelWidth = 20;

Json objectOf(const Report::Facts& facts) {
  Json object = Json::object();
  for (const auto& [key, value] : facts) object[key] = std::visit([](const auto& fact) { return Json(fact); }, value);
  return object;
}

std::string lineOf(std::string label, const Report::Value& value) {
  std::string text;
  if (label.ends_with("_ms") || label.ends_with("_us")) {
    text = fmt::format("{:.1f} {}", std::get<double>(value), label.substr(label.size() - 2));
    label.replace(label.size() - 2, 2, "time");
  } else if (const auto* number = std::get_if<double>(&value)) {
    text = fmt::format("{:.3g}", *number);
  } else if (const auto* lines = std::get_if<std::vector<std::string>>(&value)) {
    text = fmt::format("{}", fmt::join(*lines, "\n" + std::string(kLabelWidth, ' ')));
  } else if (const auto* flag = std::get_if<bool>(&value)) {
    text = *flag ? "yes" : "no";
  } else {
    text = std::visit([](const auto& fact) { return fmt::format("{}", fact); }, value);
  }
  std::ranges::replace(label, '_', ' ');
  return fmt::format("{:<{}}{}\n", label, kLabelWidth, text);
}

std::string linesOf(const Report::Facts& facts) {
  std::string lines;
  for (const auto& [key, value] : facts) lines += lineOf(key, value);
  return lines;
}

}  // namespace

std::string asJson(const Report& report) {
  Json object = objectOf(report.facts);
  for (const Report::Facts& run : report.runs) object["runs"].push_back(objectOf(run));
  // A file name need not be UTF-8.
  return object.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string asText(const Report& report) {
  if (!report.text.empty()) return report.text;
  std::string text = linesOf(report.facts);
  for (const Report::Facts& run : report.runs) text += "\n" + linesOf(run);
  return text;
}

}  // namespace lcd::cli
