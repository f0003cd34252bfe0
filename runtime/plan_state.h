#pragma once

#include <map>

#include "runtime/bindings.h"
#include "runtime/executor.h"

namespace lcd::runtime {

/// A loop specialised to one pattern, with its device memory.
class PlanState {
 public:
  /// A plan `forOneRun` borrows the caller's pattern and coefficients where it can, instead of copying them.
  PlanState(std::shared_ptr<const CompiledLoop> loop, Stream stream, std::span<const Binding> arguments,
            bool forOneRun);
  PlanState(const PlanState&) = delete;
  PlanState& operator=(const PlanState&) = delete;
  ~PlanState();

  /// With `wait`, or with host arrays, it waits and throws any failure.
  void run(Stream stream, std::span<const Binding> live, bool wait);
  bool runColumns(Stream stream, std::size_t columns, std::span<const Binding> live,
                  std::span<const detail::Strides> strides);
  void reserveColumns(std::size_t columns);
  void update(Stream stream, std::span<const Binding> coefficients);
  std::optional<LoopFailure> status();

  [[nodiscard]] const frontend::Signature& signature() const { return loop_->signature(); }
  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] const std::optional<GraphStatistics>& statistics() const { return statistics_; }
  [[nodiscard]] std::optional<StageStatistics> stages() const;
  [[nodiscard]] const Placement& placement() const { return executor_->placement; }
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] std::size_t resultSize(std::size_t result) const;
  [[nodiscard]] std::string explain() const;
  [[nodiscard]] std::string emit(Stage stage) const;

 private:
  class Attempts;

  /// How many of the columns one launch can take, with the plan locked and in its turn on `stream`.
  std::size_t panelWidth(std::size_t columns, Stream stream);
  /// Waits for the plan's work.
  [[nodiscard]] Stream idleStream() const;
  void placeArrays(std::span<const Binding> arguments, const Inspection& inspection, bool borrow);
  /// Pairs the bindings with those entities, and checks them.
  std::span<const Bound> bind(std::span<const Binding> bindings, std::span<const std::size_t> entities);
  /// Where the kernels find a live array. Host memory gets a copy on the device.
  Word stage(const Bound& array, std::span<const Bound> earlier, Stream stream);
  /// One run: calls `launch` with each launch's instance, once `words` has its scalars.
  void launchAll(Words& words, const std::function<void(std::size_t)>& launch);
  std::optional<LoopFailure> takeStatus(Stream stream);

  std::shared_ptr<const CompiledLoop> loop_;
  Backend& backend_;
  Workspace workspace_;
  std::unique_ptr<Turnstile> turnstile_;
  std::optional<Launcher> launcher_;
  std::vector<dag::Buffer<Word>> hostPattern_;
  Schedule schedule_;
  std::optional<GraphStatistics> statistics_;
  std::string obstacleToPacking_;
  std::string obstacleToStaging_;
  std::unique_ptr<Executor> executor_;
  std::vector<std::size_t> liveEntities_;
  std::vector<std::size_t> fixedEntities_;
  /// For reading the status without waiting for the caller's streams.
  mutable std::shared_ptr<const Stream> ownStream_;

  /// Guards what runs change, below.
  mutable std::mutex mutex_;
  Words words_;
  std::vector<Bound> bound_;
  std::map<std::size_t, Word> staging_;
};

}  // namespace lcd::runtime
