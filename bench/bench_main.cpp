// lcd-bench: times lcd beside its baselines. See docs/benchmark.md.

#include "bench/command_line.h"
#include "bench/primitives.h"
#include "bench/report.h"

namespace lcd::bench {
namespace {

constexpr Effort kEffort{.microseconds = 30e3, .repeats = 51};
/// Problems with less work than this take less time to plan than their kernels take to compile.
constexpr double kSmallWork = 2e6;

struct BenchArguments {
  Options options;
  std::string jsonPath;
  bool skipSerial = false;
};

class Bench {
 public:
  Bench(const Workload& workload, const BenchArguments& arguments)
      : workload_(workload),
        arguments_(arguments),
        testbed_(workload.target, kEffort),
        report_(testbed_.device().facts(), arguments.jsonPath) {}

  int run() {
    forEachMatrix(workload_, std::bind_front(&Bench::visit, this), std::bind_front(&Bench::compileAhead, this));
    report_.printSummary();
    if (workload_.isOverdue()) fmt::print("The budget is spent: rows may be missing.\n");
    return report_.anyFailed() ? 1 : 0;
  }

 private:
  /// Compiles a GPU's kernels on all cores while the matrices load, instead of one by one while it idles.
  void compileAhead(const Op& op, const Problem& problem) const {
    if (!testbed_.hasVendor() || op.work(problem.matrix) + problem.input.size() > kSmallWork) return;
    Trial trial(op, problem, testbed_.device());
    const Planned planned = testbed_.plan(trial.settingOf("", op.plan, problem.matrix, arguments_.options));
    if (!planned.routine || !planned.routine->iterations) return;
    // A whole solve plans again as it goes.
    trial.operands.setOutputTo(trial.operands.start);
    planned.routine->run();
    std::ignore = testbed_.plan(trial.settingOf("", op.plan, problem.matrix, arguments_.options, true));
  }

  void visit(const LoadedMatrix& loaded) {
    baselines_.clear();
    for (std::size_t i = 0; i < workload_.ops.size() && !workload_.isOverdue(); ++i) {
      const auto& [problem, failure, excluded] = loaded.problems[i];
      Row row{.op = &workload_.ops[i],
              .matrix = loaded.source.name(),
              .set = loaded.source.set(),
              .setupFailure = failure,
              .excluded = excluded};
      try {
        if (problem) measureInto(row, *problem);
      } catch (const std::exception& error) {
        row.setupFailure = error.what();
      }
      report_.add(std::move(row));
    }
  }

  /// Variants of an operation that share a problem share its baseline.
  const Baseline& baselineOf(const Op& op, const Problem& problem, Trial* trial = nullptr) {
    const std::pair key{op.name, &problem};
    if (!baselines_.contains(key)) {
      std::optional<Trial> own;
      baselines_[key] = testbed_.baseline(trial ? *trial : own.emplace(op, problem, testbed_.device()));
    }
    return baselines_[key];
  }

  void measureInto(Row& row, const Problem& problem) {
    const Op& op = *row.op;
    row.describe(problem);
    Trial trial(op, problem, testbed_.device());
    // The baselines go first: they still count if lcd leaves the device unusable.
    row.baseline = baselineOf(op, problem, &trial);
    row.csrBaselineMicroseconds = baselineOf(op, problem.csrTwin ? *problem.csrTwin : problem).best.microseconds;
    if (!op.library && !(testbed_.hasVendor() && op.vendor))
      row.serial = row.baseline.best;
    else if (!arguments_.skipSerial)
      row.serial = testbed_.serialBaseline(op, problem).best;

    if (op.rival && testbed_.hasVendor()) row.rival = testbed_.vendorBaseline(*op.rival, trial).best;

    const DeviceMatrix matrix(testbed_.device(), problem.matrix);
    row.lcd = testbed_.measure(trial.settingOf(op.fullName(), op.plan, matrix.view, arguments_.options), trial);
    if (op.setup == Setup::Planning && row.lcd.iterations > 0)
      row.kept =
          testbed_.measure(testbed_.plan(trial.settingOf("", op.plan, matrix.view, arguments_.options, true)), trial);
  }

  const Workload& workload_;
  const BenchArguments& arguments_;
  Testbed testbed_;
  Report report_;
  std::map<std::pair<std::string, const Problem*>, Baseline> baselines_;
};

int run(const Workload& workload, const BenchArguments& arguments) { return Bench(workload, arguments).run(); }

}  // namespace
}  // namespace lcd::bench

int main(int argc, char** argv) {
  using namespace lcd::bench;
  if (argc > 1 && std::string_view(argv[1]) == "primitives") return primitivesMain(argc - 1, argv + 1);
  BenchArguments arguments;
  CommandLine commandLine("Times lcd beside cuSPARSE, where there is a GPU, and beside one CPU core.", false);
  commandLine.addOption("--json", "FILE", "Saves the rows as a list of objects, as they come",
                        [&](const std::string& path) { arguments.jsonPath = path; });
  commandLine.addChoice("--form", "Constrains lcd's scheduler", arguments.options.form);
  commandLine.addChoice("--execution-mode", "Constrains lcd's scheduler", arguments.options.execution_mode);
  commandLine.addFlag("--skip-serial", "On a GPU, leaves out the run on one core", arguments.skipSerial);
  return commandLine.main(argc, argv, run, arguments);
}
