#include "dag/packing.h"

#include <array>
#include <atomic>
#include <numeric>

#include "dag/prefetch.h"

namespace lcd::dag {
namespace {

using Cursor = StreamCursor<std::size_t>;

constexpr std::uint32_t placed(Place place, std::uint32_t index) {
  return static_cast<std::uint32_t>(place) << kPlaceShift | index;
}

/// Counts, scans and fills, each in parallel.
class Packer {
 public:
  Packer(const LeveledDataflow& graph, const Chunks& chunks, const Schedule& schedule)
      : dataflow_(graph.dataflow), levels_(graph.levels), chunks_(chunks), schedule_(schedule) {
    for (const NodeKind& kind : dataflow_.kinds) layouts_.emplace_back(kind, dataflow_.checks(kind));
  }

  Packed run() {
    const std::size_t tiles = chunks_.tiles.size();
    std::vector<Extent> starts(tiles + 1);
    const std::size_t tileGrain = grainFor(tiles, dataflow_.nodes.size() / 2);
    forEachIndex(tiles, tileGrain, [&](std::size_t tile) {
      Extent size;
      for (const Chunk& chunk : chunks_.ofTile[tile]) size = after(chunk, size);
      starts[tile + 1] = size;
    });
    for (std::size_t tile = 0; tile < tiles; ++tile) {
      const bool startsLevel =
          tile == 0 || levels_.of[chunks_.tiles[tile][0]] != levels_.of[chunks_.tiles[tile - 1][0]];
      if (isTiled() || startsLevel) packed_.chunkOffsets.push_back(starts[tile].chunks);
      if (isTiled()) packed_.tileSlots = std::max(packed_.tileSlots, chunks_.tiles[tile].size());
      starts[tile + 1].chunks += starts[tile].chunks;
      starts[tile + 1].indices += starts[tile].indices;
      starts[tile + 1].coefficients += starts[tile].coefficients;
    }
    const Extent total = starts.back();
    if (std::max(total.indices, total.coefficients) >= kNone) throw TooLarge("over 2^32 packed operands");
    packed_.chunkOffsets.push_back(total.chunks);
    packed_.chunks.resize(total.chunks);
    packed_.indices.resize(total.indices);
    packed_.coefficients.resize(total.coefficients);
    placed_.resize(total.chunks);
    forEachIndex(tiles, tileGrain, [&](std::size_t tile) { describeChunks(tile, starts[tile]); });
    numberGlobalSlots();
    forEachRange(total.chunks, grainFor(total.chunks, 2 * dataflow_.graph.inputs.size()),
                 [&](std::size_t begin, std::size_t end) {
                   Tile tile;
                   for (std::size_t chunk = begin; chunk < end; ++chunk) fillChunk(chunk, tile);
                 });
    return std::move(packed_);
  }

 private:
  struct Extent {
    std::size_t chunks = 0;
    std::size_t indices = 0;
    std::size_t coefficients = 0;
  };
  /// What the filling of a tile's chunks carries along.
  struct Tile {
    std::uint32_t first;
    /// Each term's number, below the level after which it can be had.
    std::array<std::uint64_t, Dataflow::kMaxTerms> termOrder;
  };

  [[nodiscard]] bool isTiled() const { return schedule_.mode == ExecutionMode::SyncFree; }

  static Cursor cursor(const Chunk& chunk, StreamRows shape, std::size_t first) {
    return {shape, first, chunk.rows, std::size_t{chunk.rows} << chunk.logWidth, chunk.tail};
  }
  [[nodiscard]] Extent after(const Chunk& chunk, const Extent& start) const {
    const KindLayout& layout = layouts_[chunk.kind];
    return {start.chunks + 1, cursor(chunk, layout.indices, start.indices).bodyTerm(chunk.steps, 0, 0),
            cursor(chunk, layout.coefficients, start.coefficients).bodyTerm(chunk.steps, 0, 0)};
  }

  [[nodiscard]] std::span<const Ref> nodesOf(const Chunk& chunk) const {
    return std::span(chunks_.tiles.items).subspan(chunk.first, chunk.rows);
  }
  void prefetchAfter(std::size_t chunk) const {
    if (chunk + 1 < placed_.size()) prefetchInputs(dataflow_.graph, nodesOf(*placed_[chunk + 1]));
  }

