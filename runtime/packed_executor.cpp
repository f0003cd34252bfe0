#include <bit>
#include <cmath>
#include <map>

#include "dag/packing.h"
#include "runtime/staged_graph.h"
#include "runtime/stream_graph.h"
#include "scheduler/occupancy.h"

namespace lcd::runtime {
namespace {

using codegen::PackedWord;
using codegen::RefreshWord;

/// Less work than this is not worth waking another CPU thread for.
constexpr std::int64_t kChunksPerCpuThread = 1024;
constexpr std::size_t kMostColumns = 32;
/// A panel keeps its terms in registers for this many.
constexpr std::size_t kColumnsOfPanel = 8;

class PackedExecutor final : public Executor {
 public:
  explicit PackedExecutor(const Planning& planning)
      : signature_(planning.loop.signature()),
        compiler_(planning.loop.compiler()),
        device_(planning.loop.device().facts()),
        workspace_(planning.workspace),
        schedule_(planning.schedule) {
    for (std::size_t number = 0; number < planning.launcher.instances().size(); ++number)
      instances_.push_back(prepare(planning, number));
  }

  void launch(std::size_t instance, Words& words, Stream stream) override {
    const Graph& graph = instances_[instance];
    if (graph.nodes == 0) return;
    readInPlace(words);
    for (const auto& [read, written] : graph.hazards) {
      if (words.of(read, Field::Extra) != words.of(written, Field::Data)) continue;
      const std::size_t bytes = words.of(read, Field::Size) * bytesOf(signature_.entities[read].type);
      workspace_.backend().copy(pointerTo(snapshots_.at(read)), pointerTo(words.of(read, Field::Data)), bytes, stream);
      words.of(read, Field::Extra) = snapshots_.at(read);
    }
    if (graph.seedKernel) computeSeeds(graph, words, stream);
    start(graph, graph.one, 1, words, stream);
  }

  std::size_t reserveColumns(std::size_t columns, std::size_t budget, Stream stream) override {
    Graph& graph = instances_.front();
    if (graph.nodes == 0 || graph.seedKernel || device_.lanes == 1) return 1;
    const std::size_t affordable = std::min(budget / (graph.allSlotBytes() + codegen::kTicketStride), kMostColumns);
    if (std::min(columns, affordable) > std::max<std::size_t>(graph.many.columns, 1)) {
      codegen::PackedVariant variant = graph.variant;
      variant.columns = graph.staged ? static_cast<int>(std::min(kColumnsOfPanel, affordable)) : 1;
      const std::size_t groups = std::min<std::size_t>(ceilDiv(columns, variant.columns), affordable / variant.columns);
      if (groups * variant.columns > graph.many.columns)
        graph.many = signalsFor(graph, variant, groups * variant.columns, stream);
    }
    return std::max<std::size_t>(graph.many.columns, 1);
  }

  bool launchColumns(std::size_t columns, Words& words, Stream stream) override {
    const Graph& graph = instances_.front();
    for (const auto& [read, written] : graph.hazards)
      if (words.of(read, Field::Data) == words.of(written, Field::Data)) return false;
    readInPlace(words);
    start(graph, graph.many, columns, words, stream);
    return true;
  }

  void refresh(const Words& arrays, Stream stream) override {
    for (const Graph& graph : instances_) {
      Words words = arrays;
      graph.refreshWords.writeTo(words);
      if (graph.staged) graph.staged->refresh(words, stream);
      if (!graph.refreshKernel) continue;
      const Grid grid = refreshGrid(words[KernelWord::End], device_);
      words[KernelWord::Blocks] = grid.blocks;
      words.setPhaseScalars({});
      graph.refreshKernel->launch(grid, words.all(), stream);
    }
  }

  [[nodiscard]] std::optional<StageStatistics> stages(Stream stream) const override {
    std::optional<StageStatistics> total;
    for (const Graph& graph : instances_) {
      if (!graph.staged) continue;
      const StageStatistics part = graph.staged->statistics(stream);
      const StageStatistics sum = total.value_or(StageStatistics());
      total = {sum.stages + part.stages, sum.hops + part.hops, sum.terms + part.terms,
               std::isnan(part.growth) ? part.growth : std::max(sum.growth, part.growth),
               sum.fell_back || part.fell_back};
    }
    return total;
  }

