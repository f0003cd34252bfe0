#pragma once

#include <chrono>
#include <future>

#include "bench/op.h"
#include "bench/sources.h"

namespace lcd::bench {

/// What both programs are asked to run.
struct Workload {
  [[nodiscard]] bool isOverdue() const { return deadline && std::chrono::steady_clock::now() > *deadline; }

  std::vector<Op> ops;
  std::vector<Source> sources;
  Target target = Target::Auto;
  /// When to stop, if at all.
  std::optional<std::chrono::steady_clock::time_point> deadline;
};

/// A problem, or the reason why there is none.
struct Prepared {
  SharedProblem problem;
  std::string failure;
  /// The matrix does not suit the operation, which is no fault.
  bool excluded = false;
};

struct LoadedMatrix {
  const Source& source;
  /// One for each operation.
  std::vector<Prepared> problems;
};

/// Visits the matrices in order, until the deadline. They load in batches, on all cores, and never during a visit.
/// `warmUp` is called as each problem is made, on any thread.
void forEachMatrix(const Workload& workload, const std::function<void(const LoadedMatrix&)>& visit,
                   const std::function<void(const Op&, const Problem&)>& warmUp = {});

/// The cores that this process may use.
std::size_t coreCount();

/// Calls `make` on `batch` items at a time, a thread for each, and then `use` on those items and results in order.
template <class Item>
void inBatches(const std::vector<Item>& items, std::size_t batch, const auto& make, const auto& use) {
  for (std::size_t first = 0; first < items.size(); first += batch) {
    std::vector<std::future<decltype(make(items[0]))>> results;
    for (std::size_t i = first; i < std::min(first + batch, items.size()); ++i)
      results.push_back(std::async(std::launch::async, [&, i] { return make(items[i]); }));
    for (const auto& result : results) result.wait();
    for (std::size_t i = 0; i < results.size(); ++i) use(items[first + i], results[i].get());
  }
}

}  // namespace lcd::bench
