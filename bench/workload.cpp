#include "bench/workload.h"

#include <tbb/info.h>

namespace lcd::bench {
namespace {

LoadedMatrix load(const Workload& workload, const Source& source,
                  const std::function<void(const Op&, const Problem&)>& warmUp) {
  LoadedMatrix loaded{source};
  if (workload.isOverdue()) return loaded;
  try {
    Subject subject(source.load(), source.isGenerated());
    const auto prepare = [&](const Op& op) -> Prepared {
      try {
        SharedProblem problem = problemOf(op, subject);
        if (warmUp) warmUp(op, *problem);
        return {std::move(problem)};
      } catch (const Excluded& reason) {
        return {.failure = reason.what(), .excluded = true};
      } catch (const std::exception& failure) {
        return {.failure = failure.what()};
      }
    };
    inBatches(workload.ops, coreCount(), prepare,
              [&](const Op&, Prepared prepared) { loaded.problems.push_back(std::move(prepared)); });
  } catch (const std::exception& failure) {
    loaded.problems.assign(workload.ops.size(), {.failure = failure.what()});
  }
  return loaded;
}

}  // namespace

void forEachMatrix(const Workload& workload, const std::function<void(const LoadedMatrix&)>& visit,
                   const std::function<void(const Op&, const Problem&)>& warmUp) {
  inBatches(
      workload.sources, coreCount(), [&](const Source& source) { return load(workload, source, warmUp); },
      [&](const Source&, const LoadedMatrix& loaded) {
        if (!workload.isOverdue()) visit(loaded);
      });
}

std::size_t coreCount() { return tbb::info::default_concurrency(); }

}  // namespace lcd::bench
