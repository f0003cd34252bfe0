#include <cstring>
#include <map>

#include "runtime/gathered_columns.h"
#include "runtime/gathering.h"

namespace lcd::runtime {
namespace {

using codegen::DirectWord;

/// All workers' copies of one scratch array take at most this, unless a single block needs more.
constexpr std::size_t kPrivateBytes = 128 << 20;

class DirectExecutor final : public Executor {
 public:
  explicit DirectExecutor(const Planning& planning) : workspace_(planning.workspace), schedule_(planning.schedule) {
    for (std::size_t number = 0; const Instance& instance : planning.launcher.instances()) {
      auto& loops = instances_.emplace_back();
      for (std::size_t loop = 0; loop < instance.taskCounts.size(); ++loop)
        if (instance.taskCounts[loop] > 0 && !fillsPrivateScratch(planning, instance, loop))
          loops.push_back(prepare(planning, number, loop));
      ++number;
    }
    const bool isOneGather = instances_.size() == 1 && instances_[0].size() == 1 &&
                             instances_[0][0].variant.lanesPerTask == codegen::kGathering;
    if (isOneGather && GatheredColumns::suits(planning)) columns_.emplace(planning, instances_[0][0], *this);
    recover(workspace_.stream());
  }

  void launch(std::size_t instance, Words& words, Stream stream) override {
    for (const DirectLaunches& loop : instances_[instance]) {
      for (const auto& [array, address, bytes] : loop.snapshots)
        workspace_.backend().copy(pointerTo(address), pointerTo(words.of(array, Field::Data)), bytes, stream);
      own_ = words;
      loop.enqueue(*own_, stream);
      words[KernelWord::SerialBase] += loop.tasks;
    }
  }

  std::size_t reserveColumns(std::size_t columns, std::size_t budget, Stream stream) override {
    return columns_ ? columns_->reserve(columns, budget, stream) : 1;
  }

  bool launchColumns(std::size_t columns, Words& words, Stream stream) override {
    return columns_ && columns_->launch(columns, words, stream);
  }

  /// Puts the counters back, and fills the workers' scratch by doubling.
  void recover(Stream stream) override {
    for (const auto& [counters, initial, bytes] : counters_)
      workspace_.backend().copy(pointerTo(counters), pointerTo(initial), bytes, stream);
    for (const auto& [array, copies] : private_) {
      const auto at = [&](std::size_t offset) { return pointerTo(copies.address + offset); };
      workspace_.backend().copy(at(0), copies.fill.data(), copies.elementBytes, stream);
      for (std::size_t done = copies.elementBytes; done < copies.bytes; done *= 2)
        workspace_.backend().copy(at(done), at(0), std::min(done, copies.bytes - done), stream);
    }
  }

 private:
  struct Counters {
    Word address;
    Word initial;
    std::size_t bytes;
  };
  struct PrivateCopies {
    Word address;
    std::size_t bytes;
    std::size_t elementBytes;
    std::int64_t blocks;
    std::array<Word, 2> fill;
  };

  [[nodiscard]] int tasksPerBlock() const { return schedule_.threads_per_block / schedule_.lanes_per_task; }

  [[nodiscard]] bool fillsPrivateScratch(const Planning& planning, const Instance& instance, std::size_t loop) const {
    const int array = planning.loop.info().phases[instance.phase].loops[loop].fills;
    return array >= 0 && !schedule_.serial && planning.inspection.isPrivate(array);
  }