  /// Only a node that another tile reads gets a global slot. They are numbered in execution order, for locality.
  void numberGlobalSlots() {
    Buffer<std::uint8_t> isRead = filledBuffer<std::uint8_t>(dataflow_.nodes.size(), 0);
    if (chunks_.tiles.size() > 1) markReadsOfOtherTiles(isRead);
    const Parts parts(isRead.size(), 4 * kLightGrain);
    std::vector<std::uint32_t> firstSlots(parts.size() + 1);
    parts.forEach([&](std::size_t part, std::size_t begin, std::size_t end) {
      firstSlots[part + 1] = std::reduce(isRead.data() + begin, isRead.data() + end, 0U);
    });
    std::partial_sum(firstSlots.begin(), firstSlots.end(), firstSlots.begin());
    packed_.globalSlots = firstSlots.back();
    if (packed_.globalSlots > kIndexMask) throw TooLarge("over 2^30 values that pass between tiles");
    globalSlotAt_.resize(isRead.size());
    parts.forEach([&](std::size_t part, std::size_t begin, std::size_t end) {
      std::uint32_t slot = firstSlots[part];
      for (std::size_t position = begin; position < end; slot += isRead[position++])
        globalSlotAt_[position] = isRead[position] ? slot : kNone;
    });
  }

  void markReadsOfOtherTiles(std::span<std::uint8_t> isRead) const {
    forEachIndex(placed_.size(), grainFor(placed_.size(), dataflow_.graph.inputs.size()), [&](std::size_t number) {
      const Chunk chunk = *placed_[number];
      const std::uint32_t tileFirst = chunk.first - packed_.chunks[number].firstSlot;
      const std::span<const std::uint32_t> positionOf = chunks_.positionOf;
      prefetchAfter(number);
      for (const Ref node : nodesOf(chunk)) {
        for (const Ref input : dataflow_.graph.inputsOf(node)) {
          if (!isNode(input) || positionOf[input] >= tileFirst) continue;
          // Only the first reader takes the cache line from other cores.
          const std::atomic_ref mark(isRead[positionOf[input]]);
          if (!mark.load(std::memory_order_relaxed)) mark.store(1, std::memory_order_relaxed);
        }
      }
    });
  }

  [[nodiscard]] std::uint32_t locate(Ref ref, const OperandSource& source, const Tile& tile) const {
    if (!isNode(ref)) return placed(Place::Array, dataflow_.elements.indexIn(source.array, ref));
    const std::uint32_t position = chunks_.positionOf[ref];
    return position >= tile.first ? placed(Place::TileSlot, position - tile.first)
                                  : placed(Place::GlobalSlot, globalSlotAt_[position]);
  }

  /// Writes a head's or a term's operands, where `indexAt` and `coefficientAt` give the position of each row.
  void write(std::span<const Ref> operands, std::span<const OperandSource> sources, const Tile& tile, auto indexAt,
             auto coefficientAt) {
    int indexRow = 0;
    int coefficientRow = 0;
    packed_.indices[indexAt(0)] = placed(Place::Array, 0);
    for (std::size_t operand = 0; operand < sources.size(); ++operand) {
      if (sources[operand].streamed())
        packed_.coefficients[coefficientAt(coefficientRow++)] = operands[operand];
      else
        packed_.indices[indexAt(indexRow++)] = locate(operands[operand], sources[operand], tile);
    }
  }

  /// Orders a node's terms by when they can be had, so that the last to arrive need the least work after them.
  void orderTerms(std::span<const Ref> terms, std::size_t count, std::size_t arity, Tile& tile) const {
    const std::span order = std::span(tile.termOrder).first(count);
    for (std::size_t term = 0; term < count; ++term) {
      std::uint64_t arrival = 0;
      for (const Ref operand : terms.subspan(term * arity, arity))
        if (isNode(operand)) arrival = std::max<std::uint64_t>(arrival, levels_.of[operand] + 1);
      order[term] = arrival << 32 | term;
    }
    if (!std::ranges::is_sorted(order)) std::ranges::sort(order);
  }

