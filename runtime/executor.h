#pragma once

#include "runtime/stager.h"
#include "runtime/workspace.h"

namespace lcd::runtime {

using codegen::KernelWord;

/// Of one launch.
constexpr std::size_t kMostColumns = 32;

/// Launches the instances of a plan in one form.
class Executor {
 public:
  virtual ~Executor() = default;

  /// `words` has the arrays, the scalars and the status. It advances their `SerialBase`.
  virtual void launch(std::size_t instance, Words& words, Stream stream) = 0;
  /// After the plan's coefficients have changed.
  virtual void refresh(const Words& /*words*/, Stream /*stream*/) {}
  /// After a run that did not finish every task.
  virtual void recover(Stream /*stream*/) {}

  /// Gets ready to take up to that many columns in one launch, and gives how many it can.
  virtual std::size_t reserveColumns(std::size_t /*columns*/, std::size_t /*budget*/, Stream /*stream*/) { return 1; }
  /// The `Size` words of the arrays hold their strides. False, with nothing done, if they cannot run in place.
  virtual bool launchColumns(std::size_t /*columns*/, Words& /*words*/, Stream /*stream*/) { return false; }
  /// Empty unless some instance is staged. Waits for `stream`.
  [[nodiscard]] virtual std::optional<StageStatistics> stages(Stream /*stream*/) const { return std::nullopt; }

  /// The generated modules in use, each once. The compiler owns them.
  std::vector<const std::string*> inspectors;
  std::vector<const std::string*> kernels;
  /// Edges that `validate_dag_endpoints` has checked.
  std::size_t validatedEdges = 0;
  Placement placement;

  static const std::string& note(std::vector<const std::string*>& modules, const std::string& module) {
    if (!std::ranges::count(modules, &module)) modules.push_back(&module);
    return module;  // NOLINT(bugprone-return-const-ref-from-parameter): the compiler owns it
  }
};

/// What an executor is built from. It keeps only the loop and the workspace.
struct Planning {
  const CompiledLoop& loop;
  const Launcher& launcher;
  Inspection& inspection;
  const Schedule& schedule;
  Workspace& workspace;
  Stager& stager;
};

std::unique_ptr<Executor> makeDirectExecutor(const Planning& planning);
std::unique_ptr<Executor> makePackedExecutor(const Planning& planning);

/// Null if the function or the options rule the parallel form out; else it sets the schedule.
std::unique_ptr<Executor> makeParallelExecutor(const CompiledLoop& loop, const Launcher& launcher, Workspace& workspace,
                                               Schedule& schedule);

/// Enough blocks for `groups` units of work, but no more than keep the device busy.
inline std::int64_t blocksFor(std::int64_t groups, int threads, const DeviceFacts& device) {
  constexpr int kResidentThreads = 2048;
  const std::int64_t perMultiprocessor = device.lanes > 1 ? kResidentThreads / threads : 1;
  return std::clamp<std::int64_t>(groups, 1, perMultiprocessor * device.multiprocessors);
}

constexpr std::int64_t ceilDiv(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

inline int refreshThreads(const DeviceFacts& device) { return std::min(256, device.max_threads_per_block); }

/// For a kernel of an update, with work for that many threads.
inline Grid refreshGrid(std::int64_t work, const DeviceFacts& device) {
  constexpr std::int64_t kWorkOfCpuThread = 1 << 14;
  const int threads = refreshThreads(device);
  return {blocksFor(ceilDiv(work, device.lanes > 1 ? threads : kWorkOfCpuThread), threads, device), threads};
}

}  // namespace lcd::runtime
