#pragma once

#include <map>

#include "runtime/launches.h"
#include "runtime/workspace.h"

namespace lcd::runtime {

/// The levels of the tasks of gathering loops. A kernel finds them in about the time of one direct run, where the host
/// would need longer to download the pattern.
class DeviceLevels {
 public:
  /// `schedule` gives that kernel's shape.
  DeviceLevels(const CompiledLoop& loop, const Launcher& launcher, const HostPattern& pattern,
               const Schedule& schedule);

  /// Of a whole run.
  [[nodiscard]] std::int64_t total() const { return total_; }

  /// False if an index is out of range. The levels then lack edges, and must not order the tasks.
  [[nodiscard]] bool areSound() const { return areSound_; }
  [[nodiscard]] bool sawWideValue() const { return sawWideValue_ != 0; }

  struct Order {
    /// On the device: the task at each position, and the position of each task.
    Word tasks;
    Word positions;
  };
  /// Sorts an ordered loop's tasks by level, into `workspace`. Tasks of one level keep their order.
  [[nodiscard]] Order order(std::size_t instance, std::size_t loop, Workspace& workspace) const;

 private:
  struct OfLoop {
    Word levels;
    std::int64_t depth;
  };
  OfLoop measure(const Instance& instance, std::size_t loop, Words words, const Schedule& schedule);

  const CompiledLoop& loop_;
  const Launcher& launcher_;
  Workspace memory_;
  std::map<std::pair<std::size_t, std::size_t>, OfLoop> loops_;
  std::int64_t total_ = 0;
  bool areSound_ = true;
  std::int32_t sawWideValue_ = 0;
};

}  // namespace lcd::runtime