  DirectLaunches prepare(const Planning& planning, std::size_t number, std::size_t position) {
    const Instance& instance = planning.launcher.instances()[number];
    const codegen::LoopInfo& info = planning.loop.info().phases[instance.phase].loops[position];
    const DeviceFacts& device = planning.loop.device().facts();
    const auto tasks = static_cast<std::int64_t>(instance.taskCounts[position]);
    const bool isParallel = info.ordered && !schedule_.serial;
    const bool gathers = isParallel && schedule_.protocol == DependenceProtocol::Value && info.gathers &&
                         device.lanes > 1 && schedule_.lanes_per_task <= device.lanes;
    // Only the gathering kernel has groups of lanes within a warp.
    const int lanes = gathers || schedule_.lanes_per_task >= device.lanes ? schedule_.lanes_per_task : 1;
    const bool reordered = isParallel && schedule_.protocol != DependenceProtocol::Value;
    const bool byLevel = gathers && schedule_.by_level &&
                         (!workspace_.backend().isPresent() || planning.inspection.deviceLevels().areSound());
    const auto protocol = isParallel ? schedule_.protocol : DependenceProtocol::Auto;
    DirectLaunches loop{{device, protocol, reordered || byLevel, schedule_.serial, schedule_.threads_per_block,
                         gathers ? codegen::kGathering : lanes, schedule_.unroll},
                        nullptr,
                        tasks,
                        schedule_.serial ? 1 : blocksFor(tasks, schedule_.threads_per_block, device),
                        {0, tasks},
                        schedule_.threads_per_block / lanes};

    const bool validates = planning.loop.options().validate_dag_endpoints && info.ordered;
    std::vector<dag::Ref> order;
    if (reordered || validates || info.needsLaneCheck) {
      note(inspectors, planning.loop.compiler().taskInspector(instance.phase, position));
      const TaskGraph* graph = planning.inspection.taskGraph(number, position);
      if (reordered) {
        order = orderByLevel(graph->levels, device.lanes, loop);
        loop.words.set(DirectWord::Order, workspace_.copyOf(order));
        prepareSignals(graph->graph, planning.loop.options().sync_free_ready_count, loop);
        if (info.hasSteps && schedule_.protocol == DependenceProtocol::Flags)
          loop.words.set(DirectWord::EdgeSteps, workspace_.copyOf(graph->steps));
        preparePrivateScratch(planning, info, loop);
      }
    }
    if (protocol == DependenceProtocol::Value) prepareSlots(planning, instance.phase, position, loop);
    if (byLevel && workspace_.backend().isPresent()) {
      const Word sorted = sortOnDevice(planning, number, position, loop);
      // The inspector's graph also has the edges that a snapshot removes, which only the serial order keeps.
      order.resize(validates && loop.snapshots.empty() ? tasks : 0);
      if (!order.empty())
        planning.loop.device().copy(order.data(), pointerTo(sorted), tasks * sizeof(dag::Ref), workspace_.stream());
    }
    if (validates) {
      for (auto task = static_cast<dag::Ref>(order.size()); task < tasks; ++task) order.push_back(task);
      validatedEdges += dag::validateEndpoints(planning.inspection.taskGraph(number, position)->graph, order);
    }
    if (protocol != DependenceProtocol::Auto) {
      if (tasks / loop.tasksPerBlock >= dag::kElementBit) throw dag::TooLarge("over 2^31 blocks of tasks");
      loop.words.set(KernelWord::Tickets, workspace_.filled(sizeof(Word), 0));
    }
    loop.variant.narrow = loop.variant.reordered && !planning.inspection.sawWideValue();
    loop.kernel = workspace_.backend().load(
        note(kernels, planning.loop.compiler().directKernel(instance.phase, position, loop.variant)));
    return loop;
  }

  void prepareSlots(const Planning& planning, std::size_t phase, std::size_t position, DirectLaunches& loop) {
    loop.snapshots = allocateSlots(planning.loop, planning.loop.info().phases[phase].loops[position], loop.tasks,
                                   workspace_, workspace_.stream(), loop.words, planning.launcher.sizes());
    if (loop.variant.lanesPerTask != codegen::kGathering) return;
    const Grid grid = gatheringGrid(schedule_, loop.tasks, slotBytesOf(planning.loop, phase, position), loop.words);
    loop.maxBlocks = grid.blocks;
    loop.sharedBytes = grid.sharedBytes;
  }

  /// Gives the address of the order.
  Word sortOnDevice(const Planning& planning, std::size_t instance, std::size_t position, DirectLaunches& loop) {
    const DeviceLevels::Order order = planning.inspection.deviceLevels().order(instance, position, workspace_);
    loop.words.set(DirectWord::Order, order.tasks);
    loop.words.set(DirectWord::Positions, order.positions);
    return order.tasks;
  }

