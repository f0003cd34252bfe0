#include "dag/task_tracker.h"

#include <utility>

namespace lcd::dag {

std::size_t TaskTracker::addArray(std::size_t elements, Presumption presumption) {
  const std::size_t followed = presumption == Presumption::Restored ? 0 : elements;
  arrays_.push_back({elements,
                     presumption,
                     filledBuffer(followed, kNone),
                     filledBuffer(followed, kNone),
                     {},
                     std::vector<bool>(elements - followed)});
  return arrays_.size() - 1;
}

void TaskTracker::restart(std::size_t tasks) {
  for (Array& array : arrays_) {
    if (array.notesTouches()) {
      for (const std::size_t index : array.touched) array.writers[index] = array.sharers[index] = kNone;
    } else {
      std::ranges::fill(array.writers, kNone);
      std::ranges::fill(array.sharers, kNone);
    }
    array.touched.clear();
  }
  edges_ = TaskEdges(tasks);
  sharers_.clear();
  freeSharers_ = kNone;
}

std::vector<void*> TaskTracker::shortcuts() {
  std::vector<void*> tables = edges_.shortcuts();
  for (Array& array : arrays_)
    tables.push_back(array.presumption == Presumption::OneWriter ? array.writers.data() : nullptr);
  return tables;
}

void TaskTracker::access(std::size_t array, std::size_t index, AccessKind kind, bool remembered) {
  const Ref task = edges_.task();
  Ref& writer = arrays_[array].writers[index];
  std::uint32_t& first = arrays_[array].sharers[index];
  if (arrays_[array].notesTouches() && writer == kNone && first == kNone) arrays_[array].touched.push_back(index);
  edges_.add(writer);
  if (arrays_[array].presumption == Presumption::OneWriter && writer != kNone) {
    if (kind != AccessKind::Read && writer != task) throw PresumptionFailed(array);
    return;
  }
  if (kind != AccessKind::Write && (first == kNone || sharers_[first].kind == kind)) {
    if (!remembered || (first != kNone && sharers_[first].task == task)) return;
    if (freeSharers_ == kNone) {
      if (sharers_.size() >= kNone) throw TooLarge("over 2^32 reads between writes");
      freeSharers_ = static_cast<std::uint32_t>(sharers_.size());
      sharers_.push_back({0, kNone, kind});
    }
    const std::uint32_t fresh = std::exchange(freeSharers_, sharers_[freeSharers_].next);
    sharers_[fresh] = {task, std::exchange(first, fresh), kind};
    return;
  }
  // A read after updates, or the reverse, stands in for them as a write would. That keeps the edges linear.
  while (first != kNone) {
    Sharer& sharer = sharers_[first];
    edges_.add(sharer.task);
    first = std::exchange(sharer.next, std::exchange(freeSharers_, first));
  }
  writer = task;
}

void TaskTracker::setChanged(std::size_t array, std::size_t index, bool changed) {
  Array& tracked = arrays_[array];
  if (tracked.presumption != Presumption::Restored) return;
  tracked.changedCount += static_cast<int>(changed) - static_cast<int>(tracked.changed[index]);
  tracked.changed[index] = changed;
}

void TaskTracker::endTask() {
  edges_.endTask();
  for (std::size_t array = 0; array < arrays_.size(); ++array)
    if (arrays_[array].changedCount) throw PresumptionFailed(array);
}

bool TaskTracker::laneAccess(std::size_t array, std::size_t index, AccessKind kind) {
  arrays_[array].laneMarks.resize(arrays_[array].size);
  LaneMarks& marks = arrays_[array].laneMarks[index];
  for (const AccessKind other : {AccessKind::Read, AccessKind::Write, AccessKind::Update}) {
    std::uint64_t& mark = marks[static_cast<int>(other)];
    const bool seen = mark >= firstLaneIteration_;
    if (seen && mark != laneIteration_ && (other != kind || kind == AccessKind::Write)) return false;
    if (!seen && other == kind) mark = laneIteration_;
  }
  return true;
}

}  // namespace lcd::dag
