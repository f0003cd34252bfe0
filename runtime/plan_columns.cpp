// Runs of one plan on many columns at once.

#include <utility>

#include "runtime/plan_state.h"
#include "runtime/planner.h"

namespace lcd::runtime {

std::size_t PlanState::panelWidth(std::size_t columns, Stream stream) {
  const auto& instances = launcher_->instances();
  const bool isOneLaunch = instances.size() == 1 && instances[0].launches == 1;
  if (!backend_.isPresent() || !isOneLaunch) return 1;
  // Nothing may be allocated while a graph is captured.
  const std::size_t budget = turnstile_->isCapturing() ? 0 : memoryBudget(*loop_, *launcher_);
  return executor_->reserveColumns(columns, budget - std::min(budget, workspace_.bytes()), stream);
}

void PlanState::reserveColumns(std::size_t columns) {
  const std::scoped_lock lock(mutex_);
  const Stream stream = idleStream();
  inTurn(*turnstile_, stream, [&] { panelWidth(columns, stream); });
  backend_.synchronize(stream);
}

bool PlanState::runColumns(Stream stream, std::size_t columns, std::span<const Binding> live,
                           std::span<const detail::Strides> strides) {
  const auto isHuge = [](const detail::Strides& of) {
    return !std::in_range<std::uint32_t>(std::max(of.row, of.column));
  };
  if (std::ranges::any_of(strides, isHuge)) return false;
  const std::scoped_lock lock(mutex_);
  for (std::size_t k = 0; k < live.size(); ++k) checkPlace({liveEntities_[k], live[k]}, *loop_);
  Words words = words_;
  for (std::size_t id = 0; id < signature().entities.size(); ++id)
    if (signature().entities[id].isSharedArray()) words.of(id, Field::Size) = 1;
  bool ran = false;
  inTurn(*turnstile_, stream, [&] {
    const std::size_t widest = panelWidth(columns, stream);
    for (std::size_t done = 0; widest > 1 && done < columns && (ran || done == 0);) {
      const std::size_t width = std::min(widest, columns - done);
      for (std::size_t k = 0; k < live.size(); ++k) {
        const std::size_t id = liveEntities_[k];
        words.of(id, Field::Data) =
            addressOf(live[k].data) + done * strides[k].column * lcd::bytesOf(signature().entities[id].type);
        words.of(id, Field::Size) = strides[k].column << 32 | strides[k].row;
      }
      launchAll(words, [&](std::size_t) { ran = executor_->launchColumns(width, words, stream); });
      done += width;
    }
  });
  words_[KernelWord::SerialBase] = words[KernelWord::SerialBase];
  return ran;
}

}  // namespace lcd::runtime
