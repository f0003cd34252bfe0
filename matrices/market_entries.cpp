#include "matrices/market_entries.h"

#include <fmt/core.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>

#include "matrices/line_parser.h"

namespace lcd::matrices {
namespace {

using Position = EntryBlock::Position;

/// The entries of a block up to its first bad line. The error waits its turn, so that the file's first is reported.
struct ParsedBlock {
  EntryBlock entries;
  std::exception_ptr error;
};

std::int32_t parseIndex(LineParser& parser, std::string_view what, std::int32_t limit) {
  const std::int64_t index = parser.integer(what);
  if (index < 1 || index > limit)
    parser.fail(
        fmt::format("{} {} is outside 1 to {}{}", what, index, limit, index == 0 ? "; indices start at 1" : ""));
  return static_cast<std::int32_t>(index - 1);
}

void parseEntry(LineParser& parser, const MarketHeader& header, EntryBlock& block) {
  Position position{};
  if (header.layout == Layout::Coordinate) {
    position.row = parseIndex(parser, "the row index", header.rows);
    if (!header.isVector) position.col = parseIndex(parser, "the column index", header.cols);
  }
  double real = 1;
  switch (header.field) {
    case Field::Pattern: parser.finishLine("the indices; the banner says pattern, which has no values"); break;
    case Field::Integer:
      real = static_cast<double>(parser.integer("the integer value"));
      parser.finishLine("the value");
      break;
    case Field::Real:
      real = parser.real("the value");
      parser.finishLine("the value; a line of a real matrix has one");
      break;
    case Field::Complex:
      real = parser.real("the real part");
      block.imaginaries.push_back(parser.real("the imaginary part"));
      parser.finishLine("the imaginary part");
      break;
  }
  block.positions.push_back(position);
  block.reals.push_back(real);
}

ParsedBlock parseBlock(const TextBlock& text, const MarketHeader& header) {
  ParsedBlock parsed;
  EntryBlock& block = parsed.entries;
  try {
    std::int64_t expectedLine = 0;
    for (LineParser parser(text); parser.seekData(); expectedLine = parser.line()) {
      if (parser.line() != expectedLine) block.runs.push_back({block.size(), parser.line()});
      parseEntry(parser, header, block);
    }
  } catch (...) {
    parsed.error = std::current_exception();
  }
  return parsed;
}

/// Passes the file's blocks to `collect` in order, until it throws. No exception may leave a stage, because the
/// pipeline would then leak the blocks in flight: it drains first.
void parseInParallel(InputFile& file, const MarketHeader& header, const std::function<void(ParsedBlock)>& collect) {
  std::exception_ptr readError;
  std::exception_ptr collectError;
  std::atomic<bool> stopped = false;
  const auto read = [&](tbb::flow_control& control) {
    std::optional<TextBlock> text;
    try {
      if (!stopped) text = file.nextBlock();
    } catch (...) {
      readError = std::current_exception();
    }
    if (!text) control.stop();
    return std::move(text).value_or(TextBlock{});
  };
  const auto parse = [&](const TextBlock& text) { return parseBlock(text, header); };
  const auto deliver = [&](ParsedBlock parsed) {
    try {
      if (!stopped) collect(std::move(parsed));
    } catch (...) {
      collectError = std::current_exception();
      stopped = true;
    }
  };
  const int blocksInFlight = 2 * tbb::this_task_arena::max_concurrency();
  tbb::parallel_pipeline(blocksInFlight,
                         tbb::make_filter<void, TextBlock>(tbb::filter_mode::serial_in_order, read) &
                             tbb::make_filter<TextBlock, ParsedBlock>(tbb::filter_mode::parallel, parse) &
                             tbb::make_filter<ParsedBlock, void>(tbb::filter_mode::serial_in_order, deliver));
  if (collectError) std::rethrow_exception(collectError);
  if (readError) std::rethrow_exception(readError);
}

/// An array lists its columns in turn; with a symmetry, only their parts in the lower triangle.
void assignArrayPositions(const MarketHeader& header, std::vector<EntryBlock>& blocks) {
  const auto top = [&](std::int32_t col) -> Position {
    if (header.symmetry == Symmetry::General) return {0, col};
    return {header.symmetry == Symmetry::SkewSymmetric ? col + 1 : col, col};
  };
  Position next = top(0);
  for (EntryBlock& block : blocks) {
    for (Position& position : block.positions) {
      position = next;
      if (++next.row == header.rows) next = top(next.col + 1);
    }
  }
}

/// Either triangle may be stored, or some of each. With both of a pair, the file may mean either value or their sum.
void refuseMirroredPairs(const MarketHeader& header, const std::vector<EntryBlock>& blocks) {
  std::vector<Position> below;
  for (const EntryBlock& block : blocks)
    std::ranges::copy_if(block.positions, std::back_inserter(below), [](Position at) { return at.row > at.col; });
  std::ranges::sort(below);
  for (const EntryBlock& block : blocks) {
    for (std::size_t entry = 0; entry < block.size(); ++entry) {
      const auto [row, col] = block.positions[entry];
      if (std::ranges::binary_search(below, Position{col, row}))
        failAtLine(block.lineOf(entry),
                   fmt::format("both ({0}, {1}) and ({1}, {0}) are listed, but a {2} file holds one triangle; "
                               "if it holds the whole matrix, write general in the banner",
                               row + 1, col + 1, nameOf(header.symmetry)));
    }
  }
}

void checkSymmetry(const MarketHeader& header, const std::vector<EntryBlock>& blocks) {
  const bool needsRealDiagonal = header.symmetry == Symmetry::Hermitian;
  const bool needsZeroDiagonal = header.symmetry == Symmetry::SkewSymmetric;
  bool hasAbove = false;
  bool hasBelow = false;
  for (const EntryBlock& block : blocks) {
    for (std::size_t entry = 0; entry < block.size(); ++entry) {
      const auto [row, col] = block.positions[entry];
      hasAbove |= row < col;
      hasBelow |= row > col;
      if (row != col) continue;
      const bool isReal = block.imaginaries.empty() || block.imaginaries[entry] == 0;
      if (needsRealDiagonal && !isReal)
        failAtLine(block.lineOf(entry), "the diagonal of a hermitian matrix must be real");
      if (needsZeroDiagonal && (!isReal || block.reals[entry] != 0))
        failAtLine(block.lineOf(entry), "the diagonal of a skew-symmetric matrix must be zero");
    }
  }
  if (hasAbove && hasBelow) refuseMirroredPairs(header, blocks);
}

}  // namespace

std::int64_t EntryBlock::lineOf(std::size_t entry) const {
  const Run& run = *std::prev(std::ranges::upper_bound(runs, entry, {}, &Run::entry));
  return run.line + static_cast<std::int64_t>(entry - run.entry);
}

std::vector<EntryBlock> readEntries(InputFile& file, const MarketHeader& header) {
  std::vector<EntryBlock> blocks;
  std::size_t missing = header.entries;
  parseInParallel(file, header, [&](ParsedBlock parsed) {
    if (parsed.entries.size() > missing)
      failAtLine(parsed.entries.lineOf(missing),
                 fmt::format("more entries than the {} that line {} declares", header.entries, header.sizeLine));
    if (parsed.error) std::rethrow_exception(parsed.error);
    missing -= parsed.entries.size();
    if (parsed.entries.size() > 0) blocks.push_back(std::move(parsed.entries));
  });
  if (missing > 0)
    failAtLine(header.sizeLine, fmt::format("{} entries are declared, but the file ends after {}", header.entries,
                                            header.entries - missing));
  if (header.layout == Layout::Array) assignArrayPositions(header, blocks);
  if (header.symmetry != Symmetry::General) checkSymmetry(header, blocks);
  return blocks;
}

std::vector<double> readPlainNumbers(InputFile& file) {
  std::vector<double> numbers;
  std::size_t lines = 0;
  while (const std::optional<TextBlock> block = file.nextBlock()) {
    for (LineParser parser(*block); !parser.atEnd(); parser.skipLine()) {
      const std::size_t before = numbers.size();
      while (!parser.atLineEnd()) numbers.push_back(parser.real("the value"));
      parser.refuseSpreadsheetError();
      if (numbers.size() > before) ++lines;
      if (lines > 1 && numbers.size() > lines)
        parser.fail(
            "without a %%MatrixMarket banner to say what the columns mean, "
            "give one number on each line, or all on one line");
    }
  }
  return numbers;
}

}  // namespace lcd::matrices
