// A level needs those before it, so threads share the work as a pipeline: each takes the next stretch of the serial
// order, such as a plane of a grid, and trails the thread that has the one before.

#include <tbb/task_arena.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "dag/graph.h"

namespace lcd::dag {
namespace {

/// Threads gain nothing on smaller graphs, and lose on nodes that read many of the levels that others are writing.
constexpr std::size_t kFewestInputsForThreads = 1 << 21;
constexpr std::size_t kMostInputsPerNode = 12;
/// A stretch starts at a node with no input this near, so that it need not wait for the end of the one before.
constexpr Ref kNear = 256;
constexpr Ref kShortestStretch = 768;

/// Where each stretch starts, and where the last one ends.
std::vector<Ref> stretchOffsets(const Graph& graph) {
  const Parts parts(graph.size(), kLightGrain);
  std::vector<std::vector<Ref>> ofPart(parts.size());
  parts.forEach([&](std::size_t part, Ref begin, Ref end) {
    for (Ref node = std::max(begin, kNear); node < end; ++node) {
      const std::span<const Ref> inputs = graph.inputsOf(node);
      if (std::any_of(inputs.rbegin(), inputs.rend(), [&](Ref input) { return isNode(input) && node - input < kNear; }))
        continue;
      ofPart[part].push_back(node);
      node += kShortestStretch - 1;
    }
  });
  std::vector<Ref> offsets{0};
  for (const auto& starts : ofPart) offsets.insert(offsets.end(), starts.begin(), starts.end());
  offsets.push_back(graph.size());
  return offsets;
}

/// Each pause lets the thread ahead get off the cache line. If that thread is not running, this one makes way.
[[gnu::noinline]] std::uint32_t await(std::uint32_t& level) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::nanoseconds kPause{500};
  constexpr int kPausesBeforeYielding = 200;
  for (std::int64_t pauses = 0;; ++pauses) {
    for (const auto end = Clock::now() + kPause; Clock::now() < end;)
      if (pauses >= kPausesBeforeYielding) std::this_thread::yield();
    if (const std::uint32_t known = std::atomic_ref(level).load(std::memory_order_relaxed); known != kNone)
      return known;
  }
}

/// Adds the nodes' edges and levels to `found`. Levels that other threads have yet to find are `kNone`.
void findLevels(const Graph& graph, Ref begin, Ref end, std::uint32_t* levelOf, GraphStatistics& found) {
  constexpr std::size_t kInputsAhead = 512;
  const Ref* inputs = graph.inputs.data();
  const std::uint32_t* offsets = graph.offsets.data();
  const std::size_t inputCount = graph.inputs.size();
  std::int64_t edges = 0;
  std::uint32_t depth = 0;
  for (Ref node = begin; node < end; ++node) {
    __builtin_prefetch(inputs + std::min(offsets[node] + kInputsAhead, inputCount));
    std::uint32_t level = 0;
    for (const Ref input : std::span(inputs + offsets[node], inputs + offsets[node + 1])) {
      if (!isNode(input)) continue;
      const std::uint32_t known = std::atomic_ref(levelOf[input]).load(std::memory_order_relaxed);
      level = std::max(level, (known == kNone ? await(levelOf[input]) : known) + 1);
      ++edges;
    }
    std::atomic_ref(levelOf[node]).store(level, std::memory_order_relaxed);
    depth = std::max(depth, level + 1);
  }
  found.edges += edges;
  found.levels = std::max<std::int64_t>(found.levels, depth);
}

}  // namespace

Levels::Levels(const Graph& graph) : of(filledBuffer(graph.size(), kNone)) {
  const auto count = static_cast<Ref>(graph.size());
  const std::size_t cores = tbb::this_task_arena::max_concurrency();
  const std::size_t inputs = graph.inputs.size();
  const bool threadsPay = cores > 1 && inputs >= kFewestInputsForThreads && inputs <= kMostInputsPerNode * count;
  const std::vector<Ref> stretches = threadsPay ? stretchOffsets(graph) : std::vector<Ref>{0, count};
  std::vector<GraphStatistics> ofThread(std::min(cores, stretches.size() - 1));
  // Stretches are drawn in order, so a thread waits only for ones that are being worked on.
  std::atomic<std::size_t> next = 0;
  forEachIndex(ofThread.size(), 1, [&](std::size_t thread) {
    for (std::size_t stretch = next++; stretch + 1 < stretches.size(); stretch = next++)
      findLevels(graph, stretches[stretch], stretches[stretch + 1], of.data(), ofThread[thread]);
  });

  statistics.tasks = count;
  for (const GraphStatistics& found : ofThread) {
    statistics.edges += found.edges;
    statistics.levels = std::max(statistics.levels, found.levels);
  }
  nodes = groupBy(upTo(count), statistics.levels, [&](Ref node) { return of[node]; });
  for (std::size_t level = 0; level < nodes.size(); ++level)
    statistics.widest_level = std::max(statistics.widest_level, std::ssize(nodes[level]));
}

}  // namespace lcd::dag