  void fillNode(const Chunk chunk, std::size_t row, const Extent& start, Tile& tile) {
    const Ref number = chunks_.tiles.items[chunk.first + row];
    const Dataflow::Node node = dataflow_.nodes[number];
    const NodeKind& kind = dataflow_.kinds[chunk.kind];
    const KindLayout layout = layouts_[chunk.kind];
    const Cursor indices = cursor(chunk, layout.indices, start.indices);
    const Cursor coefficients = cursor(chunk, layout.coefficients, start.coefficients);
    const auto inputs = dataflow_.graph.inputsOf(number);

    write(
        inputs, kind.head, tile, [&](int k) { return indices.head(k, row); },
        [&](int k) { return coefficients.head(k, row); });
    const auto set = [&](HeadRow which, std::uint32_t value) {
      if (layout.rowOf(which) < layout.indices.head) packed_.indices[indices.head(layout.rowOf(which), row)] = value;
    };
    set(HeadRow::GlobalSlot, globalSlotAt_[chunk.first + row]);
    set(HeadRow::Output, node.outputIndex);
    set(HeadRow::CheckOrder, number);
    set(HeadRow::CheckIndex, node.checkIndex);

    const auto terms = inputs.subspan(kind.head.size());
    if (chunk.steps) orderTerms(terms, node.terms, kind.term.size(), tile);
    for (int k = 0; k < node.terms; ++k) {
      const auto operands =
          terms.subspan((chunk.steps ? static_cast<std::uint32_t>(tile.termOrder[k]) : k) * kind.term.size());
      const int inTail = k - (node.terms - chunk.tail);
      const std::size_t step = k >> chunk.logWidth;
      const std::size_t lane = (row << chunk.logWidth) + (k & ((1 << chunk.logWidth) - 1));
      const auto rowsOf = [&](const Cursor& stream) {
        return [&](int operand) {
          return inTail >= 0 ? stream.tailTerm(inTail, operand, row) : stream.bodyTerm(step, operand, lane);
        };
      };
      write(operands, kind.term, tile, rowsOf(indices), rowsOf(coefficients));
    }
  }

  void fillChunk(std::size_t number, Tile& tile) {
    const Chunk chunk = *placed_[number];
    const PackedChunk& descriptor = packed_.chunks[number];
    const Extent start{number, descriptor.firstIndex, descriptor.firstCoefficient};
    const Extent end = after(chunk, start);
    std::fill(packed_.indices.data() + start.indices, packed_.indices.data() + end.indices, kNone);
    std::fill(packed_.coefficients.data() + start.coefficients, packed_.coefficients.data() + end.coefficients, kNone);
    prefetchAfter(number);
    tile.first = chunk.first - descriptor.firstSlot;
    for (std::size_t row = 0; row < chunk.rows; ++row) fillNode(chunk, row, start, tile);
  }

  void describeChunks(std::size_t tile, Extent start) {
    for (const Chunk& chunk : chunks_.ofTile[tile]) {
      placed_[start.chunks] = &chunk;
      const auto bits = [](BitField field, std::uint32_t value) { return value << field.shift; };

      packed_.chunks[start.chunks] = {
          static_cast<std::uint32_t>(start.indices), static_cast<std::uint32_t>(start.coefficients),
          chunk.first - chunks_.tiles.offsets[tile],
          bits(PackedChunk::kSteps, chunk.steps) | bits(PackedChunk::kKind, chunk.kind) |
              bits(PackedChunk::kRows, chunk.rows) | bits(PackedChunk::kLogWidth, chunk.logWidth) |
              bits(PackedChunk::kTail, chunk.tail)};
      start = after(chunk, start);
    }
  }

  const Dataflow& dataflow_;
  const Levels& levels_;
  const Chunks& chunks_;
  const Schedule& schedule_;
  std::vector<KindLayout> layouts_;
  /// The chunk behind each descriptor.
  Buffer<const Chunk*> placed_;
  Buffer<std::uint32_t> globalSlotAt_;
  Packed packed_;
};

}  // namespace

Packed pack(const LeveledDataflow& graph, const Chunks& chunks, const Schedule& schedule) {
  return Packer(graph, chunks, schedule).run();
}

}  // namespace lcd::dag
