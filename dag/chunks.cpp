#include "dag/chunks.h"

namespace lcd::dag {
namespace {

class TileChunker {
 public:
  TileChunker(const LeveledDataflow& graph, const Schedule& schedule, int lanes, Chunks& chunks)
      : nodes_(graph.dataflow.nodes), levelOf_(graph.levels.of), schedule_(schedule), lanes_(lanes), chunks_(chunks) {}

  std::vector<Chunk> run(std::size_t tile) {
    const std::span<const Ref> items = chunks_.tiles[tile];
    // These loads miss the cache, so they get a loop without branches.
    keys_.resize(items.size());
    levels_.resize(items.size());
    for (std::size_t k = 0; k < items.size(); ++k) {
      const Dataflow::Node& node = nodes_[items[k]];
      // By kind, and then longest first, so that a chunk's nodes need about the same width.
      keys_[k] = (std::uint64_t{node.kind} << 16 | (0xffffU - node.terms)) << 32 | items[k];
      levels_[k] = levelOf_[items[k]];
    }
    found_.clear();
    for (std::size_t begin = 0, end = 0; begin < items.size(); begin = end) {
      while (end < items.size() && levels_[end] == levels_[begin]) ++end;
      addLevel(std::span(keys_).subspan(begin, end - begin), chunks_.tiles.offsets[tile] + begin);
    }
    return {found_.begin(), found_.end()};
  }

 private:
  void addLevel(std::span<std::uint64_t> keys, std::uint32_t first) {
    if (!std::ranges::is_sorted(keys)) std::ranges::sort(keys);
    for (std::size_t next = 0; next < keys.size();) {
      const Dataflow::Node& longest = nodes_[static_cast<Ref>(keys[next])];
      Chunk chunk = shapeFor(longest.terms, schedule_, lanes_);
      chunk.kind = longest.kind;
      chunk.first = first + next;
      const std::size_t end = std::min(keys.size(), next + (lanes_ >> chunk.logWidth));
      for (; next < end && keys[next] >> 48 == chunk.kind; ++next) {
        const auto node = static_cast<Ref>(keys[next]);
        chunks_.tiles.items[first + next] = node;
        chunks_.positionOf[node] = first + next;
      }
      chunk.rows = first + next - chunk.first;
      found_.push_back(chunk);
    }
  }

  std::span<const Dataflow::Node> nodes_;
  std::span<const std::uint32_t> levelOf_;
  const Schedule& schedule_;
  int lanes_;
  Chunks& chunks_;
  Buffer<std::uint64_t> keys_;
  Buffer<std::uint32_t> levels_;
  Buffer<Chunk> found_;
};

}  // namespace

Chunk shapeFor(int terms, const Schedule& schedule, int lanes) {
  const int tail = terms <= std::max(kUsualTail, schedule.tail) ? terms : schedule.tail;
  const int body = terms - tail;
  int logWidth = 0;
  while ((2 << logWidth) <= lanes && body > schedule.unroll << logWidth) ++logWidth;
  return {.steps = static_cast<std::uint16_t>((body + (1 << logWidth) - 1) >> logWidth),
          .logWidth = static_cast<std::uint8_t>(logWidth),
          .tail = static_cast<std::uint8_t>(tail)};
}

Chunks formChunks(const LeveledDataflow& graph, const Schedule& schedule, int lanes) {
  const auto& nodes = graph.dataflow.nodes;
  Chunks chunks{schedule.mode == ExecutionMode::Wavefront ? graph.tiler.cutLevels(schedule.tiling.capacity)
                                                          : graph.tiler.cut(schedule.tiling)};
  chunks.ofTile.resize(chunks.tiles.size());
  chunks.positionOf.resize(nodes.size());
  forEachRange(chunks.tiles.size(), grainFor(chunks.tiles.size(), 4 * nodes.size()),
               [&](std::size_t begin, std::size_t end) {
                 TileChunker chunker(graph, schedule, lanes, chunks);
                 for (std::size_t tile = begin; tile < end; ++tile) chunks.ofTile[tile] = chunker.run(tile);
               });
  return chunks;
}

}  // namespace lcd::dag
