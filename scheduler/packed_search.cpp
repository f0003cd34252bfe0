#include "scheduler/packed_search.h"

#include <fmt/format.h>

#include "scheduler/cost_model.h"
#include "scheduler/layouts.h"
#include "scheduler/occupancy.h"

namespace lcd::scheduler {
namespace {

/// What a search saves of a run, and what it takes on 16 cores, in microseconds.
constexpr double kUsualSaving = 0.06;
constexpr double kSearchStart = 3000;
constexpr double kSearchPerInput = 0.008;
constexpr int kMostRounds = 4;
/// The model cannot tell closer layouts apart, so the guess stays unless another is this much faster.
constexpr double kClearlyFaster = 0.97;
/// Cross cuts shorten paths, which do not bound a graph with levels as wide as this, unless they form pencils.
constexpr std::int64_t kWideLevel = 20'000;

/// Climbs from the guess to ever faster neighbours. Each prediction takes a few passes over the graph.
class Search {
 public:
  Search(const Problem& problem, const dag::LeveledDataflow& graph, const Layouts& layouts)
      : problem_(problem), graph_(graph), layouts_(layouts) {}

  Prediction run(Layout guess) {
    const GraphStatistics& statistics = graph_.levels.statistics;
    const bool cutsAcross = statistics.tasks < kWideLevel * statistics.levels || graph_.tiler.strands().count > 0;
    const bool unrolls = std::ranges::any_of(graph_.dataflow.kinds, &dag::NodeKind::sharesTerms) &&
                         !problem_.options.thread_unroll && problem_.device.lanes > 1;
    std::vector<Layout> next;
    for (const int doublings : {0, -1, 1})
      for (const bool across : {guess.across, !guess.across})
        if (across == guess.across || cutsAcross) next.push_back({across, doublings, guess.unroll, guess.longTail});
    for (int round = 0; round < kMostRounds && tryAll(next); ++round) {
      const auto [across, doublings, unroll, longTail] = bestLayout_;
      next = {{across, doublings - 1, unroll, longTail}, {across, doublings + 1, unroll, longTail}};
      if (unrolls && unroll > 2) next.push_back({across, doublings, unroll / 2});
      if (unrolls && unroll < 8 && !spillsInAnyBlock(graph_.dataflow, 2 * unroll))
        next.push_back({across, doublings, unroll * 2});
    }
    if (best_.micros > kClearlyFaster * guessed_.micros) best_ = guessed_;
    best_.schedule.reason = fmt::format("the fastest of {} packed layouts in the cost model, at {:.0f} us a run",
                                        tried_.size(), best_.micros);
    return best_;
  }

 private:
  [[nodiscard]] Prediction predict(Schedule schedule) const {
    const DeviceFacts& device = problem_.device;
    const ChunkGraph chunks(graph_, formChunks(graph_, schedule, device.lanes));
    const std::vector<int> counts = layouts_.threadCounts(schedule);
    std::vector<Prediction> predictions(counts.size(), {std::move(schedule)});
    dag::forEachIndex(counts.size(), 1, [&](std::size_t k) {
      predictions[k].schedule.threads_per_block = counts[k];
      predictions[k].micros = predictMicros(graph_.dataflow, chunks, predictions[k].schedule, device, costsOf(device));
    });
    return std::ranges::min(predictions, {}, &Prediction::micros);
  }

  /// False if none is better than the best so far.
  bool tryAll(std::span<const Layout> layouts) {
    std::vector<std::pair<Layout, Prediction>> candidates;
    for (const Layout layout : layouts) {
      const Schedule schedule = layouts_.scheduleOf(layout);
      const std::pair key(schedule.tiling, schedule.unroll);
      if (std::ranges::count(tried_, key)) continue;
      tried_.push_back(key);
      candidates.emplace_back(layout, Prediction{schedule});
    }
    dag::forEachIndex(candidates.size(), 1,
                      [&](std::size_t k) { candidates[k].second = predict(candidates[k].second.schedule); });
    if (candidates.size() == tried_.size()) guessed_ = candidates.front().second;
    const double before = best_.micros;
    for (const auto& candidate : candidates)
      if (candidate.second.micros < best_.micros) std::tie(bestLayout_, best_) = candidate;
    return best_.micros < before;
  }

  const Problem& problem_;
  const dag::LeveledDataflow& graph_;
  const Layouts& layouts_;
  std::vector<std::pair<Tiling, int>> tried_;
  /// The first that was tried.
  Prediction guessed_;
  Layout bestLayout_;
  Prediction best_;
};

Prediction wavefront(const Problem& problem, const dag::Dataflow& dataflow, int unroll, std::string reason) {
  const DeviceFacts& device = problem.device;
  Schedule schedule{.form = Form::Packed, .mode = ExecutionMode::Wavefront, .unroll = unroll};
  if (device.lanes > 1)
    schedule.threads_per_block =
        problem.options.threads_per_block.value_or(std::min(256, device.max_threads_per_block));
  schedule.tiling.capacity = std::min(schedule.tiling.capacity, maxTileCapacity(device, dataflow));
  schedule.reason = std::move(reason);
  return {schedule, 0};
}

}  // namespace

Prediction searchPacked(const Problem& problem, const dag::LeveledDataflow& graph) {
  const Layouts layouts(problem, graph);
  const Layout guess = layouts.guess();
  if (problem.options.execution_mode == ExecutionMode::Wavefront)
    return wavefront(problem, graph.dataflow, guess.unroll, "the options ask for wavefront mode");
  if (!asksForParallelTasks(problem.options) && graph.levels.statistics.levels <= 1)
    return wavefront(problem, graph.dataflow, guess.unroll, "the graph has one level, so nothing waits");

  Prediction guessed{layouts.scheduleOf(guess)};
  guessed.micros = estimateMicros(graph, guessed.schedule, problem.device);
  // A plan that is not told its number of runs is made to be kept.
  const bool isKept = !problem.options.expected_runs && problem.expectedRuns > 1;
  const double search = kSearchStart + kSearchPerInput * static_cast<double>(graph.dataflow.graph.inputs.size());
  if (isKept || kUsualSaving * guessed.micros * static_cast<double>(problem.expectedRuns) > search)
    return Search(problem, graph, layouts).run(guess);
  guessed.schedule.reason =
      fmt::format("a packed layout that suits the graph's width; a search would not pay in {} run{}",
                  problem.expectedRuns, problem.expectedRuns == 1 ? "" : "s");
  return guessed;
}

}  // namespace lcd::scheduler
