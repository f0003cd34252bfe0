#include "scheduler/packed_search.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <cmath>

#include "scheduler/cost_model.h"
#include "scheduler/occupancy.h"

namespace lcd::scheduler {
namespace {

constexpr int kLevelOrderCapacity = 256;
constexpr int kUsualCapacity = 3400;

/// Each prediction takes a pass over the graph, so it settles the tiles' shape, then their size, then the unrolling.
class Search {
 public:
  Search(const Problem& problem, const dag::LeveledDataflow& graph)
      : device_(problem.device),
        options_(problem.options),
        graph_(graph),
        largest_(maxTileCapacity(device_, graph.dataflow)) {}

  Prediction run() {
    const bool sharesTerms = std::ranges::any_of(graph_.dataflow.kinds, &dag::NodeKind::sharesTerms);
    const bool fillsBlock = residentThreads(device_, graph_.dataflow, 4) == device_.max_threads_per_block;
    Schedule start{.form = Form::Packed, .unroll = options_.thread_unroll.value_or(fillsBlock ? 4 : 2)};
    if (options_.execution_mode == ExecutionMode::Wavefront)
      return wavefront(start, "the options ask for wavefront mode");
    if (!asksForParallelTasks(options_) && graph_.levels.statistics.levels <= 1)
      return wavefront(start, "the graph has one level, so nothing waits");

    start.protocol = DependenceProtocol::Value;
    start.tail = device_.lanes > 1 ? dag::kMaxTail : 0;
    best_.schedule = start;
    tryEach<Tiling>(&Schedule::tiling,
                    {slabs(kUsualCapacity), pencils(kUsualCapacity), {1, 1, std::min(kLevelOrderCapacity, largest_)}});
    const auto shaped = best_.schedule.tiling.cross_slabs > 1 ? &Search::pencils : &Search::slabs;
    std::vector<Tiling> sizes;
    for (const int capacity : {1100, 7000, largest_}) sizes.push_back((this->*shaped)(capacity));
    tryEach(&Schedule::tiling, sizes);
    if (sharesTerms && !options_.thread_unroll && device_.lanes > 1) tryEach<int>(&Schedule::unroll, {2, 4, 8});
    best_.schedule.reason = fmt::format("the fastest of {} packed layouts in the cost model, at {:.0f} us a run",
                                        tried_.size(), best_.micros);
    return best_;
  }

 private:
  [[nodiscard]] Prediction wavefront(Schedule schedule, std::string reason) const {
    schedule.mode = ExecutionMode::Wavefront;
    schedule.threads_per_block =
        device_.lanes > 1 ? options_.threads_per_block.value_or(std::min(256, device_.max_threads_per_block)) : 1;
    schedule.tiling.capacity = std::min(schedule.tiling.capacity, largest_);
    schedule.reason = std::move(reason);
    return {schedule, 0};
  }

  [[nodiscard]] Tiling slabs(int capacity) const {
    capacity = std::min(capacity, largest_);
    const auto count = static_cast<int>((graph_.dataflow.nodes.size() + capacity - 1) / capacity);
    return count > 1 ? Tiling{count, 1, capacity} : Tiling{1, 1, largest_};
  }
  /// With some room, as the two cuts do not fill all cells alike.
  [[nodiscard]] Tiling pencils(int capacity) const {
    const Tiling flat = slabs(capacity);
    const int side = static_cast<int>(std::ceil(std::sqrt(1.2 * flat.slabs)));
    return flat.slabs > 1 ? Tiling{side, side, flat.capacity} : flat;
  }

  [[nodiscard]] std::vector<int> threadCounts(int unroll) const {
    if (device_.lanes == 1) return {1};
    if (options_.threads_per_block) return {*options_.threads_per_block};
    const int most = residentThreads(device_, graph_.dataflow, unroll);
    return {std::max(most / 2, device_.lanes), most};
  }

  [[nodiscard]] Prediction predict(Schedule schedule) const {
    const ChunkGraph chunks(graph_, formChunks(graph_, schedule, device_.lanes));
    const std::vector<int> counts = threadCounts(schedule.unroll);
    std::vector<Prediction> predictions(counts.size(), {std::move(schedule)});
    tbb::parallel_for(std::size_t{0}, counts.size(), [&](std::size_t k) {
      predictions[k].schedule.threads_per_block = counts[k];
      predictions[k].micros = predictMicros(graph_.dataflow, chunks, predictions[k].schedule, device_);
    });
    return std::ranges::min(predictions, {}, &Prediction::micros);
  }

  /// Varies one field of the best schedule so far.
  template <class T>
  void tryEach(T Schedule::* field, const std::vector<T>& values) {
    std::vector<Prediction> candidates;
    for (const T& value : values) {
      Schedule schedule = best_.schedule;
      schedule.*field = value;
      const std::pair layout(schedule.tiling, schedule.unroll);
      if (std::ranges::count(tried_, layout)) continue;
      tried_.push_back(layout);
      candidates.push_back({schedule});
    }
    tbb::parallel_for(std::size_t{0}, candidates.size(),
                      [&](std::size_t k) { candidates[k] = predict(candidates[k].schedule); });
    for (const Prediction& candidate : candidates)
      if (candidate.micros < best_.micros) best_ = candidate;
  }

  const DeviceFacts& device_;
  const Options& options_;
  const dag::LeveledDataflow& graph_;
  int largest_;
  std::vector<std::pair<Tiling, int>> tried_;
  Prediction best_;
};

}  // namespace

Prediction searchPacked(const Problem& problem, const dag::LeveledDataflow& graph) {
  return Search(problem, graph).run();
}

}  // namespace lcd::scheduler
