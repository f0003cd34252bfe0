#include "dag/tiles.h"

#include <tbb/collaborative_call_once.h>

#include "dag/coarsening.h"

namespace lcd::dag {
namespace {

constexpr std::size_t kShortestStrand = 8;
constexpr std::size_t kFewestStrandsAbreast = 4;

Buffer<Ref> numbersUpTo(std::size_t count) {
  Buffer<Ref> numbers(count);
  forEachIndex(count, 4 * kLightGrain, [&](std::size_t k) { numbers[k] = k; });
  return numbers;
}

/// Which of `shares` even shares of `total` a position falls in.
struct EvenShares {
  EvenShares(std::size_t shares, std::size_t total)
      : perPosition(static_cast<double>(shares) / static_cast<double>(total)) {}
  std::uint32_t operator()(std::uint32_t position) const {
    return static_cast<std::uint32_t>((position + 0.5) * perPosition);
  }
  double perPosition;
};

/// How many of the groups are worth handing to another core.
std::size_t grainOf(const Groups& groups) { return grainFor(groups.size(), groups.items.size()); }

/// Splits each group evenly into pieces of at most `capacity`, and drops the empty ones.
Groups splitEvenly(Groups groups, std::size_t capacity) {
  Buffer<std::uint32_t> offsets{0};
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const std::size_t size = groups[group].size();
    const std::size_t pieces = (size + capacity - 1) / capacity;
    for (std::size_t piece = 1; piece <= pieces; ++piece)
      offsets.push_back(groups.offsets[group] + size * piece / pieces);
  }
  return {std::move(offsets), std::move(groups.items)};
}

}  // namespace

/// What cross cuts keep whole: strands if the graph has them, and else nodes. Each part is found on first use.
class Tiler::Units {
 public:
  Units(const Graph& graph, const Levels& levels) : nodes_(graph), levels_(levels) {}

  Strands strands() {
    tbb::collaborative_call_once(findsStrands_, [&] { findStrands(); });
    return strands_;
  }
  /// Must come before the members below.
  const Buffer<Ref>& crossOrder() {
    tbb::collaborative_call_once(findsOrder_, [&] {
      strands();
      crossOrder_ = dag::crossOrder(graph());
    });
    return crossOrder_;
  }
  [[nodiscard]] const Graph& graph() const { return strands_.count ? ofStrands_ : nodes_; }
  [[nodiscard]] Ref firstNodeOf(Ref unit) const { return strands_.count ? firstNodes_[unit] : unit; }
  [[nodiscard]] Ref sizeOf(Ref unit) const { return firstNodeOf(unit + 1) - firstNodeOf(unit); }
  [[nodiscard]] Ref unitOf(Ref node) const { return strands_.count ? strandOf_[node] : node; }

 private:
  void findStrands() {
    Groups runs{strandOffsets(levels_.of)};
    if (runs.size() < kFewestStrandsAbreast || runs.size() * kShortestStrand > nodes_.size()) return;
    runs.items = numbersUpTo(nodes_.size());
    strandOf_.resize(nodes_.size());
    forEachIndex(runs.size(), grainOf(runs),
                 [&](std::size_t run) { std::fill_n(&strandOf_[runs.offsets[run]], runs[run].size(), run); });
    ofStrands_ = quotient(nodes_, runs, strandOf_);
    if (Levels(ofStrands_).nodes.size() * kFewestStrandsAbreast > runs.size()) return;
    std::vector<Ref> reaches(runs.size());
    for (const Ref strand : upTo(runs.size()))
      for (const Ref input : ofStrands_.inputsOf(strand)) reaches[strand] = std::max(reaches[strand], strand - input);
    const auto median = reaches.begin() + std::ssize(reaches) / 2;
    std::ranges::nth_element(reaches, median);
    strands_ = {runs.size(), static_cast<double>(*median)};
    firstNodes_ = std::move(runs.offsets);
  }

  const Graph& nodes_;
  const Levels& levels_;
  tbb::collaborative_once_flag findsStrands_;
  tbb::collaborative_once_flag findsOrder_;
  Strands strands_;
  Buffer<Ref> firstNodes_;
  Buffer<Ref> strandOf_;
  Graph ofStrands_;
  Buffer<Ref> crossOrder_;
};

Tiler::Tiler(const Graph& graph, const Levels& levels)
    : graph_(graph), levels_(levels), units_(std::make_unique<Units>(graph, levels)) {}

Tiler::~Tiler() = default;

Tiler::Strands Tiler::strands() const { return units_->strands(); }

Groups Tiler::cutAcross(const Tiling& tiling) const {
  const Buffer<Ref>& across = units_->crossOrder();
  const Units& units = *units_;
  const EvenShares slabOf(tiling.slabs, graph_.size());
  const Groups slabs = groupBy(across, tiling.slabs, [&](Ref unit) { return slabOf(units.firstNodeOf(unit)); });
  Buffer<std::uint32_t> cellOf(across.size());
  forEachIndex(slabs.size(), grainOf(slabs), [&](std::size_t slab) {
    std::uint32_t total = 0;
    for (const Ref unit : slabs[slab]) total += units.sizeOf(unit);
    const EvenShares crossSlabOf(tiling.cross_slabs, std::max(total, 1U));
    for (std::uint32_t before = 0; const Ref unit : slabs[slab]) {
      cellOf[unit] = slab * tiling.cross_slabs + crossSlabOf(before);
      before += units.sizeOf(unit);
    }
  });
  const std::size_t count = std::size_t{slabs.size()} * tiling.cross_slabs;
  const Groups cells = groupBy(upTo(across.size()), count, [&](Ref unit) { return cellOf[unit]; });

  // Cells go in the order in which they can start, so that few of them hold a multiprocessor only to wait.
  const Graph between = quotient(units.graph(), cells, cellOf);
  std::vector<std::uint32_t> startOf(count);
  forEachIndex(count, grainOf(cells), [&](Ref cell) {
    const auto firstLevel = [&](Ref unit) { return levels_.of[units.firstNodeOf(unit)]; };
    if (!cells[cell].empty()) startOf[cell] = firstLevel(std::ranges::min(cells[cell], {}, firstLevel));
  });
  for (const Ref cell : upTo(count))
    for (const Ref input : between.inputsOf(cell)) startOf[cell] = std::max(startOf[cell], startOf[input]);
  const Groups byStart = groupBy(upTo(count), levels_.nodes.size(), [&](Ref cell) { return startOf[cell]; });
  std::vector<std::uint32_t> rankOf(count);
  for (const Ref rank : upTo(count)) rankOf[byStart.items[rank]] = rank;
  return groupBy(levels_.nodes.items, count, [&](Ref node) { return rankOf[cellOf[units.unitOf(node)]]; });
}

Groups Tiler::cut(const Tiling& tiling) const {
  if (graph_.size() == 0) return {{0}, {}};
  return splitEvenly(tiling.cross_slabs > 1
                         ? cutAcross(tiling)
                         : groupBy(levels_.nodes.items, tiling.slabs, EvenShares(tiling.slabs, graph_.size())),
                     tiling.capacity);
}

Groups Tiler::cutLevels(std::size_t capacity) const { return splitEvenly(levels_.nodes, capacity); }

}  // namespace lcd::dag
