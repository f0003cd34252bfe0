#include "dag/packing.h"

#include <atomic>
#include <numeric>

#include "dag/chunk_writer.h"
#include "dag/prefetch.h"

namespace lcd::dag {
namespace {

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
                 [&](std::size_t begin, std::size_t end) { fillChunks(begin, end); });
    return std::move(packed_);
  }

 private:
  struct Extent {
    std::size_t chunks = 0;
    std::size_t indices = 0;
    std::size_t coefficients = 0;
  };

  [[nodiscard]] bool isTiled() const { return schedule_.mode == ExecutionMode::SyncFree; }

  [[nodiscard]] Extent after(const Chunk& chunk, const Extent& start) const {
    const KindLayout& layout = layouts_[chunk.kind];
    return {start.chunks + 1, start.indices + cursorOf(chunk, layout.indices).bodyTerm(chunk.steps, 0, 0),
            start.coefficients + cursorOf(chunk, layout.coefficients).bodyTerm(chunk.steps, 0, 0)};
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

  void fillChunks(std::size_t begin, std::size_t end) {
    ChunkWriter writer(dataflow_, levels_.of, chunks_, globalSlotAt_, schedule_.unroll);
    for (std::size_t number = begin; number < end; ++number) {
      const Chunk chunk = *placed_[number];
      const PackedChunk& descriptor = packed_.chunks[number];
      const Extent size = after(chunk, {});
      prefetchAfter(number);
      writer.write(chunk, layouts_[chunk.kind], chunk.first - descriptor.firstSlot,
                   std::span(packed_.indices).subspan(descriptor.firstIndex, size.indices),
                   std::span(packed_.coefficients).subspan(descriptor.firstCoefficient, size.coefficients));
    }
  }

  void describeChunks(std::size_t tile, Extent start) {
    for (const Chunk& chunk : chunks_.ofTile[tile]) {
      placed_[start.chunks] = &chunk;
      packed_.chunks[start.chunks] = {
          static_cast<std::uint32_t>(start.indices), static_cast<std::uint32_t>(start.coefficients),
          chunk.first - chunks_.tiles.offsets[tile],
          PackedChunk::kSteps.with(chunk.steps) | PackedChunk::kKind.with(chunk.kind) |
              PackedChunk::kRows.with(chunk.rows) | PackedChunk::kLogWidth.with(chunk.logWidth) |
              PackedChunk::kTail.with(chunk.tail)};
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