 private:
  /// A kernel, with tickets and slots for some columns.
  struct Signals {
    std::shared_ptr<const Kernel> kernel;
    std::size_t columns = 0;
    int columnsOfBlock = 1;
    Word tickets = 0;
    Word slots = 0;
  };
  struct Graph {
    [[nodiscard]] std::size_t allSlotBytes() const { return slotBytes + (staged ? staged->slotBytes() : 0); }

    std::size_t phase = 0;
    codegen::PackedVariant variant;
    Signals one;
    Signals many;
    std::shared_ptr<const Kernel> refreshKernel;
    std::size_t nodes = 0;
    std::int64_t blocks = 0;
    std::size_t sharedBytes = 0;
    std::vector<std::uint32_t> levelOffsets;
    /// Arrays that must be read from a snapshot if they are the same memory as one that is written.
    std::vector<std::pair<int, int>> hazards;
    WordList words;
    WordList refreshWords;
    std::size_t slotBytes = 0;
    std::optional<StagedGraph> staged;
    std::shared_ptr<const Kernel> seedKernel;
    WordList seedWords;
  };

  void readInPlace(Words& words) const {
    for (std::size_t id = 0; id < signature_.entities.size(); ++id)
      if (signature_.entities[id].isSharedArray()) words.of(id, Field::Extra) = words.of(id, Field::Data);
  }

  /// For the independent chunks from `First` to `End`.
  [[nodiscard]] std::int64_t blocksForChunks(Words& words) const {
    const std::int64_t perBlock = device_.lanes > 1 ? schedule_.threads_per_block / device_.lanes : kChunksPerCpuThread;
    return blocksFor(ceilDiv(words[KernelWord::End] - words[KernelWord::First], perBlock), schedule_.threads_per_block,
                     device_);
  }

  void enqueue(const Kernel& kernel, std::int64_t blocks, std::int64_t groups, std::size_t sharedBytes, Words& words,
               Stream stream) const {
    words[KernelWord::Blocks] = blocks;
    kernel.launch({blocks * groups, schedule_.threads_per_block, sharedBytes}, words.all(), stream);
  }

  void computeSeeds(const Graph& graph, Words& words, Stream stream) const {
    graph.words.writeTo(words);
    graph.seedWords.writeTo(words);
    enqueue(*graph.seedKernel, blocksForChunks(words), 1, 0, words, stream);
  }

  /// The tiles' own streams serve, since a seed is a node's value where all other nodes are zero.
  void prepareSeeds(Graph& graph, const dag::Chunks& chunks, ScalarType type) {
    std::vector<std::uint32_t> starts;
    for (const auto& ofTile : chunks.ofTile)
      for (const dag::Chunk& chunk : ofTile) starts.push_back(chunk.first);
    graph.words.set(codegen::PanelWord::Seeds, workspace_.allocate(graph.nodes * bytesOf(type)));
    graph.seedWords.set(KernelWord::First, 0);
    graph.seedWords.set(KernelWord::End, starts.size());
    graph.seedWords.set(codegen::SeedWord::ChunkStarts, workspace_.copyOf(starts));
    graph.seedWords.set(codegen::SeedWord::Nodes, workspace_.copyOf(chunks.tiles.items));
    codegen::PackedVariant variant = graph.variant;
    variant.syncFree = false;
    variant.seeds = type;
    graph.seedKernel = load(compiler_.packedKernel(graph.phase, variant));
  }

  void start(const Graph& graph, const Signals& signals, std::int64_t columns, Words& words, Stream stream) const {
    graph.words.writeTo(words);
    if (graph.staged) graph.staged->words().writeTo(words);
    words[KernelWord::Tickets] = signals.tickets;
    words[PackedWord::GlobalSlots] = signals.slots;
    words[codegen::PanelWord::Slots] = signals.slots + signals.columns * graph.slotBytes;
    words[PackedWord::Columns] = columns;
    const std::int64_t groups = ceilDiv(columns, signals.columnsOfBlock);
    if (schedule_.mode == ExecutionMode::SyncFree)
      enqueue(*signals.kernel, graph.blocks, groups, graph.sharedBytes, words, stream);
    for (std::size_t level = 1; level < graph.levelOffsets.size(); ++level) {
      words[KernelWord::First] = graph.levelOffsets[level - 1];
      words[KernelWord::End] = graph.levelOffsets[level];
      enqueue(*signals.kernel, blocksForChunks(words), groups, 0, words, stream);
    }
    words[KernelWord::SerialBase] += graph.nodes;
  }

