#include "scheduler/chunk_graph.h"

#include <array>

#include "dag/prefetch.h"

namespace lcd::scheduler {
namespace {

/// Values at most this far apart come in one memory transaction.
constexpr std::uint32_t kNeighbourhood = 4;

/// Orders values by level and then by position. 0 is none.
using Depth = std::uint64_t;

class Summariser {
 public:
  Summariser(const dag::LeveledDataflow& graph, const dag::Chunks& chunks, std::span<const std::uint32_t> chunkAt)
      : graph_(graph), chunks_(chunks), chunkAt_(chunkAt) {}

  [[nodiscard]] ChunkGraph::Entry operator()(dag::Chunk chunk, std::uint32_t tileFirst) const {
    // Positions count from 1 here.
    std::uint32_t lastInTile = 0;
    std::uint32_t lastRemote = 0;
    Depth deepestRemote = 0;
    Depth beforeSum = 0;
    std::uint32_t remoteRuns = 0;
    std::array<std::uint32_t, 16> previousRemote{};
    const std::span<const dag::Ref> rest = std::span(chunks_.tiles.items).subspan(chunk.first);
    prefetchInputs(graph_.dataflow.graph,
                   rest.subspan(chunk.rows, std::min<std::size_t>(chunk.rows, rest.size() - chunk.rows)));
    for (const dag::Ref node : rest.first(chunk.rows)) {
      std::array<Depth, dag::kMaxTail + 1> deepest{};
      for (std::size_t operand = 0; const dag::Ref input : graph_.dataflow.graph.inputsOf(node)) {
        if (!dag::isNode(input)) continue;
        const std::uint32_t position = chunks_.positionOf[input] + 1;
        const auto depthOf = [&] { return Depth{graph_.levels.of[input]} << 32 | position; };
        if (position > tileFirst) {
          lastInTile = std::max(lastInTile, position);
        } else {
          lastRemote = std::max(lastRemote, position);
          deepestRemote = std::max(deepestRemote, depthOf());
          const std::uint32_t previous = std::exchange(previousRemote[operand % previousRemote.size()], position);
          remoteRuns += position - previous + kNeighbourhood > 2 * kNeighbourhood;
        }
        ++operand;
        if (chunk.steps == 0) continue;
        Depth depth = depthOf();
        for (Depth& kept : deepest) {
          const Depth deeper = depth > kept ? depth : kept;
          depth ^= kept ^ deeper;
          kept = deeper;
        }
      }
      beforeSum = std::max(beforeSum, deepest[chunk.tail]);
    }
    const auto capped = [](std::uint32_t count) { return static_cast<std::uint16_t>(std::min(count, 0xffffU)); };
    return {producerAt(lastInTile),
            producerAt(deepestRemote),
            producerAt(lastRemote),
            producerAt(beforeSum),
            capped(remoteRuns),
            chunk.steps,
            chunk.rows,
            chunk.logWidth};
  }

 private:
  [[nodiscard]] ChunkGraph::Producer producerAt(std::uint32_t position) const {
    return position ? chunkAt_[position - 1] : dag::kNone;
  }

  const dag::LeveledDataflow& graph_;
  const dag::Chunks& chunks_;
  std::span<const std::uint32_t> chunkAt_;
};

}  // namespace

ChunkGraph::ChunkGraph(const dag::LeveledDataflow& graph, const dag::Chunks& chunks) {
  for (std::size_t tile = 0; tile < chunks.tiles.size(); ++tile) {
    tileOffsets.push_back(tileOffsets.back() + chunks.ofTile[tile].size());
    largestTile = std::max(largestTile, chunks.tiles[tile].size());
  }
  entries.resize(tileOffsets.back());
  const auto forEachChunk = [&](std::size_t work, const auto& visit) {
    dag::forEachRange(entries.size(), dag::grainFor(entries.size(), work), [&](std::size_t begin, std::size_t end) {
      std::size_t tile = std::ranges::upper_bound(tileOffsets, begin) - tileOffsets.begin() - 1;
      for (std::size_t number = begin; number < end; ++number) {
        tile += number == tileOffsets[tile + 1];
        visit(number, chunks.ofTile[tile][number - tileOffsets[tile]], chunks.tiles.offsets[tile]);
      }
    });
  };

  dag::Buffer<std::uint32_t> chunkAt(chunks.positionOf.size());
  forEachChunk(chunkAt.size() / 4, [&](std::size_t number, const dag::Chunk& chunk, std::uint32_t) {
    std::fill_n(&chunkAt[chunk.first], chunk.rows, number);
  });
  const Summariser summarise(graph, chunks, chunkAt);
  forEachChunk(graph.dataflow.graph.inputs.size(),
               [&](std::size_t number, const dag::Chunk& chunk, std::uint32_t tileFirst) {
                 entries[number] = summarise(chunk, tileFirst);
               });
}

}  // namespace lcd::scheduler
