#include "dag/stages.h"

#include <tbb/enumerable_thread_specific.h>

#include <atomic>
#include <numeric>

#include "dag/stage_rows.h"

namespace lcd::dag {
namespace {

// Prices, in terms that a run adds up.
constexpr double kNodePrice = 11;
/// Of a word of one row meeting a word of another, at an update. It assumes a hundred runs for each.
constexpr double kProductPrice = 0.15;
/// A move also shortens the rows of later passes, which the pass that pays for it does not see.
constexpr double kShareOfMove = 0.5;
/// A row of this length takes about a hop to add up.
constexpr double kTermsPerHop = 1024;
/// Index, coefficient's number and padding, besides the coefficient.
constexpr double kStreamBytes = 7;
constexpr double kPadding = 1.25;

double termBytes(std::size_t valueBytes) { return kPadding * (static_cast<double>(valueBytes) + kStreamBytes); }

/// The union of some rows' patterns.
class ColumnSet {
 public:
  explicit ColumnSet(std::size_t words) : masks_(words) {}

  void add(std::uint32_t index, std::uint32_t mask) {
    if (mask && !masks_[index]) touched_.push_back(index);
    masks_[index] |= mask;
  }
  /// Leaves the set empty.
  void drain(bool inOrder, auto visit) {
    if (inOrder) std::ranges::sort(touched_);
    for (const std::uint32_t index : touched_) visit(index, std::exchange(masks_[index], 0));
    touched_.clear();
  }

 private:
  std::vector<std::uint32_t> masks_;
  std::vector<std::uint32_t> touched_;
};

/// A range of nodes, none of whose rows reads another of them.
struct Stage {
  std::uint32_t first;
  std::uint32_t end;
  /// It starts a region, or merging it into the one before has been found not to pay.
  bool staysApart;
};

/// The size of a row after a merge, and before it.
struct Growth {
  std::uint32_t sources = 0;
  std::uint32_t words = 0;
  std::uint32_t seeds = 0;
  std::uint32_t carried = 0;
  std::uint32_t seedsBefore = 0;
  std::uint32_t carriedBefore = 0;
};

struct Moves {
  bool retire = false;
  bool separate = false;
};

/// What a pass would do. Its price is negative if it pays.
struct Offer {
  Moves moves;
  double price = 0;
  double terms = 0;
  std::vector<bool> merges;
  bool lacksRoom = false;
};

class Stager {
 public:
  Stager(const Dataflow& dataflow, const Linearity& linearity, const Staging& staging, StageLimits limits)
      : regions_(dataflow.graph, staging.cuts),
        rows_(dataflow, linearity, regions_, limits.operands),
        staging_(staging),
        valueBytes_(bytesOf(linearity.type)),
        limits_(limits),
        active_(dataflow.nodes.size()),
        sets_(std::size_t{rows_.columnOf(dataflow.nodes.size())} / RowWord::kBits + 1),
        terms_(static_cast<double>(rows_.stages.values)) {
    std::iota(active_.begin(), active_.end(), 0);
    const auto& offsets = regions_.levels.offsets;
    for (std::size_t level = 0; level + 1 < offsets.size(); ++level)
      stages_.push_back(
          {offsets[level], offsets[level + 1], std::ranges::binary_search(regions_.bounds, offsets[level])});
  }

  Stages run() && {
    while (rows_.stages.passes < staging_.passes && pass()) continue;
    rows_.stages.count = stages_.size();
    return std::move(rows_).finish();
  }

 private:
  /// A merge of two stages: the first node of the earlier one, and the later one's range of `active_`.
  struct Pair {
    std::size_t later;
    std::uint32_t firstNode;
    std::size_t first;
    std::size_t end;
  };

  /// False if there is nothing left to try.
  bool pass() {
    pairUp();
    markRead();
    growth_.assign(active_.size(), {});
    forEachMergedRow([](std::size_t) { return true; }, [&](const Pair& pair, std::size_t k) { measure(pair, k); });
    Offer best;
    std::vector<bool> mayPay(pairs_.size());
    for (const Moves moves : {Moves{false, false}, {true, false}, {false, true}, {true, true}}) {
      if (moves.separate && !rows_.hasRoomForSeeds()) continue;
      Offer offer = offerFor(moves);
      rows_.stages.ranOutOfRoom |= offer.lacksRoom;
      for (std::size_t pair = 0; pair < pairs_.size(); ++pair) mayPay[pair] = mayPay[pair] || offer.merges[pair];
      if (offer.price < best.price) best = std::move(offer);
    }
    if (!best.merges.empty()) accept(best);
    for (std::size_t pair = 0; pair < pairs_.size(); ++pair) stages_[pairs_[pair].later].staysApart = !mayPay[pair];
    std::erase_if(stages_, [](const Stage& stage) { return stage.end == 0; });
    return !best.merges.empty() || std::ranges::count(mayPay, false) > 0;
  }

