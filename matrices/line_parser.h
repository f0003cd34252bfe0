#pragma once

#include <fast_float/fast_float.h>

#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

#include "matrices/input_file.h"

namespace lcd::matrices {

/// Throws an InputError about a line of a file.
[[noreturn]] void failAtLine(std::int64_t line, std::string_view cause);

/// A word of a file as a message can show it: quoted, shortened and printable.
std::string quoteWord(std::string_view word);

/// Reads the words and numbers of a block. `what` names the expected thing in errors, as in "the row index".
///
/// The block's last line feed stops every scan, so none checks for the end of the text.
class LineParser {
 public:
  explicit LineParser(const TextBlock& block)
      : next_(block.text.data()), end_(next_ + block.text.size()), line_(block.firstLine) {}

  [[nodiscard]] std::int64_t line() const { return line_; }
  [[nodiscard]] bool atEnd() const { return next_ == end_; }
  /// The text not yet read.
  [[nodiscard]] TextBlock rest() const { return {.text = std::string(next_, end_), .firstLine = line_}; }
  [[noreturn]] void fail(std::string_view cause) const { failAtLine(line_, cause); }

  /// Whether the line holds nothing more, or only a comment.
  bool atLineEnd() {
    skipSpaces();
    return endsData(*next_);
  }

  void skipLine() {
    while (*next_++ != '\n') {
    }
    ++line_;
  }

  /// Passes blank lines and comments, and returns whether any text is left.
  bool seekData() {
    while (!atEnd() && atLineEnd()) skipLine();
    return !atEnd();
  }

  /// Moves to the next line; `what` is the last thing that belongs on this one.
  void finishLine(std::string_view what) {
    if (!atLineEnd()) failOnSurplus(what);
    skipLine();
  }

  /// Where no count would show that a value is missing, a cell like #N/A or #DIV/0! must not pass for a comment.
  void refuseSpreadsheetError() const;

  /// The next run of characters up to a space, even in a comment. Empty at the end of the line.
  std::string_view word();

  std::int64_t integer(std::string_view what) {
    skipSpaces();
    std::int64_t value = 0;
    const auto [stop, error] = std::from_chars(next_, end_, value);
    if (error != std::errc{} || !endsNumber(*stop)) return unusualInteger(what);
    next_ = stop;
    return value;
  }

  double real(std::string_view what) {
    skipSpaces();
    double value = 0;
    const auto [stop, error] = fast_float::from_chars(next_, end_, value);
    if (error != std::errc{} || !endsNumber(*stop) || std::isinf(value)) return unusualReal(what);
    next_ = stop;
    return value;
  }

 private:
  static bool isSpace(char c) { return c == ' ' || c == '\t' || c == '\r'; }
  static bool endsData(char c) { return c == '\n' || c == '%' || c == '#'; }
  /// Not at a #, or Windows' 1.#INF and 1.#QNAN would be read as 1.
  static bool endsNumber(char c) { return isSpace(c) || c == '\n' || c == '%'; }

  void skipSpaces() {
    while (isSpace(*next_)) ++next_;
  }

  // Rare spellings and all errors, kept out of the loop over entries.
  std::string_view numberText(std::string_view what);
  std::int64_t unusualInteger(std::string_view what);
  double unusualReal(std::string_view what);
  [[noreturn]] void failOnSurplus(std::string_view what);

  const char* next_;
  const char* end_;
  std::int64_t line_;
};

}  // namespace lcd::matrices
