#pragma once

// The rows of a graph while it is being staged.

#include <bit>

#include "dag/regions.h"
#include "dag/stages.h"

namespace lcd::dag {

/// Rows that are worth handing to another core.
constexpr std::size_t kRowsPerTask = 64;

void forEachColumn(std::span<const RowWord> words, auto visit) {
  for (const RowWord& word : words) {
    std::uint32_t value = word.firstValue;
    for (std::uint32_t mask = word.mask; mask; mask &= mask - 1)
      visit(word.index * RowWord::kBits + std::countr_zero(mask), value++);
  }
}

inline std::uint32_t countColumns(std::span<const RowWord> words) {
  std::uint32_t count = 0;
  for (const RowWord& word : words) count += std::popcount(word.mask);
  return count;
}

/// Nodes are named by their position in `regions`; those made for seeds come after all of them.
class StageRows {
 public:
  /// Makes the loop's own rows. Throws `TooLarge` unless each is shorter than `operands`.
  StageRows(const Dataflow& dataflow, const Linearity& linearity, const Regions& regions, std::size_t operands);

  [[nodiscard]] std::span<const RowWord> wordsOf(std::uint32_t row) const {
    return {stages.words.data() + stages.rows[row].firstWord, stages.words.data() + stages.rows[row].endWord};
  }
  [[nodiscard]] std::span<const RowWord> seedsOf(std::uint32_t row) const {
    const auto words = wordsOf(row);
    return {words.begin(), std::ranges::lower_bound(words, stages.firstCarriedWord, {}, &RowWord::index)};
  }
  [[nodiscard]] std::span<const RowWord> carriedOf(std::uint32_t row) const {
    return wordsOf(row).subspan(seedsOf(row).size());
  }
  [[nodiscard]] std::uint32_t columnOf(std::uint32_t node) const {
    return stages.firstCarriedWord * RowWord::kBits + node;
  }
  [[nodiscard]] bool hasRoomForSeeds() const { return inputOfSeed_.size() + rowOf.size() <= columnOf(0); }

  /// Gives the seed part of each of these nodes a node of its own.
  void separateSeeds(std::span<const std::uint32_t> nodes);
  /// Fills in the network from the rows as they are now.
  Stages finish() &&;

  Stages stages;
  /// Each node's latest row.
  std::vector<std::uint32_t> rowOf;

 private:
  /// A node for the seed part of `row`, or if that is `kNone` for a range of `gathered_`.
  struct SeedNode {
    std::uint32_t row;
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };
  struct Term {
    Ref input;
    std::uint32_t coefficient;
  };

  void addOwnRow(std::uint32_t position, Ref regionStart, const Linearity& linearity);
  /// Starts a row with a new seed column.
  void addSeed(Ref input, std::uint32_t coefficient);
  Ref addSeedNode(SeedNode node);
  void forEachTerm(std::size_t node, auto visit) const;

  const Dataflow& dataflow_;
  const Regions& regions_;
  std::size_t operands_;
  std::vector<Ref> inputOfSeed_;
  std::vector<SeedNode> seedNodes_;
  std::vector<Term> gathered_;
  /// Of the row that is being made: each carried column, and the slope input that names its coefficient.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> carried_;
};

}  // namespace lcd::dag
