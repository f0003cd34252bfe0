#pragma once

#include <array>
#include <vector>

#include "dag/access.h"
#include "dag/task_edges.h"

namespace lcd::dag {

/// What is taken for granted about an array, until an access shows otherwise. Each is cheaper to track than the next.
enum class Presumption : std::uint8_t {
  /// Every task leaves it as it found it, so its accesses give no edges, and need not be reported.
  Restored,
  /// No element is written by two tasks, so a read of a written one need not be remembered.
  OneWriter,
  None,
};

/// The graph would be wrong, and must be tracked again with the next presumption for this array.
struct PresumptionFailed : std::exception {
  explicit PresumptionFailed(std::size_t array) : array(array) {}
  std::size_t array;
};

/// Turns the accesses of a loop, streamed in serial order, into the dependences between its tasks.
class TaskTracker {
 public:
  explicit TaskTracker(std::size_t tasks) : edges_(tasks) {}

  /// Gives the number by which the other calls name the array.
  std::size_t addArray(std::size_t elements, Presumption presumption);
  /// Goes on to another run of the loop over the same arrays, at a cost that follows the last run's accesses.
  void restart(std::size_t tasks);

  /// `remembered` is false for a read that no later task overwrites.
  void access(std::size_t array, std::size_t index, AccessKind kind, bool remembered);
  /// Notes whether an element of a restorable array now differs from its fill.
  void setChanged(std::size_t array, std::size_t index, bool changed);
  void endTask();

  [[nodiscard]] std::vector<void*> shortcuts();

  void beginLaneLoop() { firstLaneIteration_ = laneIteration_ + 1; }
  void beginLaneIteration() { ++laneIteration_; }
  /// False if it conflicts with another iteration of the same run of the lane loop.
  [[nodiscard]] bool laneAccess(std::size_t array, std::size_t index, AccessKind kind);

  [[nodiscard]] SteppedGraph graph() && { return std::move(edges_).graph(); }

 private:
  struct Sharer {
    Ref task;
    std::uint32_t next;
    AccessKind kind;
  };
  /// The first iteration of the current lane loop to make each kind of access.
  using LaneMarks = std::array<std::uint64_t, 3>;
  struct Array {
    std::size_t size;
    Presumption presumption;
    /// For each element: the last task to write it, and the first of those that have since read it, or else updated it.
    Buffer<Ref> writers;
    Buffer<std::uint32_t> sharers;
    std::vector<LaneMarks> laneMarks;
    std::vector<bool> changed;
    std::size_t changedCount = 0;
    /// The elements to clear at a restart, until they are so many that clearing all costs no more.
    std::vector<std::size_t> touched;

    [[nodiscard]] bool notesTouches() const { return touched.size() < size / 64; }
  };

  std::vector<Array> arrays_;
  TaskEdges edges_;
  std::vector<Sharer> sharers_;
  std::uint32_t freeSharers_ = kNone;
  std::uint64_t laneIteration_ = 0;
  std::uint64_t firstLaneIteration_ = 1;
};

}  // namespace lcd::dag