  Signals signalsFor(const Graph& graph, const codegen::PackedVariant& variant, std::size_t columns, Stream stream) {
    const Fill tickets{workspace_.allocate(columns * codegen::kTicketStride), columns * codegen::kTicketStride, 0};
    const Fill slots{workspace_.allocate(columns * graph.allSlotBytes()), columns * graph.allSlotBytes(), 0xff};
    for (const Fill& fill : {tickets, slots}) fill.enqueue(workspace_.backend(), stream);
    return {load(compiler_.packedKernel(graph.phase, variant)), columns, std::max(variant.columns, 1), tickets.address,
            slots.address};
  }

  std::shared_ptr<const Kernel> load(const std::string& module) {
    return workspace_.backend().load(note(kernels, module));
  }

  Graph prepare(const Planning& planning, std::size_t number) {
    const std::size_t phase = planning.launcher.instances()[number].phase;
    const auto& [leveled, constants] = planning.inspection.packedGraph(number);
    const dag::Dataflow& dataflow = leveled->dataflow;
    note(inspectors, compiler_.dataflowInspector(phase));
    Graph graph{phase, {device_}};
    graph.nodes = dataflow.nodes.size();
    if (graph.nodes == 0) return graph;

    // The schedule was chosen for the largest graph; a smaller one gets fewer tiles of the same size.
    Schedule schedule = schedule_;
    schedule.tiling.capacity = std::min(schedule.tiling.capacity, scheduler::maxTileCapacity(device_, dataflow));
    if (std::cmp_less_equal(graph.nodes * 2, planning.inspection.dataflow()->dataflow.nodes.size()))
      schedule.tiling = {static_cast<int>(ceilDiv(graph.nodes, schedule.tiling.capacity)), 1, schedule.tiling.capacity};
    const dag::CellSizes cells(dataflow);
    graph.variant = {device_,
                     schedule.mode == ExecutionMode::SyncFree,
                     1,
                     schedule.unroll,
                     cells.slotWords,
                     cells.coefficientBytes,
                     dataflow.kinds};
    const dag::Buffer<dag::Ref> refs = StreamGraph::suits(schedule, device_)
                                           ? layOutStreams(planning, *leveled, schedule, graph)
                                           : layOutChunks(planning, number, schedule, graph);
    const Word coefficients = workspace_.allocate(refs.size() * cells.coefficientBytes);
    const Word constantsAt = workspace_.copyOf(constants);
    graph.words.set(PackedWord::Coefficients, coefficients);
    graph.words.set(PackedWord::Constants, constantsAt);
    graph.one = signalsFor(graph, graph.variant, 1, workspace_.stream());
    findHazards(planning, dataflow, graph);

    graph.refreshWords.set(KernelWord::End, refs.size());
    graph.refreshWords.set(RefreshWord::Refs, workspace_.copyOf(refs));
    graph.refreshWords.set(RefreshWord::Coefficients, coefficients);
    graph.refreshWords.set(RefreshWord::Constants, constantsAt);
    graph.refreshWords.set(RefreshWord::FirstConstant, dataflow.elements.refOf(signature_.entities.size(), 0));
    for (std::size_t id = 0; id < signature_.entities.size(); ++id)
      if (signature_.entities[id].role == Role::Fixed)
        graph.refreshWords.set(wordOf(signature_.entities[id], Field::Extra), dataflow.elements.refOf(id, 0));
    if (!refs.empty())
      graph.refreshKernel = load(compiler_.refreshKernel({device_, refreshThreads(device_), cells.coefficientBytes}));
    return graph;
  }

  /// These give the element that belongs at each place of the coefficient stream.
  dag::Buffer<dag::Ref> layOutStreams(const Planning& planning, const dag::LeveledDataflow& leveled,
                                      const Schedule& schedule, Graph& graph) {
    StreamGraph streams(planning, leveled, schedule.tiling);
    validatedEdges += streams.validatedEdges;
    graph.variant.streamIndexBytes = streams.indexBytes;
    graph.words = std::move(streams.words);
    graph.blocks = streams.threads;
    graph.slotBytes = streams.flagBytes;
    return std::move(streams.coefficients);
  }

