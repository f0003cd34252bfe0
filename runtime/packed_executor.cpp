#include <cmath>
#include <deque>
#include <map>

#include "runtime/device_graph.h"
#include "scheduler/occupancy.h"

namespace lcd::runtime {
namespace {

Tiling slabsOf(const dag::Dataflow& dataflow, int capacity) {
  return {static_cast<int>(ceilDiv(dataflow.nodes.size(), capacity)), 1, capacity};
}

class PackedExecutor final : public Executor {
 public:
  explicit PackedExecutor(const Planning& planning)
      : signature_(planning.loop.signature()), device_(planning.loop.device().facts()), workspace_(planning.workspace) {
    for (std::size_t number = 0; number < planning.launcher.instances().size(); ++number)
      prepare(planning, number, instances_.emplace_back());
  }

  void launch(std::size_t instance, Words& words, Stream stream) override {
    const Graphs& graphs = instances_[instance];
    if (!graphs.main) return;
    readInPlace(words);
    for (const auto& [read, written] : graphs.hazards) {
      if (words.of(read, Field::Extra) != words.of(written, Field::Data)) continue;
      const std::size_t bytes = words.of(read, Field::Size) * bytesOf(signature_.entities[read].type);
      workspace_.backend().copy(pointerTo(snapshots_.at(read)), pointerTo(words.of(read, Field::Data)), bytes, stream);
      words.of(read, Field::Extra) = snapshots_.at(read);
    }
    graphs.main->launch(words, stream);
  }

  std::size_t reserveColumns(std::size_t columns, std::size_t budget, Stream stream) override {
    std::optional<DeviceGraph>& graph = instances_.front().main;
    return graph ? graph->reserveColumns(columns, budget, stream) : 1;
  }

  bool launchColumns(std::size_t columns, Words& words, Stream stream) override {
    const Graphs& graphs = instances_.front();
    for (const auto& [read, written] : graphs.hazards)
      if (words.of(read, Field::Data) == words.of(written, Field::Data)) return false;
    readInPlace(words);
    if (graphs.main) graphs.main->launchColumns(columns, words, stream);
    return true;
  }

  void refresh(const Words& arrays, Stream stream) override {
    for (const Graphs& graphs : instances_) {
      if (graphs.hoisted) {
        graphs.hoisted->refresh(arrays, stream);
        Words words = arrays;
        readInPlace(words);
        words.setPhaseScalars(graphs.scalars);
        graphs.hoisted->launch(words, stream);
      }
      if (graphs.main) graphs.main->refresh(arrays, stream);
    }
  }

  [[nodiscard]] std::optional<StageStatistics> stages(Stream stream) const override {
    std::optional<StageStatistics> total;
    for (const Graphs& graphs : instances_) {
      if (!graphs.main || !graphs.main->staged()) continue;
      const StageStatistics part = graphs.main->staged()->statistics(stream);
      const StageStatistics sum = total.value_or(StageStatistics());
      total = {sum.stages + part.stages, sum.hops + part.hops, sum.terms + part.terms,
               std::isnan(part.growth) ? part.growth : std::max(sum.growth, part.growth),
               sum.fell_back || part.fell_back};
    }
    return total;
  }

 private:
  /// Of one instance. Neither graph is there if it computes nothing.
  struct Graphs {
    std::optional<DeviceGraph> main;
    /// What depends on the coefficients alone, and the scalars that it runs with.
    std::optional<DeviceGraph> hoisted;
    std::vector<Word> scalars;
    /// Arrays that must be read from a snapshot if they are the same memory as one that is written.
    std::vector<std::pair<int, int>> hazards;
  };

  void readInPlace(Words& words) const {
    for (std::size_t id = 0; id < signature_.entities.size(); ++id)
      if (signature_.entities[id].isSharedArray()) words.of(id, Field::Extra) = words.of(id, Field::Data);
  }

  void prepare(const Planning& planning, std::size_t number, Graphs& graphs) {
    const Instance& instance = planning.launcher.instances()[number];
    const PackedGraph& packed = planning.inspection.packedGraph(number);
    const dag::Dataflow& dataflow = packed.graph->dataflow;
    note(inspectors, planning.loop.compiler().dataflowInspector(instance.phase));
    if (dataflow.nodes.empty()) return;
    const Word constants = workspace_.copyOf(packed.constants);

    // The schedule was chosen for the largest graph; a smaller one gets fewer tiles of the same size.
    Schedule schedule = planning.schedule;
    schedule.tiling.capacity = std::min(schedule.tiling.capacity, scheduler::maxTileCapacity(device_, dataflow));
    if (dataflow.nodes.size() * 2 <= planning.inspection.dataflow()->dataflow.nodes.size())
      schedule.tiling = slabsOf(dataflow, schedule.tiling.capacity);
    graphs.main.emplace(planning, DeviceGraph::Source{*packed.graph, number, schedule, constants, true}, *this);
    findHazards(planning, instance.phase, dataflow, graphs);
    if (!packed.hoisted) return;

    const dag::Dataflow& hoisted = packed.hoisted->dataflow;
    schedule.form = Form::Packed;
    schedule.tiling = slabsOf(hoisted, std::min(Tiling().capacity, scheduler::maxTileCapacity(device_, hoisted)));
    graphs.hoisted.emplace(planning, DeviceGraph::Source{*packed.hoisted, number, schedule, constants, false}, *this);
    graphs.scalars = instance.scalars;
  }

  void findHazards(const Planning& planning, std::size_t phase, const dag::Dataflow& dataflow, Graphs& graphs) {
    const codegen::PhaseInfo& info = planning.loop.info().phases[phase];
    const auto& sizes = planning.launcher.sizes();
    const std::optional<StagedGraph>& staged = graphs.main.value().staged();
    for (const int written : info.writtenArrays) {
      for (const int read : info.readArrays) {
        const Entity& source = signature_.entities[read];
        const Entity& target = signature_.entities[written];
        const bool mayAlias = source.isLive() && target.isLive() && !source.written && source.type == target.type &&
                              sizes[read] == sizes[written];
        if (read != written && !mayAlias) continue;
        if (!(staged && staged->spreadsReadsOf(read)) && !dag::readsWhatOthersWrite(dataflow, read, written)) continue;
        graphs.hazards.emplace_back(read, written);
        if (!snapshots_.contains(read)) snapshots_[read] = workspace_.allocate(sizes[read] * bytesOf(source.type));
      }
    }
  }

  const frontend::Signature& signature_;
  const DeviceFacts& device_;
  Workspace& workspace_;
  std::deque<Graphs> instances_;
  std::map<int, Word> snapshots_;
};

}  // namespace

std::unique_ptr<Executor> makePackedExecutor(const Planning& planning) {
  return std::make_unique<PackedExecutor>(planning);
}

}  // namespace lcd::runtime