  void accept(const Offer& best) {
    ++rows_.stages.passes;
    terms_ += best.terms;
    if (best.moves.retire) std::erase_if(active_, [&](std::uint32_t node) { return !isRead(node); });
    if (best.moves.separate) rows_.separateSeeds(active_);
    if (best.moves.retire || best.moves.separate) {
      pairUp();
      growth_.assign(active_.size(), {});
      forEachMergedRow([&](std::size_t pair) { return best.merges[pair]; },
                       [&](const Pair& pair, std::size_t k) { measure(pair, k); });
    }
    merge(best.merges);
  }

  void pairUp() {
    pairs_.clear();
    const auto rank = [&](std::uint32_t node) -> std::size_t {
      return std::ranges::lower_bound(active_, node) - active_.begin();
    };
    for (std::size_t later = 1; later < stages_.size(); ++later) {
      if (stages_[later].staysApart) continue;
      pairs_.push_back({later, stages_[later - 1].first, rank(stages_[later].first), rank(stages_[later].end)});
      ++later;
    }
  }

  void markRead() {
    read_.assign(rows_.rowOf.size() / RowWord::kBits + 1, 0);
    forEachIndex(active_.size(), kRowsPerTask, [&](std::size_t k) {
      for (const RowWord& word : rows_.carriedOf(rows_.rowOf[active_[k]])) {
        const std::atomic_ref mask(read_[word.index - rows_.stages.firstCarriedWord]);
        if (~mask.load(std::memory_order_relaxed) & word.mask) mask.fetch_or(word.mask, std::memory_order_relaxed);
      }
    });
  }
  [[nodiscard]] bool isRead(std::uint32_t node) const {
    return read_[node / RowWord::kBits] >> node % RowWord::kBits & 1;
  }

  void forEachMergedRow(auto isChosen, auto visit) {
    forEachIndex(pairs_.size(), 1, [&](std::size_t pair) {
      if (!isChosen(pair)) return;
      const Pair& rows = pairs_[pair];
      forEachIndex(rows.end - rows.first, kRowsPerTask, [&](std::size_t k) { visit(rows, rows.first + k); });
    });
  }

  /// Collects the columns of a row after a merge, and calls `visit(row, factor)` for each row that is put into it.
  ColumnSet& substitute(const Pair& pair, std::uint32_t row, auto visit) {
    ColumnSet& set = sets_.local();
    const std::uint32_t first = rows_.columnOf(pair.firstNode);
    for (RowWord word : rows_.wordsOf(row)) {
      const std::uint32_t start = word.index * RowWord::kBits;
      const std::uint32_t kept = start >= first                   ? 0
                                 : first - start < RowWord::kBits ? word.mask & ((1U << (first - start)) - 1)
                                                                  : word.mask;
      set.add(word.index, kept);
      word.mask &= ~kept;
      word.firstValue += std::popcount(kept);
      forEachColumn({&word, 1}, [&](std::uint32_t column, std::uint32_t factor) {
        const std::uint32_t source = rows_.rowOf[column - rows_.columnOf(0)];
        for (const RowWord& added : rows_.wordsOf(source)) set.add(added.index, added.mask);
        visit(source, factor);
      });
    }
    return set;
  }

  void measure(const Pair& pair, std::size_t k) {
    const std::uint32_t row = rows_.rowOf[active_[k]];
    Growth growth{.seedsBefore = countColumns(rows_.seedsOf(row)), .carriedBefore = countColumns(rows_.carriedOf(row))};
    substitute(pair, row, [&](std::uint32_t, std::uint32_t) {
      ++growth.sources;
    }).drain(false, [&](std::uint32_t index, std::uint32_t mask) {
      ++growth.words;
      (index < rows_.stages.firstCarriedWord ? growth.seeds : growth.carried) += std::popcount(mask);
    });
    if (growth.sources) growth_[k] = growth;
  }

  [[nodiscard]] Offer offerFor(Moves moves) const {
    const double hop = staging_.terms_per_hop;
    const auto regions = static_cast<double>(regions_.bounds.size() - 1);
    // A last pass has no later ones to share the moves with.
    const double share = static_cast<double>(pairs_.size()) > 1.5 * regions ? kShareOfMove : 1;
    Offer offer{moves, (moves.retire + moves.separate) * regions * hop * share};
    const auto takesPart = [&](std::size_t k) { return !moves.retire || isRead(active_[k]); };
    if (moves.separate) {
      for (std::size_t k = 0; k < active_.size(); ++k) offer.terms += takesPart(k);
      offer.price += offer.terms * kNodePrice;
    }
    double room = static_cast<double>(limits_.bytes) - static_cast<double>(rows_.stages.bytes(valueBytes_)) -
                  (terms_ + offer.terms) * termBytes(valueBytes_);
    for (const Pair& pair : pairs_) {
      double terms = 0;
      double products = 0;
      double bytes = 0;
      std::uint32_t longest = 0;
      std::uint32_t longestBefore = 0;
      for (std::size_t k = pair.first; k < pair.end; ++k) {
        const Growth& row = growth_[k];
        if (!row.sources || !takesPart(k)) continue;
        const std::uint32_t before = row.carriedBefore + (moves.separate ? 1 : row.seedsBefore);
        const std::uint32_t after = row.carried + (moves.separate ? row.sources + 1 : row.seeds);
        const double words = 1.0 * row.words * after / std::max(row.carried + row.seeds, 1U);
        terms += 1.0 * after - before;
        products += words * row.sources;
        bytes += 1.0 * after * valueBytes_ + words * sizeof(RowWord) + row.sources * sizeof(Ref) + 2 * sizeof(StageRow);
        longest = std::max(longest, after);
        longestBefore = std::max(longestBefore, before);
      }
      const double lengthened = std::max(0.0, longest - std::max<double>(longestBefore, kTermsPerHop / 2));
      const double price = terms + kProductPrice * products + (lengthened / kTermsPerHop - 1) * hop;
      bytes += terms * termBytes(valueBytes_);
      offer.lacksRoom |= price < 0 && bytes > room;
      offer.merges.push_back(price < 0 && longest < limits_.operands && bytes <= room);
      if (!offer.merges.back()) continue;
      offer.price += price;
      offer.terms += terms;
      room -= bytes;
    }
    return offer;
  }