  dag::Buffer<dag::Ref> layOutChunks(const Planning& planning, std::size_t number, const Schedule& schedule,
                                     Graph& graph) {
    const dag::LeveledDataflow& leveled = *planning.inspection.packedGraph(number).graph;
    const dag::Dataflow& dataflow = leveled.dataflow;
    codegen::PackedVariant& variant = graph.variant;
    const dag::Chunks chunks = formChunks(leveled, schedule, device_.lanes);
    if (planning.loop.options().validate_dag_endpoints)
      validatedEdges += dag::validateEndpoints(dataflow.graph, chunks.tiles.items);
    dag::Packed packed = pack(leveled, chunks, schedule);

    const std::size_t slotBytes = variant.slotWords * sizeof(Word);
    graph.words.set(PackedWord::Threads, schedule.threads_per_block);
    graph.words.set(PackedWord::Chunks, workspace_.copyOf(packed.chunks));
    graph.words.set(PackedWord::Indices, workspace_.copyOf(packed.indices));
    graph.slotBytes = 2 * packed.globalSlots * slotBytes;
    graph.words.set(PackedWord::GlobalSlotCount, packed.globalSlots);
    if (variant.syncFree) {
      graph.blocks = std::ssize(packed.chunkOffsets) - 1;
      graph.words.set(codegen::kTileCount, graph.blocks);
      graph.sharedBytes = dag::kTicketBytes + packed.tileSlots * slotBytes;
      graph.words.set(PackedWord::TileSlotCount, packed.tileSlots);
      graph.words.set(codegen::kTileChunks, workspace_.copyOf(packed.chunkOffsets));
    } else {
      graph.levelOffsets = packed.chunkOffsets;
    }
    variant.maxThreads = scheduler::launchBound(device_, dataflow, schedule, chunks.tiles.size());
    if (const dag::Stages* stages =
            schedule.form == Form::Staged ? planning.stager.stagesOf(number, schedule.staging) : nullptr) {
      const StagedGraph& staged =
          graph.staged.emplace(planning, number, *stages, [&](auto& module) { return load(module); });
      graph.blocks = std::max(graph.blocks, staged.panels());
      graph.sharedBytes = std::max(graph.sharedBytes, staged.sharedBytes());
      if (planning.stager.linearity(number).computesSeeds) prepareSeeds(graph, chunks, staged.variant().type);
      variant.panels = staged.variant();
      // A full block's worth of threads would leave each too few registers for its terms.
      variant.maxThreads =
          std::max(schedule.threads_per_block, device_.max_threads_per_block * 3 / 4 / device_.lanes * device_.lanes);
    }
    return std::move(packed.coefficients);
  }

  void findHazards(const Planning& planning, const dag::Dataflow& dataflow, Graph& graph) {
    const codegen::PhaseInfo& info = planning.loop.info().phases[graph.phase];
    const auto& sizes = planning.launcher.sizes();
    for (const int written : info.writtenArrays) {
      for (const int read : info.readArrays) {
        const Entity& source = signature_.entities[read];
        const Entity& target = signature_.entities[written];
        const bool mayAlias = source.isLive() && target.isLive() && !source.written && source.type == target.type &&
                              sizes[read] == sizes[written];
        if (read != written && !mayAlias) continue;
        const bool stagesRead = graph.staged && graph.staged->spreadsReadsOf(read);
        if (!stagesRead && !dag::readsWhatOthersWrite(dataflow, read, written)) continue;
        graph.hazards.emplace_back(read, written);
        if (!snapshots_.contains(read)) snapshots_[read] = workspace_.allocate(sizes[read] * bytesOf(source.type));
      }
    }
  }

  const frontend::Signature& signature_;
  const codegen::Compiler& compiler_;
  const DeviceFacts& device_;
  Workspace& workspace_;
  Schedule schedule_;
  std::vector<Graph> instances_;
  std::map<int, Word> snapshots_;
};

}  // namespace

std::unique_ptr<Executor> makePackedExecutor(const Planning& planning) {
  return std::make_unique<PackedExecutor>(planning);
}

}  // namespace lcd::runtime
