#include "matrices/line_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "lcd/error.h"

namespace lcd::matrices {
namespace {

std::string_view withoutPlus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

/// Also takes a leading + and Fortran's D exponent. A value too small for a double is 0, one too large infinite.
std::optional<double> parseReal(std::string_view text) {
  std::string spelling(withoutPlus(text));
  std::ranges::replace_if(spelling, [](char c) { return c == 'D' || c == 'd'; }, 'e');
  double value = 0;
  const char* end = spelling.data() + spelling.size();
  const auto [stop, error] = fast_float::from_chars(spelling.data(), end, value);
  if (error == std::errc::invalid_argument || stop != end) return std::nullopt;
  return value;
}

std::string_view commaHint(std::string_view text) {
  return text.find_first_of(",;") == std::string_view::npos ? "" : "; use decimal points, and spaces between numbers";
}

}  // namespace

void failAtLine(std::int64_t line, std::string_view cause) {
  throw InputError(fmt::format("line {}: {}", line, cause));
}

std::string quoteWord(std::string_view word) {
  constexpr std::size_t kShown = 40;
  std::string shown;
  for (const unsigned char c : word.substr(0, kShown))
    shown += c >= ' ' && c <= '~' ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
  return fmt::format("'{}{}'", shown, word.size() > kShown ? "..." : "");
}

std::string_view LineParser::word() {
  skipSpaces();
  const char* begin = next_;
  while (!isSpace(*next_) && *next_ != '\n') ++next_;
  return {begin, next_};
}

void LineParser::refuseSpreadsheetError() const {
  if (*next_ != '#') return;
  const std::string_view cell = LineParser(*this).word();
  if (cell == "#N/A" || (cell.size() > 2 && (cell.ends_with('!') || cell.ends_with('?'))))
    fail(fmt::format("{} is a spreadsheet's error, not a number", quoteWord(cell)));
}

std::string_view LineParser::numberText(std::string_view what) {
  if (atLineEnd()) fail(fmt::format("{} is missing", what));
  const char* begin = next_;
  while (!endsNumber(*next_)) ++next_;
  return {begin, next_};
}

std::int64_t LineParser::unusualInteger(std::string_view what) {
  const std::string_view text = numberText(what);
  const std::string_view digits = withoutPlus(text);
  std::int64_t value = 0;
  if (const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), value);
      stop == digits.end() && !digits.empty()) {
    if (error != std::errc{}) fail(fmt::format("{} {} does not fit in 64 bits", what, quoteWord(text)));
    return value;
  }
  // Array languages write whole numbers as 3.0 or 3.000e+00.
  const std::optional<double> real = parseReal(text);
  if (!real || *real != std::trunc(*real) || std::abs(*real) > 0x1p53)
    fail(fmt::format("{} {} is not a whole number{}", what, quoteWord(text), commaHint(text)));
  return static_cast<std::int64_t>(*real);
}

double LineParser::unusualReal(std::string_view what) {
  const std::string_view text = numberText(what);
  const std::optional<double> value = parseReal(text);
  if (!value) fail(fmt::format("{} {} is not a number{}", what, quoteWord(text), commaHint(text)));
  const bool spelledInfinite = text.find_first_of("iI") != std::string_view::npos;
  if (std::isinf(*value) && !spelledInfinite)
    fail(fmt::format("{} {} is too large for a double", what, quoteWord(text)));
  return *value;
}

void LineParser::failOnSurplus(std::string_view what) {
  fail(fmt::format("unexpected {} after {}", quoteWord(word()), what));
}

}  // namespace lcd::matrices
