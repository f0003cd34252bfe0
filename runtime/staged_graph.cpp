#include "runtime/staged_graph.h"

#include <bit>

#include "dag/panels.h"

namespace lcd::runtime {
namespace {

using codegen::PanelWord;
using codegen::StageTask;
using codegen::StageWord;

/// Of a lane's registers, for coefficients.
constexpr int kCoefficientBytes = 128;
constexpr int kMostPairs = 8;

}  // namespace

StagedGraph::StagedGraph(const Planning& planning, std::size_t instance, const dag::Stages& stages, const Load& load)
    : backend_(planning.workspace.backend()), scalars_(planning.launcher.instances()[instance].scalars) {
  Workspace& workspace = planning.workspace;
  const DeviceFacts& device = backend_.facts();
  const ScalarType type = planning.stager.linearity(instance).type;
  const std::size_t valueBytes = bytesOf(type);
  const int threads = planning.schedule.threads_per_block;
  const dag::PanelShape shape{device.lanes, threads / device.lanes,
                              std::min<int>(kCoefficientBytes / (2 * valueBytes), kMostPairs), device.multiprocessors,
                              dag::maxPanelOperands(device.shared_bytes_per_block, valueBytes)};
  const dag::Panels panels = formPanels(stages.network, stages.elements, shape);
  variant_ = {type, threads, shape.pairs, panels.inputArrays, panels.outputArrays};
  spreadsReads_ = stages.spreadsReads;
  panels_ = std::ssize(panels.chunks) / shape.warps;
  sharedBytes_ = dag::kTicketBytes + panels.mostOperands * valueBytes;
  statistics_ = {.stages = static_cast<std::int64_t>(stages.count),
                 .hops = stages.network.depth,
                 .terms = std::ssize(stages.network.inputs)};

  slotBytes_ = 2 * panels.slots * dag::slotWordsOf(type) * sizeof(Word);
  const Word stream = workspace.allocate(panels.coefficients.size() * valueBytes);
  const Word values = workspace.allocate(stages.values * valueBytes);
  growth_ = workspace.allocate(sizeof(double));
  fills_ = {{values, stages.slopes * valueBytes, 0}, {growth_, sizeof(double), 0}};

  words_.set(PanelWord::Growth, growth_);
  words_.set(PanelWord::Count, panels_);
  words_.set(PanelWord::Chunks, workspace.copyOf(panels.chunks));
  words_.set(PanelWord::Operands, workspace.copyOf(panels.operands));
  words_.set(PanelWord::Results, workspace.copyOf(panels.results));
  words_.set(PanelWord::Places, workspace.copyOf(panels.places));
  words_.set(PanelWord::Coefficients, stream);
  words_.set(PanelWord::SlotCount, panels.slots);

  refreshWords_.set(StageWord::Growth, growth_);
  refreshWords_.set(StageWord::Values, values);
  refreshWords_.set(StageWord::SlopeOffsets, workspace.copyOf(stages.slopeOffsets));
  refreshWords_.set(StageWord::SlopeInputs, workspace.copyOf(stages.slopeInputs));
  refreshWords_.set(StageWord::Rows, workspace.copyOf(stages.rows));
  refreshWords_.set(StageWord::Words, workspace.copyOf(stages.words));
  refreshWords_.set(StageWord::Sources, workspace.copyOf(stages.sources));
  refreshWords_.set(StageWord::RowOfSeed, workspace.copyOf(stages.rowOfSeed));
  refreshWords_.set(StageWord::FirstCarriedWord, stages.firstCarriedWord);
  refreshWords_.set(StageWord::Weights, workspace.allocate(stages.rowOfSeed.size() * sizeof(double)));
  refreshWords_.set(StageWord::Bounds, workspace.allocate(stages.rows.size() * sizeof(double)));
  refreshWords_.set(StageWord::StreamValues, workspace.copyOf(panels.coefficients));
  refreshWords_.set(StageWord::Stream, stream);
  planLaunches(planning, instance, stages, panels.coefficients.size(), load);
}

void StagedGraph::planLaunches(const Planning& planning, std::size_t instance, const dag::Stages& stages,
                               std::size_t terms, const Load& load) {
  const DeviceFacts& device = backend_.facts();
  const codegen::Compiler& compiler = planning.loop.compiler();
  const int threads = refreshThreads(device);
  const std::size_t nodes = stages.slopeOffsets.size();
  const auto& kinds = planning.inspection.packedGraph(instance).graph->dataflow.kinds;
  const std::size_t phase = planning.launcher.instances()[instance].phase;
  launches_.push_back({load(compiler.slopeKernel(phase, {device, threads, variant_.type,
                                                         planning.stager.linearity(instance).computesSeeds, kinds})),
                       0, nodes, 1});

  const auto kernel = load(compiler.stageKernel({device, threads, variant_.type}));
  const auto add = [&](StageTask task, std::size_t first, std::size_t end) {
    if (first < end) launches_.push_back({kernel, first, end, task == StageTask::Gather ? 1 : device.lanes, task});
  };
  for (const dag::StageStep& step : stages.steps) add(StageTask::Multiply, step.firstWord, step.endWord);
  add(StageTask::WeighSeeds, 0, stages.rowOfSeed.size());
  add(StageTask::MeasureRows, 0, stages.rows.size());
  for (std::size_t step = stages.steps.size() - 1; step > 0; --step)
    add(StageTask::Unwind, stages.steps[step].firstRow, stages.steps[step].endRow);
  add(StageTask::Judge, 0, nodes);
  add(StageTask::Gather, 0, terms);
}

void StagedGraph::refresh(Words words, Stream stream) const {
  for (const Fill& fill : fills_) fill.enqueue(backend_, stream);
  refreshWords_.writeTo(words);
  words.setPhaseScalars(scalars_);
  for (const Launch& launch : launches_) {
    words[KernelWord::First] = launch.first;
    words[KernelWord::End] = launch.end;
    words[StageWord::Task] = static_cast<Word>(launch.task);
    const Grid grid = refreshGrid((launch.end - launch.first) * launch.team, backend_.facts());
    words[KernelWord::Blocks] = grid.blocks;
    // Only the slope kernel depends on the loop.
    launch.kernel->launch(grid, &launch == launches_.data() ? words.all() : words.all().first(codegen::kNamedWords),
                          stream);
  }
}

StageStatistics StagedGraph::statistics(Stream stream) const {
  StageStatistics result = statistics_;
  backend_.copy(&result.growth, pointerTo(growth_), sizeof(double), stream);
  backend_.synchronize(stream);
  result.fell_back = !(result.growth <= codegen::Growth::limitOf(variant_.type));
  return result;
}

}  // namespace lcd::runtime