  void merge(const std::vector<bool>& merges) {
    Stages& out = rows_.stages;
    StageStep step{static_cast<std::uint32_t>(out.rows.size()), 0, static_cast<std::uint32_t>(out.words.size()), 0};
    std::vector<std::uint32_t> newRow(active_.size(), kNone);
    std::vector<std::uint32_t> firstValue(active_.size());
    std::uint32_t words = step.firstWord;
    auto sources = static_cast<std::uint32_t>(out.sources.size());
    for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
      for (std::size_t k = pairs_[pair].first; merges[pair] && k < pairs_[pair].end; ++k) {
        const Growth& row = growth_[k];
        if (!row.sources) continue;
        newRow[k] = out.rows.size();
        firstValue[k] = out.values;
        out.rows.push_back({words, words + row.words, rows_.rowOf[active_[k]], 0, sources, sources + row.sources});
        words += row.words;
        sources += row.sources;
        out.values += row.seeds + row.carried;
      }
    }
    if (out.values >= kNone) throw TooLarge("over 2^32 staged coefficients");
    out.words.resize(words);
    out.sources.resize(sources);
    forEachMergedRow([&](std::size_t pair) { return merges[pair]; },
                     [&](const Pair& pair, std::size_t k) {
                       if (newRow[k] != kNone) fill(pair, newRow[k], firstValue[k]);
                     });
    for (std::size_t k = 0; k < active_.size(); ++k)
      if (newRow[k] != kNone) rows_.rowOf[active_[k]] = newRow[k];
    step.endRow = out.rows.size();
    step.endWord = words;
    out.steps.push_back(step);

    for (std::size_t pair = 0; pair < pairs_.size(); ++pair)
      if (merges[pair]) stages_[pairs_[pair].later - 1].end = std::exchange(stages_[pairs_[pair].later].end, 0);
  }

  void fill(const Pair& pair, std::uint32_t number, std::uint32_t value) {
    Stages& out = rows_.stages;
    StageRow& row = out.rows[number];
    std::uint32_t source = row.firstSource;
    std::uint32_t word = row.firstWord;
    substitute(pair, row.previous, [&](std::uint32_t added, std::uint32_t factor) {
      if (source == row.firstSource) row.firstFactor = factor;
      out.sources[source++] = added;
    }).drain(true, [&](std::uint32_t index, std::uint32_t mask) {
      out.words[word++] = {index, mask, value, number};
      value += std::popcount(mask);
    });
  }

  Regions regions_;
  StageRows rows_;
  Staging staging_;
  std::size_t valueBytes_;
  StageLimits limits_;
  std::vector<Stage> stages_;
  /// The nodes that have not retired, and for each what this pass would make of its row.
  std::vector<std::uint32_t> active_;
  std::vector<Growth> growth_;
  /// A bit for each node that an active row reads.
  std::vector<std::uint32_t> read_;
  std::vector<Pair> pairs_;
  tbb::enumerable_thread_specific<ColumnSet> sets_;
  /// Of the network, as the rows now are.
  double terms_;
};

}  // namespace

std::size_t Stages::bytes(std::size_t valueBytes) const {
  const auto of = [](const auto&... arrays) { return (std::span(arrays).size_bytes() + ...); };
  const double streams = termBytes(valueBytes) * static_cast<double>(network.inputs.size());
  return of(slopeOffsets, slopeInputs, rows, words, sources, rowOfSeed) + values * valueBytes +
         rows.size() * 2 * sizeof(float) + static_cast<std::size_t>(streams);
}

std::size_t leastStagedBytes(const Dataflow& dataflow, ScalarType type) {
  constexpr std::size_t kBytesPerNode = 150;
  return dataflow.graph.inputs.size() * (2 * bytesOf(type) + 10) + dataflow.nodes.size() * kBytesPerNode;
}

std::optional<Stages> buildStages(const LeveledDataflow& graph, const Linearity& linearity, const Staging& staging,
                                  StageLimits limits) {
  try {
    return Stager(graph.dataflow, linearity, staging, limits).run();
  } catch (const TooLarge&) {
    return std::nullopt;
  }
}

}  // namespace lcd::dag
