// lcd-sweep: times forced schedules, to fit the scheduler's cost model. See docs/benchmark.md.

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <thread>

#include "bench/command_line.h"
#include "bench/sweep_table.h"
#include "bench/testbed.h"

namespace lcd::bench {
namespace {

constexpr Effort kEffort{.microseconds = 5e3, .repeats = 11};
/// Host memory that planning needs at its peak, for each unit of `Op::work`.
constexpr double kPlanningBytesPerWork = 128;

double halfOfMemory() {
  return static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE)) / 2;
}

struct SweepArguments {
  std::string outPath;
  Fields lists;
  std::string schedulesPath;
  double memoryGigabytes = halfOfMemory() / 1e9;
};

Fields cellsOf(const Measurement& measurement) {
  Fields cells = measurement.schedule ? fieldsOf(*measurement.schedule) : Fields{};
  const auto addNumber = [&](const char* column, double value, const char* format) {
    if (!std::isnan(value)) cells[column] = fmt::format(fmt::runtime(format), value);
  };
  addNumber("us", measurement.microseconds, "{:.2f}");
  addNumber("plan_us", measurement.planMicroseconds, "{:.0f}");
  addNumber("error", measurement.error, "{:.1e}");
  cells["bytes"] = std::to_string(measurement.bytes);
  cells["status"] = measurement.ok() ? "ok" : "failed";
  cells["note"] = measurement.ok() ? measurement.setting : measurement.failure;
  if (measurement.schedule) cells["serial"] = measurement.schedule->serial ? "1" : "0";
  if (const auto& graph = measurement.statistics) {
    cells["tasks"] = std::to_string(graph->tasks);
    cells["edges"] = std::to_string(graph->edges);
    cells["levels"] = std::to_string(graph->levels);
    cells["widest_level"] = std::to_string(graph->widest_level);
  }
  return cells;
}

class Sweeper {
 public:
  Sweeper(const Workload& workload, const SweepArguments& arguments)
      : workload_(workload),
        memoryBytes_(arguments.memoryGigabytes * 1e9),
        requests_(requestsOf(workload, arguments)),
        testbed_(workload.target, kEffort),
        table_(arguments.outPath) {}

  void run() {
    forEachMatrix(workload_, [&](const LoadedMatrix& loaded) {
      for (std::size_t i = 0; i < workload_.ops.size(); ++i) {
        const Op& op = workload_.ops[i];
        const Fields cells{{"op", op.fullName()}, {"matrix", loaded.source.name()}};
        if (const Prepared& prepared = loaded.problems[i]; prepared.problem)
          sweep(op, *prepared.problem, requests_.at(loaded.source.name()), cells);
        else
          record(cells, {{"status", "failed"}, {"note", prepared.failure}});
      }
    });
  }

  [[nodiscard]] int exitStatus() const { return anyFailed_ ? 1 : 0; }
  [[noreturn]] void stopNow() { table_.exitProcess(exitStatus()); }

 private:
  using RequestsByMatrix = std::map<std::string, std::vector<ScheduleRequest>>;

  static RequestsByMatrix requestsOf(const Workload& workload, const SweepArguments& arguments) {
    RequestsByMatrix fromFile =
        arguments.schedulesPath.empty() ? RequestsByMatrix{} : readSchedules(arguments.schedulesPath);
    for (const auto& [name, requests] : fromFile)
      if (name != "*" && std::ranges::count(workload.sources, name, &Source::name) == 0)
        throw InputError(
            fmt::format("{} has schedules for {}, which is not among the matrices", arguments.schedulesPath, name));
    RequestsByMatrix all;
    for (const Source& source : workload.sources)
      for (const auto& more : {fromFile[source.name()], fromFile["*"], ScheduleRequest::crossProduct(arguments.lists)})
        appendNew(all[source.name()], more);
    return all;
  }

  void record(Fields cells, Fields more) {
    cells.merge(more);
    if (cells["status"] == "failed") {
      anyFailed_ = true;
      fmt::print(stderr, "{} FAILED: {}\n", cells["matrix"], cells["note"]);
    }
    table_.add(cells);
  }

