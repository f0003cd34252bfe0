#include "runtime/stream_graph.h"

#include "dag/placement.h"

#include "codegen/stream_kernel.h"
#include "dag/packed_layout.h"
#include "dag/streams.h"

namespace lcd::runtime {

StreamGraph::StreamGraph(const Planning& planning, const dag::LeveledDataflow& graph, const Tiling& tiling) {
  using codegen::StreamWord;
  const dag::Dataflow& dataflow = graph.dataflow;
  const dag::TileGraph tiles(graph, tiling);
  dag::Streams streams = formStreams(graph, tiles);
  placed = summarise(tiles.tiles, graph.levels);
  if (planning.loop.options().validate_dag_endpoints)
    validatedEdges = dag::validateEndpoints(dataflow.graph, streams.nodes);

  Workspace& workspace = planning.workspace;
  const std::int64_t count = std::ssize(tiles.order);
  words.set(KernelWord::End, count);
  words.set(StreamWord::Order, workspace.copyOf(tiles.order));
  words.set(StreamWord::Producers, workspace.copyOf(tiles.producers.inputs));
  words.set(StreamWord::Tiles, workspace.copyOf(streams.tiles));
  words.set(StreamWord::Runs, workspace.copyOf(streams.runs));
  // Long rows run at the speed of the cache that their streams fit in.
  const bool isNarrow = std::ranges::all_of(streams.indices, [](std::uint32_t index) { return index <= UINT16_MAX; });
  indexBytes = isNarrow ? sizeof(std::uint16_t) : sizeof(std::uint32_t);
  words.set(StreamWord::Indices,
            isNarrow ? workspace.copyOf(dag::Buffer<std::uint16_t>(streams.indices.begin(), streams.indices.end()))
                     : workspace.copyOf(streams.indices));
  words.set(StreamWord::Checks, workspace.copyOf(streams.checks));
  if (dag::homeOfValues(dataflow.kinds) < 0)
    words.set(StreamWord::Slots,
              workspace.allocate(dataflow.nodes.size() * dag::CellSizes(dataflow).slotWords * sizeof(Word)));
  flagBytes = count * sizeof(std::uint32_t);
  threads = planning.schedule.serial ? 1 : blocksFor(count, 1, planning.loop.device().facts());
  coefficients = std::move(streams.coefficients);
}

}  // namespace lcd::runtime
