#include "bench/workload.h"

#include <fmt/format.h>
#include <tbb/info.h>

#include <array>
#include <filesystem>

#include "lcd/load_matrix.h"

namespace lcd::bench {
namespace {

constexpr std::string_view kGenerated = "gen:";
constexpr std::array kLargeSet{"5pt-1024", "7pt-128",       "7pt-256",    "27pt-104",
                               "fem3-40",  "beam3-9x9x256", "shell6-200", "shuffled-7pt-128"};

std::vector<std::string> expanded(const std::vector<std::string>& sources) {
  std::vector<std::string> all;
  for (const std::string& source : sources) {
    if (source != "large") {
      all.push_back(source);
      continue;
    }
    for (const char* name : kLargeSet) all.push_back(std::string(kGenerated) + name);
  }
  return all;
}

std::string shortName(const std::string& source) {
  if (source.starts_with(kGenerated)) return source.substr(kGenerated.size());
  std::filesystem::path name = std::filesystem::path(source).filename();
  for (const char* extension : {".gz", ".xz", ".tar", ".mtx"})
    if (name.extension() == extension) name.replace_extension();
  return name;
}

LoadedMatrix load(const Workload& workload, const std::string& source,
                  const std::function<void(const Op&, const Problem&)>& warmUp) {
  LoadedMatrix loaded{.name = shortName(source), .set = source.starts_with(kGenerated) ? "generated" : "files"};
  if (workload.isOverdue()) return loaded;
  try {
    Matrix matrix = loadMatrix(source);
    if (matrix.rows != matrix.cols || matrix.rows == 0)
      throw InputError(
          fmt::format("{} is {} by {}; it must be square and not empty", source, matrix.rows, matrix.cols));
    Subject subject(std::move(matrix));
    const auto prepare = [&](const Op& op) -> Prepared {
      try {
        SharedProblem problem = problemOf(op, subject);
        if (warmUp) warmUp(op, *problem);
        return {std::move(problem)};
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
      expanded(workload.sources), coreCount(),
      [&](const std::string& source) { return load(workload, source, warmUp); },
      [&](const std::string&, const LoadedMatrix& loaded) {
        if (!workload.isOverdue()) visit(loaded);
      });
}

std::vector<std::string> matrixNames(const Workload& workload) {
  std::vector<std::string> names = expanded(workload.sources);
  for (std::string& name : names) name = shortName(name);
  return names;
}

std::size_t coreCount() { return tbb::info::default_concurrency(); }

}  // namespace lcd::bench
