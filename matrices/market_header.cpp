#include "matrices/market_header.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <vector>

#include "lcd/error.h"
#include "matrices/line_parser.h"
#include "matrices/size_limits.h"

namespace lcd::matrices {
namespace {

bool equalsInAnyCase(std::string_view word, std::string_view lowerCase) {
  return std::ranges::equal(word, lowerCase, [](unsigned char c, char lower) { return std::tolower(c) == lower; });
}

template <class Meaning>
Meaning parseKeyword(LineParser& parser, std::string_view what,
                     std::initializer_list<std::pair<std::string_view, Meaning>> keywords) {
  const std::string_view word = parser.word();
  std::vector<std::string_view> known;
  for (const auto& [keyword, meaning] : keywords) {
    if (equalsInAnyCase(word, keyword)) return meaning;
    known.push_back(keyword);
  }
  const std::string cause = word.empty() ? fmt::format("the banner ends before the {}", what)
                                         : fmt::format("unknown {} {} in the banner", what, quoteWord(word));
  parser.fail(fmt::format("{}; it must be one of {}", cause, fmt::join(known, ", ")));
}

/// Parses the banner from its second word on.
MarketHeader parseBanner(LineParser& parser) {
  MarketHeader header;
  header.isVector = parseKeyword<bool>(parser, "object", {{"matrix", false}, {"vector", true}});
  header.layout =
      parseKeyword<Layout>(parser, "format", {{"coordinate", Layout::Coordinate}, {"array", Layout::Array}});
  header.field = parseKeyword<Field>(parser, "field",
                                     {{"real", Field::Real},
                                      {"double", Field::Real},
                                      {"integer", Field::Integer},
                                      {"complex", Field::Complex},
                                      {"pattern", Field::Pattern}});
  header.symmetry = parseKeyword<Symmetry>(parser, "symmetry",
                                           {{"general", Symmetry::General},
                                            {"symmetric", Symmetry::Symmetric},
                                            {"skew-symmetric", Symmetry::SkewSymmetric},
                                            {"hermitian", Symmetry::Hermitian}});
  if (header.layout == Layout::Array && header.field == Field::Pattern)
    parser.fail("an array lists values, so its field cannot be pattern");
  parser.finishLine("the banner");
  return header;
}

std::int64_t parseCount(LineParser& parser, std::string_view what) {
  const std::int64_t count = parser.integer(what);
  if (count < 0) parser.fail(fmt::format("{} {} is negative", what, count));
  return count;
}

std::int32_t parseDimension(LineParser& parser, std::string_view what) {
  const std::int64_t count = parseCount(parser, what);
  if (count > kMaxDimension) parser.fail(fmt::format("{} {} is above the limit of {}", what, count, kMaxDimension));
  return static_cast<std::int32_t>(count);
}

std::int64_t arrayEntries(const MarketHeader& header) {
  const std::int64_t rows = header.rows;
  if (header.symmetry == Symmetry::General) return rows * header.cols;
  return rows * (header.symmetry == Symmetry::SkewSymmetric ? rows - 1 : rows + 1) / 2;
}

void parseSizes(LineParser& parser, MarketHeader& header) {
  header.sizeLine = parser.line();
  header.rows = parseDimension(parser, "the number of rows");
  if (!header.isVector) header.cols = parseDimension(parser, "the number of columns");
  if (header.symmetry != Symmetry::General && header.rows != header.cols)
    parser.fail(
        fmt::format("a {} matrix must be square, not {} by {}", nameOf(header.symmetry), header.rows, header.cols));
  const bool isArray = header.layout == Layout::Array;
  header.entries = isArray ? arrayEntries(header) : parseCount(parser, "the number of entries");
  parser.finishLine(isArray ? "the size; an array has no count of entries" : "the number of entries");
}

/// Reads the banner, which blank lines and comments may precede, or gives nothing at the first line of data.
std::optional<MarketHeader> readBanner(InputFile& file) {
  while (const std::optional<TextBlock> block = file.nextBlock()) {
    for (LineParser parser(*block); !parser.atEnd(); parser.skipLine()) {
      if (!parser.atLineEnd()) {
        file.putBack(parser.rest());
        return std::nullopt;
      }
      parser.refuseSpreadsheetError();
      const std::string_view word = parser.word();
      if (equalsInAnyCase(word, "%%matrixmarket") || equalsInAnyCase(word, "%matrixmarket")) {
        const MarketHeader header = parseBanner(parser);
        file.putBack(parser.rest());
        return header;
      }
      // Were a misspelt banner a comment, the size line of a vector could pass for values.
      if (parser.line() == 1 && word.starts_with("%%"))
        parser.fail(fmt::format("the banner starts with {}, not %%MatrixMarket", quoteWord(word)));
    }
  }
  throw InputError("the file holds neither a %%MatrixMarket banner nor any data");
}

}  // namespace

std::optional<MarketHeader> readHeader(InputFile& file) {
  std::optional<MarketHeader> header = readBanner(file);
  if (!header) return std::nullopt;
  std::int64_t lastLine = 1;
  while (const std::optional<TextBlock> block = file.nextBlock()) {
    LineParser parser(*block);
    if (parser.seekData()) {
      parseSizes(parser, *header);
      file.putBack(parser.rest());
      return header;
    }
    lastLine = parser.line() - 1;
  }
  failAtLine(lastLine, "the file ends before the size line");
}

}  // namespace lcd::matrices
