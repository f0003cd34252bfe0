#include "runtime/device_graph.h"

#include "dag/packing.h"
#include "dag/placement.h"
#include "runtime/stream_graph.h"
#include "scheduler/occupancy.h"

namespace lcd::runtime {
namespace {

using codegen::PackedWord;
using codegen::PanelWord;
using codegen::RefreshWord;

/// Less work than this is not worth waking another CPU thread for.
constexpr std::int64_t kChunksPerCpuThread = 1024;
/// A panel keeps its terms in registers for this many.
constexpr std::size_t kColumnsOfPanel = 8;

codegen::PackedVariant variantOf(const DeviceFacts& device, const dag::Dataflow& dataflow, const Schedule& schedule) {
  const dag::CellSizes cells(dataflow);
  return {device,
          schedule.mode == ExecutionMode::SyncFree,
          1,
          schedule.unroll,
          std::max(schedule.tail, dag::kUsualTail),
          cells.slotWords,
          cells.coefficientBytes,
          dataflow.kinds};
}

}  // namespace

DeviceGraph::DeviceGraph(const Planning& planning, const Source& source, Executor& owner)
    : loop_(planning.loop),
      device_(loop_.device().facts()),
      workspace_(planning.workspace),
      owner_(owner),
      phase_(planning.launcher.instances()[source.instance].phase),
      nodes_(source.graph.dataflow.nodes.size()),
      threads_(source.schedule.threads_per_block),
      variant_(variantOf(device_, source.graph.dataflow, source.schedule)) {
  const bool streams = source.mayStream && StreamGraph::suits(source.schedule, device_);
  prepareRefresh(source, streams ? layOutStreams(planning, source) : layOutChunks(planning, source));
  one_ = signalsFor(variant_, 1, workspace_.stream());
}

std::shared_ptr<const Kernel> DeviceGraph::load(const std::string& module) {
  return workspace_.backend().load(Executor::note(owner_.kernels, module));
}

dag::Buffer<dag::Ref> DeviceGraph::layOutStreams(const Planning& planning, const Source& source) {
  StreamGraph streams(planning, source.graph, source.schedule.tiling);
  owner_.validatedEdges += streams.validatedEdges;
  owner_.placement = {std::move(streams.placed)};
  variant_.streamIndexBytes = streams.indexBytes;
  words_ = std::move(streams.words);
  blocks_ = streams.threads;
  slotBytes_ = streams.flagBytes;
  return std::move(streams.coefficients);
}

dag::Buffer<dag::Ref> DeviceGraph::layOutChunks(const Planning& planning, const Source& source) {
  const Schedule& schedule = source.schedule;
  const dag::Dataflow& dataflow = source.graph.dataflow;
  const dag::Chunks chunks = formChunks(source.graph, schedule, device_.lanes);
  if (loop_.options().validate_dag_endpoints)
    owner_.validatedEdges += dag::validateEndpoints(dataflow.graph, chunks.tiles.items);
  // A hoisted graph, which may not stream, is no part of a run.
  if (source.mayStream) owner_.placement = {summarise(chunks.tiles, source.graph.levels)};
  dag::Packed packed = pack(source.graph, chunks, schedule);

  const std::size_t bytesOfSlot = variant_.slotWords * sizeof(Word);
  slotBytes_ = 2 * packed.globalSlots * bytesOfSlot;
  words_.set(PackedWord::Threads, threads_);
  words_.set(PackedWord::Chunks, workspace_.copyOf(packed.chunks));
  words_.set(PackedWord::Indices, workspace_.copyOf(packed.indices));
  words_.set(PackedWord::GlobalSlotCount, packed.globalSlots);
  if (variant_.syncFree) {
    blocks_ = std::ssize(packed.chunkOffsets) - 1;
    sharedBytes_ = dag::kTicketBytes + packed.tileSlots * bytesOfSlot;
    words_.set(codegen::kTileCount, blocks_);
    words_.set(PackedWord::TileSlotCount, packed.tileSlots);
    words_.set(codegen::kTileChunks, workspace_.copyOf(packed.chunkOffsets));
  } else {
    levelOffsets_ = packed.chunkOffsets;
  }
  variant_.maxThreads = scheduler::launchBound(device_, dataflow, schedule, chunks.tiles.size());
  if (schedule.form == Form::Staged)
    if (const dag::Stages* stages = planning.stager.stagesOf(source.instance, schedule.staging))
      addStages(planning, source.instance, *stages, chunks);
  return std::move(packed.coefficients);
}

void DeviceGraph::addStages(const Planning& planning, std::size_t instance, const dag::Stages& stages,
                            const dag::Chunks& chunks) {
  const StagedGraph& staged = staged_.emplace(planning, instance, stages, [&](auto& module) { return load(module); });
  owner_.placement.sums_by_hop.resize(stages.network.depth);
  for (const std::uint32_t hop : stages.network.hops) ++owner_.placement.sums_by_hop[hop];
  blocks_ = std::max(blocks_, staged.panels());
  sharedBytes_ = std::max(sharedBytes_, staged.sharedBytes());
  if (planning.stager.linearity(instance).computesSeeds) prepareSeeds(chunks, staged.variant().type);
  variant_.panels = staged.variant();
  // A full block's worth of threads would leave each too few registers for its terms.
  variant_.maxThreads = std::max(threads_, device_.max_threads_per_block * 3 / 4 / device_.lanes * device_.lanes);
}

/// The tiles' own streams serve, since a seed is a node's value where all other nodes are zero.
void DeviceGraph::prepareSeeds(const dag::Chunks& chunks, ScalarType type) {
  std::vector<std::uint32_t> starts;
  for (const auto& ofTile : chunks.ofTile)
    for (const dag::Chunk& chunk : ofTile) starts.push_back(chunk.first);
  words_.set(PanelWord::Seeds, workspace_.allocate(nodes_ * bytesOf(type)));
  seedWords_.set(KernelWord::First, 0);
  seedWords_.set(KernelWord::End, starts.size());
  seedWords_.set(codegen::SeedWord::ChunkStarts, workspace_.copyOf(starts));
  seedWords_.set(codegen::SeedWord::Nodes, workspace_.copyOf(chunks.tiles.items));
  codegen::PackedVariant variant = variant_;
  variant.syncFree = false;
  variant.seeds = type;
  seedKernel_ = load(loop_.compiler().packedKernel(phase_, variant));
}

void DeviceGraph::prepareRefresh(const Source& source, const dag::Buffer<dag::Ref>& refs) {
  const auto& entities = loop_.signature().entities;
  const dag::ElementSpace& elements = source.graph.dataflow.elements;
  const Word coefficients = workspace_.allocate(refs.size() * variant_.coefficientBytes);
  words_.set(PackedWord::Coefficients, coefficients);
  words_.set(PackedWord::Constants, source.constants);
  refreshWords_.set(KernelWord::End, refs.size());
  refreshWords_.set(RefreshWord::Refs, workspace_.copyOf(refs));
  refreshWords_.set(RefreshWord::Coefficients, coefficients);
  refreshWords_.set(RefreshWord::Constants, source.constants);
  refreshWords_.set(RefreshWord::FirstConstant, elements.refOf(entities.size(), 0));
  for (std::size_t id = 0; id < entities.size(); ++id)
    if (entities[id].role == Role::Fixed) refreshWords_.set(wordOf(entities[id], Field::Extra), elements.refOf(id, 0));
  if (!refs.empty())
    refreshKernel_ =
        load(loop_.compiler().refreshKernel({device_, refreshThreads(device_), variant_.coefficientBytes}));
}

DeviceGraph::Signals DeviceGraph::signalsFor(const codegen::PackedVariant& variant, std::size_t columns,
                                             Stream stream) {
  return {load(loop_.compiler().packedKernel(phase_, variant)), columns, std::max(variant.columns, 1),
          workspace_.filled(columns * codegen::kTicketStride, 0, stream),
          workspace_.filled(columns * allSlotBytes(), 0xff, stream)};
}

std::size_t DeviceGraph::reserveColumns(std::size_t columns, std::size_t budget, Stream stream) {
  if (seedKernel_ || device_.lanes == 1) return 1;
  const std::size_t affordable = std::min(budget / (allSlotBytes() + codegen::kTicketStride), kMostColumns);
  if (std::min(columns, affordable) > std::max<std::size_t>(many_.columns, 1)) {
    codegen::PackedVariant variant = variant_;
    variant.columns = staged_ ? static_cast<int>(std::min(kColumnsOfPanel, affordable)) : 1;
    const std::size_t groups = std::min<std::size_t>(ceilDiv(columns, variant.columns), affordable / variant.columns);
    if (groups * variant.columns > many_.columns) many_ = signalsFor(variant, groups * variant.columns, stream);
  }
  return std::max<std::size_t>(many_.columns, 1);
}

void DeviceGraph::refresh(Words words, Stream stream) const {
  refreshWords_.writeTo(words);
  if (staged_) staged_->refresh(words, stream);
  if (!refreshKernel_) return;
  const Grid grid = refreshGrid(words[KernelWord::End], device_);
  words[KernelWord::Blocks] = grid.blocks;
  words.setPhaseScalars({});
  refreshKernel_->launch(grid, words.all(), stream);
}

void DeviceGraph::launch(Words& words, Stream stream) const {
  if (seedKernel_) {
    words_.writeTo(words);
    seedWords_.writeTo(words);
    enqueueChunks(*seedKernel_, 1, words, stream);
  }
  start(one_, 1, words, stream);
}

void DeviceGraph::start(const Signals& signals, std::size_t columns, Words& words, Stream stream) const {
  words_.writeTo(words);
  if (staged_) staged_->words().writeTo(words);
  words[KernelWord::Tickets] = signals.tickets;
  words[PackedWord::GlobalSlots] = signals.slots;
  words[PanelWord::Slots] = signals.slots + signals.columns * slotBytes_;
  words[PackedWord::Columns] = columns;
  const std::int64_t groups = ceilDiv(columns, signals.columnsOfBlock);
  if (variant_.syncFree) {
    words[KernelWord::Blocks] = blocks_;
    signals.kernel->launch({blocks_ * groups, threads_, sharedBytes_}, words.all(), stream);
  }
  for (std::size_t level = 1; level < levelOffsets_.size(); ++level) {
    words[KernelWord::First] = levelOffsets_[level - 1];
    words[KernelWord::End] = levelOffsets_[level];
    enqueueChunks(*signals.kernel, groups, words, stream);
  }
  words[KernelWord::SerialBase] += nodes_;
}

void DeviceGraph::enqueueChunks(const Kernel& kernel, std::int64_t groups, Words& words, Stream stream) const {
  const std::int64_t perBlock = device_.lanes > 1 ? threads_ / device_.lanes : kChunksPerCpuThread;
  const std::int64_t blocks =
      blocksFor(ceilDiv(words[KernelWord::End] - words[KernelWord::First], perBlock), threads_, device_);
  words[KernelWord::Blocks] = blocks;
  kernel.launch({blocks * groups, threads_}, words.all(), stream);
}

}  // namespace lcd::runtime
