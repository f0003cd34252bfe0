#include "runtime/inspection.h"

#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <bit>

#include "dag/range_tracker.h"
#include "scheduler/gathering.h"

namespace lcd::runtime {
namespace {

void accumulate(GraphStatistics& total, const GraphStatistics& part) {
  total.tasks += part.tasks;
  total.edges += part.edges;
  total.levels += part.levels;
  total.widest_level = std::max(total.widest_level, part.widest_level);
}

}  // namespace

Inspection::Inspection(const CompiledLoop& loop, const Launcher& launcher, HostPattern& pattern)
    : loop_(loop), launcher_(launcher), pattern_(pattern), traits_{loop.info().obstacleToPacking} {
  for (const codegen::PhaseInfo& phase : loop.info().phases) {
    for (const codegen::LoopInfo& tasks : phase.loops) {
      traits_.ordered |= tasks.ordered;
      traits_.needsInspector |= tasks.ordered && tasks.owned.empty();
      traits_.readsAhead |= !tasks.readAhead.empty();
      traits_.gathers &= !tasks.ordered || tasks.gathers;
      traits_.hasLevelKernel &= !tasks.ordered || tasks.hasLevelKernel;
      traits_.hasLaneLoops |= tasks.hasLaneLoops;
      traits_.hasRestorableScratch |=
          std::ranges::any_of(tasks.tracked, [](auto& array) { return array.fill.has_value(); });
    }
  }
  for (const Instance& instance : launcher.instances())
    for (const Word count : instance.taskCounts) traits_.tasks = std::max<std::int64_t>(traits_.tasks, count);
  for (const std::size_t size : launcher.sizes()) traits_.elements = std::max<std::int64_t>(traits_.elements, size);
  if (snapshotsAreTooMany()) {
    traits_.needsInspector = true;
    traits_.hasLevelKernel = false;
  }
}

/// Each instance takes snapshots of whole arrays, even if a host loop gives it only a small part of them.
bool Inspection::snapshotsAreTooMany() const {
  constexpr std::size_t kMostCopies = 4;
  std::size_t elements = 0;
  for (const Instance& instance : launcher_.instances())
    for (const codegen::LoopInfo& tasks : loop_.info().phases[instance.phase].loops)
      for (const int array : tasks.readAhead) elements += launcher_.sizes()[array];
  return elements > kMostCopies * static_cast<std::size_t>(traits_.elements);
}

Inspection::HostState Inspection::freshState() {
  HostState state{launcher_.words()};
  pattern_.bind(state.words, false);
  const auto& entities = loop_.signature().entities;
  for (std::size_t array = 0; array < entities.size(); ++array)
    if (entities[array].kind == Entity::Kind::Scratch && loop_.info().isStructure[array])
      state.words.of(array, Field::Data) = addressOf(state.scratch.emplace_back(launcher_.sizes()[array] + 1).data());
  return state;
}

std::optional<dag::SteppedGraph> Inspection::trackInRanges(const Instance& instance, std::size_t loop, Words words) {
  constexpr std::size_t kElementsPerRange = 1 << 15;
  // Each range has a table of all tasks, and these must stay small beside the pattern.
  constexpr std::size_t kRangesPerElementOfTask = 2;
  const codegen::LoopInfo& info = loop_.info().phases[instance.phase].loops[loop];
  const std::size_t tasks = instance.taskCounts[loop];
  const auto elements = static_cast<std::size_t>(traits_.elements);
  const std::size_t ranges =
      std::min<std::size_t>({static_cast<std::size_t>(tbb::this_task_arena::max_concurrency()),
                             elements / kElementsPerRange, kRangesPerElementOfTask * elements / (tasks + 1)});
  if (ranges < 2 || !info.ordered || info.needsLaneCheck || tasks >= dag::kElementBit) return std::nullopt;
  std::vector<std::size_t> sizes;
  for (const auto& [array, fill] : info.tracked) {
    if (fill) return std::nullopt;
    words.of(array, Field::Extra) = sizes.size();
    sizes.push_back(launcher_.sizes()[array] + 1);
  }
  words.setPhaseScalars(instance.scalars);
  const auto inspector = hostFunction(loop_.compiler().taskInspector(instance.phase, loop));
  auto graph = dag::trackInRanges(tasks, sizes, ranges, [&](dag::RangeTracker& tracker, dag::Ref end) {
    const std::vector<void*> shortcuts = tracker.shortcuts();
    Words own = words;
    own[HostWord::Buffer] = addressOf(static_cast<const void*>(shortcuts.data()));
    own[HostWord::First] = tracker.task();
    own[HostWord::End] = end;
    runHostCode(*inspector, own, loop_.signature(), launcher_.sizes(), [&](HostCall call, Word first, Word index) {
      if (call == HostCall::EndTask) return tracker.endTask() ? 0 : codegen::kStop;
      const auto code = std::bit_cast<codegen::AccessCode>(first);
      if (call == HostCall::SawWideValue)
        sawWideValue_ = true;
      else
        tracker.access(code.array, index, dag::AccessKind(code.kind));
      return Word{0};
    });
  });
  if (graph)
    for (const auto& tracked : info.tracked)
      presumptions_[tracked.array] = std::max(presumptions_[tracked.array], dag::Presumption::OneWriter);
  return graph;
}

dag::SteppedGraph Inspection::track(const Instance& instance, std::size_t loop, Words& words, Trackers& trackers) {
  if (instance.taskCounts[loop] >= dag::kElementBit) throw dag::TooLarge("over 2^31 tasks");
  const auto [entry, isNew] = trackers.try_emplace({instance.phase, loop}, instance.taskCounts[loop]);
  dag::TaskTracker& tracker = entry->second;
  if (!isNew) tracker.restart(instance.taskCounts[loop]);
  for (std::size_t number = 0; const auto& [array, fill] : loop_.info().phases[instance.phase].loops[loop].tracked) {
    dag::Presumption& presumption = presumptions_[array];
    if (presumption == dag::Presumption::Restored && !fill) presumption = dag::Presumption::OneWriter;
    if (isNew) tracker.addArray(launcher_.sizes()[array] + 1, presumption);
    words.of(array, Field::Extra) =
        number++ | (presumption == dag::Presumption::Restored ? codegen::AccessCode::kMuted : 0);
  }
  words.setPhaseScalars(instance.scalars);
  words[HostWord::First] = 0;
  words[HostWord::End] = instance.taskCounts[loop];
  const std::vector<void*> shortcuts = tracker.shortcuts();
  words[HostWord::Buffer] = addressOf(static_cast<const void*>(shortcuts.data()));

  Word task = 0;
  const auto inspector = hostFunction(loop_.compiler().taskInspector(instance.phase, loop));
  runHostCode(*inspector, words, loop_.signature(), launcher_.sizes(), [&](HostCall call, Word first, Word index) {
    const auto code = std::bit_cast<codegen::AccessCode>(first);
    switch (call) {
      case HostCall::Access: tracker.access(code.array, index, dag::AccessKind(code.kind), code.remembered); break;
      case HostCall::EndTask: tracker.endTask(), ++task; break;
      case HostCall::SawWideValue: sawWideValue_ = true; break;
      case HostCall::MarkChanged:
      case HostCall::MarkRestored: tracker.setChanged(first, index, call == HostCall::MarkChanged); break;
      case HostCall::BeginLaneLoop: tracker.beginLaneLoop(); break;
      case HostCall::BeginLaneIteration: tracker.beginLaneIteration(); break;
      default:
        if (tracker.laneAccess(code.array, index, dag::AccessKind(code.kind))) break;
        const frontend::Site& site = loop_.signature().sites[code.site];
        throw InputError(fmt::format(
            "{}: thread_map \"{}\" is unsafe: in task {}, two of its iterations touch element {} of {}", site.line,
            loop_.options().thread_map, task, index, loop_.signature().entities[site.array].name));
    }
    return Word{0};
  });
  return std::move(tracker).graph();
}

std::optional<Inspection::TaskGraphs> Inspection::trackAll(bool everyLoop) {
  HostState state = freshState();
  TaskGraphs graphs;
  Trackers trackers;
  const bool hasHostLoop = launcher_.instances().size() > loop_.info().phases.size();
  for (const Instance& instance : launcher_.instances()) {
    const codegen::PhaseInfo& phase = loop_.info().phases[instance.phase];
    auto& ofLoop = graphs.emplace_back(phase.loops.size());
    for (std::size_t loop = 0; loop < phase.loops.size(); ++loop) {
      const codegen::LoopInfo& info = phase.loops[loop];
      if (!everyLoop && !phase.writesStructure && !info.ordered && !info.needsLaneCheck) continue;
      try {
        auto graph = phase.writesStructure || hasHostLoop ? std::nullopt : trackInRanges(instance, loop, state.words);
        if (!graph) graph = track(instance, loop, state.words, trackers);
        if (!hasHostLoop) trackers.clear();
        if (info.ordered) ofLoop[loop].emplace(std::move(*graph));
      } catch (const dag::PresumptionFailed& failure) {
        dag::Presumption& presumption = presumptions_[info.tracked[failure.array].array];
        presumption = presumption == dag::Presumption::Restored ? dag::Presumption::OneWriter : dag::Presumption::None;
        return std::nullopt;
      }
    }
  }
  return graphs;
}

void Inspection::inspectTasks(bool everyLoop) {
  if (tasks_ && !everyLoop) return;
  for (tasks_.reset(); !tasks_;) tasks_ = trackAll(everyLoop);
}

const TaskGraph* Inspection::taskGraph(std::size_t instance, std::size_t loop) {
  inspectTasks(false);
  const auto& graph = (*tasks_)[instance][loop];
  return graph ? &*graph : nullptr;
}

bool Inspection::isPrivate(int array) {
  inspectTasks(false);
  return isRestored(array);
}

bool Inspection::isRestored(int array) const {
  return !presumptions_.contains(array) || presumptions_.at(array) == dag::Presumption::Restored;
}

GraphStatistics Inspection::taskStatistics() {
  inspectTasks(false);
  return *knownStatistics(Form::Direct);
}

std::optional<GraphStatistics> Inspection::knownStatistics(Form form) const {
  if (form == Form::Direct ? !tasks_ : packed_.size() != launcher_.instances().size()) return std::nullopt;
  GraphStatistics total;
  for (std::size_t number = 0; number < launcher_.instances().size(); ++number) {
    if (form != Form::Direct) {
      accumulate(total, packed_[number].graph->levels.statistics);
      continue;
    }
    for (std::size_t loop = 0; const auto& graph : (*tasks_)[number]) {
      const Instance& instance = launcher_.instances()[number];
      const int filled = loop_.info().phases[instance.phase].loops[loop].fills;
      const auto count = static_cast<std::int64_t>(instance.taskCounts[loop++]);
      if (filled >= 0 && isRestored(filled)) continue;
      accumulate(total, graph ? graph->levels.statistics : GraphStatistics{count, 0, count > 0, count});
    }
  }
  return total;
}

bool Inspection::outlivesPhase(int array) const {
  if (loop_.signature().entities[array].kind != Entity::Kind::Scratch) return true;
  if (loop_.info().isStructure[array]) return false;
  std::size_t launches = 0;
  for (const Instance& instance : launcher_.instances()) {
    const codegen::PhaseInfo& phase = loop_.info().phases[instance.phase];
    if (std::ranges::count(phase.readArrays, array) || std::ranges::count(phase.writtenArrays, array))
      launches += instance.launches;
    if (launches > 1) return true;
  }
  return false;
}

Recorder Inspection::recorderOf(const Instance& instance, const Words& words) const {
  std::vector<int> outputs;
  for (const int array : loop_.info().phases[instance.phase].writtenArrays)
    if (!loop_.info().isStructure[array] && outlivesPhase(array)) outputs.push_back(array);
  return {loop_, launcher_, instance, words, std::move(outputs)};
}

const DeviceLevels& Inspection::deviceLevels() {
  if (deviceLevels_) return *deviceLevels_;
  return deviceLevels_.emplace(loop_, launcher_, pattern_,
                               scheduler::gatheringInSerialOrder(loop_.device().facts(), traits_, {}));
}

std::int64_t Inspection::taskLevels() {
  const bool onDevice = traits_.hasLevelKernel && loop_.device().backend().isPresent();
  return onDevice ? deviceLevels().total() : taskStatistics().levels;
}

bool Inspection::packsToMoreThan(std::size_t bytes) {
  if (!packed_.empty()) return false;
  HostState state = freshState();
  std::size_t total = 0;
  try {
    for (const Instance& instance : launcher_.instances()) {
      const auto part = recorderOf(instance, state.words).sampledBytes();
      if (!part) break;
      total += *part;
    }
  } catch (const InputError&) {
    // Whichever form is chosen meets the error again, and knows whether it is certain.
    return false;
  }
  return total > bytes;
}

const dag::LeveledDataflow* Inspection::dataflow() {
  if (!traits_.obstacleToPacking.empty()) return nullptr;
  if (packed_.empty()) {
    try {
      HostState state = freshState();
      for (const Instance& instance : launcher_.instances())
        packed_.push_back(recorderOf(instance, state.words).record());
    } catch (const dag::TooLarge& error) {
      traits_.obstacleToPacking = error.what();
    } catch (const InputError& error) {
      // This inspector takes both arms of a branch on values. The other one throws only if the error is certain.
      inspectTasks(true);
      traits_.obstacleToPacking = fmt::format("{} (under a branch on values)", error.what());
    }
  }
  if (!traits_.obstacleToPacking.empty()) return packed_.clear(), nullptr;
  static const dag::LeveledDataflow kEmpty{dag::Dataflow()};
  const auto size = [](const PackedGraph& packed) { return packed.graph->dataflow.graph.inputs.size(); };
  if (!largest_) largest_ = packed_.empty() ? &kEmpty : std::ranges::max_element(packed_, {}, size)->graph.get();
  return largest_;
}

}  // namespace lcd::runtime