  void sweep(const Op& op, const Problem& problem, const std::vector<ScheduleRequest>& requests, Fields cells) {
    cells["storage"] = nameOf(problem.matrix.storage);
    cells["rows"] = std::to_string(problem.matrix.rows);
    cells["entries"] = std::to_string(problem.matrix.entries());
    Trial trial(op, problem, testbed_.device());
    const Measurement baseline = testbed_.baseline(trial).best;
    cells["kind"] = "baseline";
    record(cells, cellsOf(baseline));

    // The empty request is the default scheduler's choice.
    std::vector<ScheduleRequest> all(1);
    appendNew(all, requests);
    Proposals proposals;
    const auto plan = [&](const ScheduleRequest& request) {
      const Options options = request.fields().empty() ? Options() : request.applyTo({}, proposals);
      return testbed_.plan(trial.settingOf("", op.plan, problem.matrix, options));
    };
    double byDefault = Measurement::kUnknown;
    double best = Measurement::kUnknown;
    const auto time = [&](const ScheduleRequest& request, const Planned& planned) {
      const Measurement measurement = testbed_.measure(planned, trial);
      Fields outcome = cellsOf(measurement);
      outcome.insert(request.fields().begin(), request.fields().end());
      const bool forced = !request.fields().empty();
      if (forced && planned.refused) outcome["status"] = "refused";
      cells["kind"] = forced ? "forced" : "default";
      record(cells, outcome);
      if (!forced) byDefault = measurement.microseconds;
      best = std::fmin(best, measurement.microseconds);
      // Throws if a fault has left the device unusable.
      testbed_.device().synchronize();
    };
    const double plansThatFit = memoryBytes_ / (kPlanningBytesPerWork * op.work(problem.matrix));
    inBatches(all, static_cast<std::size_t>(std::clamp<double>(plansThatFit, 1, coreCount())), plan, time);

    fmt::print("{:<18} {}  baseline {:9.1f} us  default {:9.1f}  best of {} {:9.1f}\n", cells["matrix"], cells["op"],
               baseline.microseconds, byDefault, all.size(), best);
    std::fflush(stdout);
  }

  const Workload& workload_;
  double memoryBytes_;
  RequestsByMatrix requests_;
  Testbed testbed_;
  SweepTable table_;
  std::atomic<bool> anyFailed_ = false;
};

int run(const Workload& workload, const SweepArguments& arguments) {
  if (arguments.outPath.empty()) throw InputError("--out is required");
  for (const Op& op : workload.ops)
    if (op.setup == Setup::Planning)
      throw InputError(fmt::format("{} times planning, which a sweep does side by side; use lcd-bench", op.name));
  Sweeper sweeper(workload, arguments);
  // Planning cannot be interrupted, so a spent budget ends the process.
  const std::jthread watchdog([&](const std::stop_token& finished) {
    if (!workload.deadline) return;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_until(lock, finished, *workload.deadline, [] { return false; });
    if (finished.stop_requested()) return;
    fmt::print(stderr, "The budget is spent.\n");
    sweeper.stopNow();
  });
  sweeper.run();
  return sweeper.exitStatus();
}

}  // namespace
}  // namespace lcd::bench

int main(int argc, char** argv) {
  using namespace lcd::bench;
  SweepArguments arguments;
  CommandLine commandLine("Times the default schedule, the baseline, and every combination of the lists.", true);
  commandLine.addOption("--out", "FILE", "The tab-separated results (required)",
                        [&](const std::string& path) { arguments.outPath = path; });
  commandLine.addOption("--schedules", "FILE", "Tab-separated schedules, matrix by matrix",
                        [&](const std::string& path) { arguments.schedulesPath = path; });
  for (const std::string_view field : kScheduleFields)
    commandLine.addOption(field == "mode" ? "--execution-mode" : fmt::format("--{}", field),
                          field == "tiling" ? "SLABSxCROSSxCAPACITY,..." : "LIST", "Values to force, split by commas",
                          [&, field](const std::string& list) { arguments.lists.emplace(field, list); });
  commandLine.addOption("--memory", "Gigabytes for the plans of one batch (default: half of the host's)",
                        arguments.memoryGigabytes);
  return commandLine.main(argc, argv, run, arguments);
}
