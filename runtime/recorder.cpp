#include "runtime/recorder.h"

#include <bit>
#include <map>
#include <mutex>
#include <numeric>

#include "dag/fusion.h"
#include "dag/hoisting.h"
#include "dag/packed_layout.h"

namespace lcd::runtime {
namespace {

/// Unless the options insist, a graph that dwarfs the arrays is left to the direct form.
constexpr std::size_t kMostWordsPerElement = 128;
constexpr std::size_t kUsualWordsPerElement = 6;
constexpr std::size_t kUsualElementsPerTask = 256;
constexpr std::size_t kMostRanges = 32;

using codegen::RecordWord;

/// Numbers the constants that the ranges of a phase meet, from `first` on.
class ConstantPool {
 public:
  ConstantPool(dag::Ref first, std::vector<std::array<Word, 2>>& constants) : first_(first), constants_(constants) {}

  Word refOf(const std::array<Word, 2>& bytes) {
    const std::scoped_lock lock(mutex_);
    const auto [entry, isNew] = known_.try_emplace(bytes, first_ + constants_.size());
    if (isNew) constants_.push_back(bytes);
    return entry->second;
  }

 private:
  std::mutex mutex_;
  Word first_;
  std::vector<std::array<Word, 2>>& constants_;
  std::map<std::array<Word, 2>, Word> known_;
};

}  // namespace

Recorder::Recorder(const CompiledLoop& loop, const Launcher& launcher, const Instance& instance, Words words,
                   std::vector<int> outputs)
    : loop_(loop),
      launcher_(launcher),
      instance_(instance),
      words_(std::move(words)),
      outputs_(std::move(outputs)),
      tasks_(std::reduce(instance.taskCounts.begin(), instance.taskCounts.end())) {
  for (std::size_t id = 0; const Entity& entity : loop.signature().entities) {
    const bool holdsValues = entity.isSharedArray() && !loop.info().isStructure[id];
    elements_.add(holdsValues ? launcher.sizes()[id] : 0, entity.type, entity.role == Role::Fixed);
    if (holdsValues) words_.of(id, Field::Extra) = elements_.refOf(id, 0);
    largestArray_ = std::max(largestArray_, launcher.sizes()[id++]);
  }
  words_.setPhaseScalars(instance.scalars);
  words_[RecordWord::BlankPage] = addressOf(dag::Contents::blankPage());
}

bool Recorder::changesStructure() const { return loop_.info().phases[instance_.phase].writesStructure; }

std::size_t Recorder::workOf(std::size_t tasks) const {
  const std::size_t perTask = std::min(largestArray_ / std::max<std::size_t>(tasks_, 1) + 1, kUsualElementsPerTask);
  return std::min<std::size_t>(tasks, dag::kElementBit) * perTask;
}

void Recorder::split(TaskRange whole, std::vector<TaskRange>& ranges) const {
  const std::size_t tasks = whole.end - whole.begin;
  const std::size_t count =
      dag::Parts(workOf(tasks), dag::kLightGrain / 2, changesStructure() ? 1 : kMostRanges).size();
  const auto startOf = [&](std::size_t k) { return whole.begin + tasks / count * k + std::min(k, tasks % count); };
  for (std::size_t k = 0; k < count; ++k) ranges.push_back({startOf(k), startOf(k + 1)});
}

PackedGraph Recorder::record() const {
  std::vector<TaskRange> ranges;
  split({0, tasks_}, ranges);
  return record(ranges);
}

std::optional<std::size_t> Recorder::sampledBytes() const {
  constexpr std::size_t kStretches = 8;
  constexpr std::size_t kTasksPerSampled = 256;
  constexpr std::size_t kFewestElements = 1 << 20;
  if (changesStructure()) return std::nullopt;
  const std::size_t length = tasks_ / kStretches / kTasksPerSampled;
  if (length == 0 || largestArray_ < kFewestElements) return 0;
  const auto sample = [&](std::size_t quarter) {
    std::vector<TaskRange> ranges;
    for (std::size_t k = 0; k < kStretches; ++k) {
      const std::size_t first = tasks_ * (4 * k + quarter) / (4 * kStretches);
      ranges.push_back({first, first + length});
    }
    return dag::leastPackedBytes(record(ranges).graph->dataflow) * kTasksPerSampled;
  };
  // One dense row must not stand for many.
  return std::min(sample(1), sample(3));
}

PackedGraph Recorder::record(std::span<const TaskRange> ranges) const {
  const frontend::Signature& signature = loop_.signature();
  const std::vector<dag::FormulaShape>& formulas = loop_.info().phases[instance_.phase].formulas;
  dag::checkRecordable(formulas);
  const bool isForced = loop_.options().form != Form::Auto;
  const std::size_t proportionate = std::bit_ceil(std::max<std::size_t>(kMostWordsPerElement * largestArray_, 1 << 26));
  const std::size_t limit = std::min<std::size_t>(isForced ? -1 : proportionate, dag::kElementBit);
  std::size_t estimate = 0;
  for (const auto [begin, end] : ranges) estimate += kUsualWordsPerElement * workOf(end - begin);
  dag::Records records(ranges.size(), elements_.end(), std::min(estimate, limit), limit);

  PackedGraph result;
  ConstantPool constants(elements_.end(), result.constants);
  const auto inspector = hostFunction(loop_.compiler().dataflowInspector(instance_.phase));
  const auto recordRange = [&](std::size_t range) {
    Words words = words_;
    words[RecordWord::First] = ranges[range].begin;
    words[RecordWord::End] = ranges[range].end;
    words[RecordWord::Position] = records.openBlock(range);
    words[RecordWord::Blocks] = addressOf(static_cast<const void*>(records.blockAddresses()));
    words[RecordWord::Pages] = addressOf(static_cast<const void*>(records.contentsAfter(range).pages()));
    runHostCode(*inspector, words, signature, launcher_.sizes(), [&](HostCall call, Word first, Word second) -> Word {
      switch (call) {
        case HostCall::NextBlock: records.closeBlock(range, first); return records.openBlock(range);
        case HostCall::FinishRecords: records.closeBlock(range, first); return 0;
        case HostCall::AddPage: return addressOf(records.addPage(range, first));
        case HostCall::Intern: return constants.refOf({first, second});
        default:
          throw dag::TooLarge(signature.sites[first].line + ": the index of this require does not fit in 32 bits");
      }
    });
  };
  std::vector<std::exception_ptr> errors(ranges.size());
  dag::forEachIndex(ranges.size(), 1, [&](std::size_t range) {
    try {
      recordRange(range);
    } catch (...) {
      errors[range] = std::current_exception();
    }
  });
  for (const std::exception_ptr& earliest : errors)
    if (earliest) std::rethrow_exception(earliest);

  dag::ElementSpace elements = elements_;
  elements.add(result.constants.size(), ScalarType::ComplexDouble, true);
  dag::Dataflow dataflow = dag::buildDataflow(records, formulas, std::move(elements), outputs_);
  if (auto hoisted = dag::hoistFixedNodes(dataflow)) {
    result.constants.resize(dataflow.elements.arrays().back().size);
    result.hoisted = std::make_unique<dag::LeveledDataflow>(std::move(*hoisted));
  }
  result.graph = std::make_unique<dag::LeveledDataflow>(std::move(dataflow));
  return result;
}

}  // namespace lcd::runtime
