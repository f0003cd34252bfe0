#include "bench/command_line.h"

#include <sched.h>

#include <CLI/CLI.hpp>
#include <algorithm>

namespace lcd::bench {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

/// Thread pools take their size from the cores that the process may use, so this must come before any is made.
void keepCores(int count) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) throw DeviceError("cannot list this process's cores");
  if (count > CPU_COUNT(&cores))
    throw InputError(fmt::format("--cpu-threads is {}, but there are only {} cores", count, CPU_COUNT(&cores)));
  for (int core = CPU_SETSIZE - 1; CPU_COUNT(&cores) > count; --core) CPU_CLR(core, &cores);
  if (sched_setaffinity(0, sizeof cores, &cores) != 0) throw DeviceError("cannot limit this process's cores");
}

}  // namespace

CommandLine::CommandLine(const std::string& description, bool firstVariantOnly)
    : app_(std::make_unique<CLI::App>(description)), firstVariantOnly_(firstVariantOnly) {
  std::string variants = "Operations:";
  for (const Op& op : allOps()) variants += "\n  " + op.fullName();
  app_->footer(variants);
  app_->add_option("OP", ops_, "Operations, split by commas. NAME:TAG picks among variants, as in sptrsv:upper")
      ->required();
  app_->add_option("MATRIX", sources_,
                   "A Matrix Market file, gen:NAME, or large for eight generated matrices, after any of amd:, colamd:, "
                   "rcm:, multicolor:, random-SEED: and cholesky:")
      ->required();
  app_->add_option("--storage", storage_, "Leaves out the variants in the other storage")
      ->check(CLI::IsMember({"csr", "csc", "both"}));
  addChoice("--target", "The device", target_);
  app_->add_option("--cpu-threads", cpuThreads_, "Keeps the process to this many cores")
      ->check(CLI::Range(1, CPU_SETSIZE));
  addOption("--budget", "Stops after this many seconds", budgetSeconds_);
}

CommandLine::~CommandLine() = default;

void CommandLine::addOption(const std::string& name, const std::string& type, const std::string& help,
                            const std::function<void(const std::string&)>& take) {
  const auto takeOrRefuse = [name, take](const std::string& text) {
    try {
      take(text);
    } catch (const InputError& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  app_->add_option_function<std::string>(name, takeOrRefuse, help)->type_name(type);
}

void CommandLine::addOption(const std::string& name, const std::string& help, double& positive) {
  app_->add_option(name, positive, help)->check(CLI::PositiveNumber);
}

void CommandLine::addFlag(const std::string& name, const std::string& help, bool& given) {
  app_->add_flag(name, given, help);
}

Workload CommandLine::workload() const {
  Workload workload{.sources = Source::parse(sources_), .target = target_};
  if (budgetSeconds_ > 0)
    workload.deadline = std::chrono::steady_clock::now() +
                        std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>(budgetSeconds_));
  for (const std::string& selector : split(ops_, ',')) {
    std::vector<Op> ops = selectOps(selector);
    std::erase_if(ops, [&](const Op& op) {
      return storage_ != "both" && storage_ != (std::ranges::count(op.tags, "csc") > 0 ? "csc" : "csr");
    });
    if (ops.empty()) throw InputError(fmt::format("{} has no variant for --storage {}", selector, storage_));
    workload.ops.insert(workload.ops.end(), ops.begin(), firstVariantOnly_ ? ops.begin() + 1 : ops.end());
  }
  return workload;
}

int CommandLine::parseAndRun(int argc, char** argv, const std::function<int(const Workload&)>& run) {
  return exitStatusOf(*app_, argc, argv, [&] {
    if (cpuThreads_ > 0) keepCores(cpuThreads_);
    if (target_ != Target::Auto && !Device::available(target_))
      throw InputError(fmt::format("this machine has no {} device", toString(target_)));
    return run(workload());
  });
}

int exitStatusOf(CLI::App& app, int argc, char** argv, const std::function<int()>& run) {
  try {
    app.parse(argc, argv);
    return run();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return dynamic_cast<const InputError*>(&error) ? kBadUsage : kFailed;
  }
}

}  // namespace lcd::bench
