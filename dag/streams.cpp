#include "dag/streams.h"

namespace lcd::dag {
namespace {

std::uint64_t& at(TileStart& tile, TileField field) { return tile[static_cast<int>(field)]; }

class StreamWriter {
 public:
  StreamWriter(const LeveledDataflow& graph, const TileGraph& tiles)
      : dataflow_(graph.dataflow), levels_(graph.levels), tiles_(tiles), runsOf_(tiles.tiles.size()) {}

  Streams run() && {
    const std::size_t count = tiles_.tiles.size();
    result_.tiles.resize(count + 1);
    result_.nodes.resize(dataflow_.nodes.size());
    forEachIndex(count, 1, [&](std::size_t tile) { formRuns(tile); });
    for (std::size_t tile = 0; tile < count; ++tile) {
      std::ranges::transform(result_.tiles[tile], result_.tiles[tile + 1], result_.tiles[tile + 1].begin(),
                             std::plus());
      result_.runs.insert(result_.runs.end(), runsOf_[tile].begin(), runsOf_[tile].end());
    }
    result_.indices.resize(at(result_.tiles.back(), TileField::Index));
    result_.coefficients.resize(at(result_.tiles.back(), TileField::Coefficient));
    if (std::ranges::any_of(dataflow_.kinds, [&](const NodeKind& kind) { return dataflow_.checks(kind); }))
      result_.checks.resize(dataflow_.nodes.size());
    forEachIndex(count, 1, [&](std::size_t tile) { fill(tile); });
    return std::move(result_);
  }

 private:
  /// Leaves the tile's sizes in the next one's entry.
  void formRuns(std::size_t tile) {
    std::vector<std::pair<std::uint64_t, Ref>> sorted;
    sorted.reserve(tiles_.tiles[tile].size());
    for (const Ref node : tiles_.tiles[tile])
      sorted.emplace_back(
          std::uint64_t{levels_.of[node]} << 32 | dataflow_.nodes[node].kind << 16 | dataflow_.nodes[node].terms, node);
    if (!std::ranges::is_sorted(sorted)) std::ranges::sort(sorted);

    std::vector<Run>& runs = runsOf_[tile];
    for (std::uint32_t position = tiles_.tiles.offsets[tile]; const auto& [key, number] : sorted) {
      const Dataflow::Node& node = dataflow_.nodes[number];
      if (runs.empty() || runs.back().kind != node.kind || runs.back().terms != node.terms)
        runs.push_back({0, node.terms, node.kind});
      ++runs.back().nodes;
      result_.nodes[position] = number;
      placeOf_[number] = hasHome_ ? node.outputIndex : position;
      ++position;
    }

    TileStart& size = result_.tiles[tile + 1];
    at(size, TileField::Run) = runs.size();
    at(size, TileField::Position) = sorted.size();
    at(size, TileField::Producer) = tiles_.producers.inputsOf(tile).size();
    for (const Run& run : runs) {
      const NodeKind& kind = dataflow_.kinds[run.kind];
      const std::size_t streamed = std::ranges::count_if(kind.head, &OperandSource::streamed) +
                                   run.terms * std::ranges::count_if(kind.term, &OperandSource::streamed);
      at(size, TileField::Coefficient) += run.nodes * streamed;
      at(size, TileField::Index) +=
          run.nodes * ((kind.output >= 0) + kind.head.size() + run.terms * kind.term.size() - streamed);
    }
  }

  /// The term whose operands were computed last. It is added last, so that the others need not wait for it.
  [[nodiscard]] std::size_t latestTerm(std::span<const Ref> terms, std::size_t arity) const {
    std::size_t latest = terms.size() - 1;
    std::uint32_t level = 0;
    for (std::size_t operand = 0; operand < terms.size(); ++operand) {
      if (!isNode(terms[operand]) || levels_.of[terms[operand]] < level) continue;
      level = levels_.of[terms[operand]];
      latest = operand;
    }
    return latest / arity;
  }

  void fill(std::size_t tile) {
    std::uint32_t* index = result_.indices.data() + at(result_.tiles[tile], TileField::Index);
    Ref* coefficient = result_.coefficients.data() + at(result_.tiles[tile], TileField::Coefficient);
    const auto write = [&](std::span<const OperandSource> sources, const Ref* operand) {
      for (const OperandSource& source : sources) {
        const Ref ref = *operand++;
        if (source.streamed())
          *coefficient++ = ref;
        else if (isNode(ref))
          *index++ = placeOf_[ref];
        else
          *index++ = dataflow_.elements.indexIn(source.array, ref) | (source.nodes ? kElementBit : 0);
      }
    };
    for (std::uint32_t position = tiles_.tiles.offsets[tile]; position < tiles_.tiles.offsets[tile + 1]; ++position) {
      const Ref number = result_.nodes[position];
      const Dataflow::Node& node = dataflow_.nodes[number];
      const NodeKind& kind = dataflow_.kinds[node.kind];
      if (!result_.checks.empty()) result_.checks[position] = {number, static_cast<std::uint32_t>(node.checkIndex)};
      if (kind.output >= 0) *index++ = node.outputIndex;
      write(kind.head, dataflow_.graph.inputsOf(number).data());
      const auto terms = dataflow_.graph.inputsOf(number).subspan(kind.head.size());
      if (terms.empty()) continue;
      const std::size_t arity = kind.term.size();
      const std::size_t latest = latestTerm(terms, arity);
      for (std::size_t term = 0; term < node.terms; ++term)
        if (term != latest) write(kind.term, &terms[term * arity]);
      write(kind.term, &terms[latest * arity]);
    }
  }

  const Dataflow& dataflow_;
  const Levels& levels_;
  const TileGraph& tiles_;
  bool hasHome_ = homeOfValues(dataflow_.kinds) >= 0;
  Buffer<std::uint32_t> placeOf_ = Buffer<std::uint32_t>(dataflow_.nodes.size());
  std::vector<std::vector<Run>> runsOf_;
  Streams result_;
};

}  // namespace

int homeOfValues(std::span<const NodeKind> kinds) {
  const int first = kinds.front().output;
  return std::ranges::all_of(kinds, [&](const NodeKind& kind) { return kind.output == first; }) ? first : -1;
}

Streams formStreams(const LeveledDataflow& graph, const TileGraph& tiles) { return StreamWriter(graph, tiles).run(); }

}  // namespace lcd::dag