  /// In sync-free mode each level is padded to whole warps, so that no lane waits for another of its own warp.
  std::vector<dag::Ref> orderByLevel(const dag::Levels& levels, int lanes, DirectLaunches& loop) const {
    if (schedule_.mode == ExecutionMode::Wavefront) {
      loop.offsets.assign(levels.nodes.offsets.begin(), levels.nodes.offsets.end());
      return {levels.nodes.items.begin(), levels.nodes.items.end()};
    }
    const int tasksPerWarp = std::max(1, lanes / schedule_.lanes_per_task);
    std::vector<dag::Ref> order;
    for (std::size_t level = 0; level < levels.nodes.size(); ++level) {
      order.insert(order.end(), levels.nodes[level].begin(), levels.nodes[level].end());
      order.resize(ceilDiv(std::ssize(order), tasksPerWarp) * tasksPerWarp, dag::kNone);
    }
    loop.offsets.back() = std::ssize(order);
    return order;
  }

  void prepareSignals(const dag::Graph& producers, int readyCount, DirectLaunches& loop) {
    const auto useEdges = [&](const dag::Graph& edges) {
      loop.words.set(DirectWord::EdgeOffsets, workspace_.copyOf(edges.offsets));
      loop.words.set(DirectWord::Edges, workspace_.copyOf(edges.inputs));
    };
    if (schedule_.protocol == DependenceProtocol::Flags) {
      useEdges(producers);
      loop.words.set(DirectWord::Signals, workspace_.filled(producers.size() * sizeof(std::uint32_t), 0));
    } else if (schedule_.protocol == DependenceProtocol::Counters) {
      useEdges(dag::reversed(producers));
      std::vector<std::uint32_t> counts(producers.size());
      for (std::size_t task = 0; task < counts.size(); ++task)
        counts[task] = producers.inputsOf(task).size() + readyCount;
      const std::size_t bytes = counts.size() * sizeof(std::uint32_t);
      counters_.push_back({workspace_.allocate(bytes), workspace_.copyOf(counts), bytes});
      loop.words.set(DirectWord::Signals, counters_.back().address);
      loop.words.set(DirectWord::InitialCounts, counters_.back().initial);
      loop.words.set(DirectWord::ReadyCount, readyCount);
    }
  }

  void preparePrivateScratch(const Planning& planning, const codegen::LoopInfo& info, DirectLaunches& loop) {
    for (const auto& [array, fill] : info.tracked) {
      if (!fill || !planning.inspection.isPrivate(array)) continue;
      const Entity& entity = planning.loop.signature().entities[array];
      const std::size_t elements = std::max<std::size_t>(planning.launcher.sizes()[array], 1);
      if (!private_.contains(array)) {
        const std::size_t perBlock = elements * bytesOf(entity.type) * tasksPerBlock();
        const std::int64_t useful = blocksFor(ceilDiv(planning.inspection.traits().tasks, tasksPerBlock()),
                                              schedule_.threads_per_block, planning.loop.device().facts());
        const auto blocks = std::clamp<std::int64_t>(kPrivateBytes / perBlock, 1, useful);
        private_[array] = {workspace_.allocate(blocks * perBlock), blocks * perBlock, bytesOf(entity.type), blocks,
                           *fill};
      }
      loop.maxBlocks = std::min(loop.maxBlocks, private_[array].blocks);
      loop.words.set(wordOf(entity, Field::Data), private_[array].address);
      loop.words.set(wordOf(entity, Field::Extra), elements);
    }
  }

  Workspace& workspace_;
  Schedule schedule_;
  std::vector<std::vector<DirectLaunches>> instances_;
  std::optional<GatheredColumns> columns_;
  std::vector<Counters> counters_;
  std::map<int, PrivateCopies> private_;
  /// One loop's words, kept so that a launch does not allocate.
  std::optional<Words> own_;
};

}  // namespace

std::unique_ptr<Executor> makeDirectExecutor(const Planning& planning) {
  return std::make_unique<DirectExecutor>(planning);
}

}  // namespace lcd::runtime
