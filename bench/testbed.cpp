#include "bench/testbed.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>

namespace lcd::bench {
namespace {

constexpr std::size_t kFewestRepeats = 3;
/// Planning that is quicker than this is always done twice.
constexpr double kQuickPlanMicroseconds = 1e6;
/// Planning that is slower than this dwarfs compiling, and is done once.
constexpr double kSlowPlanMicroseconds = 5e6;
/// Planning that is this many times quicker than the runs after it need not be timed again.
constexpr double kNegligible = 20;

double hostMicrosecondsOf(const Device& device, const std::function<void()>& call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  if (device.facts().target != Target::Cpu) device.synchronize();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

std::unique_ptr<Vendor> loadVendor(const Device& device) {
  if (device.facts().target != Target::Cuda) return nullptr;
#ifdef LCD_BENCH_CUDA_MODULE
  void* module = dlopen(LCD_BENCH_CUDA_MODULE, RTLD_NOW);
  void* entry = module ? dlsym(module, "lcdBenchCreateVendor") : nullptr;
  if (!entry) throw DeviceError(fmt::format("cannot load the cuSPARSE baselines: {}", dlerror()));
  return std::unique_ptr<Vendor>(reinterpret_cast<decltype(&lcdBenchCreateVendor)>(entry)());
#else
  fmt::print(stderr, "This build found no CUDA toolkit: the baseline is one core, and the timer is the host's.\n");
  return nullptr;
#endif
}

/// Equal for routines that run the same kernels.
std::string kernelsOf(const Measurement& measurement) {
  if (!measurement.schedule) return measurement.setting;
  Schedule schedule = *measurement.schedule;
  schedule.tiling = {};
  return measurement.setting + toString(schedule);
}

double medianOf(std::vector<double> times) {
  std::ranges::sort(times);
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

/// Gathers the times of `call`.
std::vector<double> repeat(const std::function<double()>& call, Effort effort, std::size_t fewest) {
  std::vector<double> times;
  double total = 0;
  do {
    total += times.emplace_back(call());
    // A call so slow that it exhausts the effort many times over varies little.
  } while (times.size() < effort.repeats && total < effort.microseconds * (times.size() < fewest ? 10 : 1));
  return times;
}

}  // namespace

Setting Trial::settingOf(std::string name, const Planner& planner, const MatrixView<>& matrix, Options options,
                         bool isKept) {
  options.device = operands.device;
  if (op.setup == Setup::Planning && !isKept) options.expected_runs = op.runs;
  return {std::move(name), [=, this] { return planner(problem, matrix, operands, options); }};
}

Testbed::Testbed(const Device& device, Effort effort) : device_(device), effort_(effort), vendor_(loadVendor(device)) {}

Planned Testbed::plan(const Setting& setting) const {
  Planned planned{.measurement = {.setting = setting.name}};
  Measurement& measurement = planned.measurement;
  try {
    measurement.planMicroseconds = hostMicrosecondsOf(device_, [&] { planned.routine = setting.plan(); });
    measurement.bytes = planned.routine->bytes;
    if (const auto& plan = planned.routine->plan) {
      measurement.schedule = plan->schedule();
      measurement.statistics = plan->statistics();
    }
  } catch (const std::exception& failure) {
    planned.routine.reset();
    planned.refused = dynamic_cast<const InputError*>(&failure) != nullptr;
    measurement.failure = failure.what();
  }
  return planned;
}

bool Testbed::mayHaveCompiled(const Measurement& measurement) {
  const bool seen = !kernelsSeen_.insert(kernelsOf(measurement)).second;
  return measurement.planMicroseconds < (seen ? kQuickPlanMicroseconds : kSlowPlanMicroseconds);
}

double Testbed::timeRuns(const Routine& routine, Trial& trial) const {
  Operands& operands = trial.operands;
  const bool updates = trial.op.setup == Setup::Update;
  if (updates) routine.update(operands.oldValues);
  operands.setOutputTo(operands.start);
  routine.prepare();
  device_.synchronize();
  const std::function<void()> call = [&] {
    if (updates) routine.update(operands.newValues);
    routine.run();
    for (int run = 1; run < trial.op.runs; ++run) {
      routine.prepare();
      routine.run();
    }
  };
  return vendor_ ? vendor_->microsecondsOf(call) : hostMicrosecondsOf(device_, call);
}

void Testbed::conclude(Measurement& measurement, const std::vector<double>& times, const Routine& routine,
                       Trial& trial) {
  if (const std::optional<PlanBase> plan = routine.lastPlan ? routine.lastPlan() : routine.plan) {
    plan->wait();
    measurement.schedule = plan->schedule();
    measurement.stages = plan->stages();
  }
  if (routine.iterations) measurement.iterations = routine.iterations();
  routine.collect();
  std::span<const double> output(trial.operands.output.data(), trial.operands.output.size());
  if (device_.facts().target != Target::Cpu) {
    if (download_.size() < output.size()) download_ = Vector(output.size());
    device_.copy(download_.data(), output.data(), output.size_bytes());
    output = {download_.data(), output.size()};
  }
  measurement.error = trial.op.error(trial.problem, routine, output);
  if (!(measurement.error <= trial.op.errorBound))
    throw Error(fmt::format("wrong result: the error is {:.2g}", measurement.error));
  measurement.microseconds = medianOf(times);
  measurement.repeats = times.size();
}

Measurement Testbed::measure(const Planned& planned, Trial& trial) {
  Measurement measurement = planned.measurement;
  if (!planned.routine) return measurement;
  try {
    const auto call = [&] { return timeRuns(*planned.routine, trial); };
    std::vector<double> times = repeat(call, {effort_.microseconds / 10, effort_.repeats / 5}, 1);
    // A first call that is this slow needed no warm-up.
    if (times[0] < effort_.microseconds * 10) times = repeat(call, effort_, kFewestRepeats);
    conclude(measurement, times, *planned.routine, trial);
    if (measurement.iterations > 0)
      measurement.iterationMicroseconds = measurement.microseconds / static_cast<double>(measurement.iterations);
  } catch (const std::exception& failure) {
    measurement.failure = failure.what();
  }
  return measurement;
}

Measurement Testbed::measureWithPlanning(const Setting& setting, Trial& trial) {
  Planned planned;
  std::vector<double> runTimes;
  try {
    const auto call = [&] {
      planned.routine.reset();
      planned = plan(setting);
      if (!planned.routine) throw Error(planned.measurement.failure);
      return planned.measurement.planMicroseconds + runTimes.emplace_back(timeRuns(*planned.routine, trial));
    };
    std::vector<double> times{call()};
    Measurement& measurement = planned.measurement;
    const bool runsDominate =
        runTimes[0] > std::max(kQuickPlanMicroseconds, kNegligible * measurement.planMicroseconds);
    if (mayHaveCompiled(measurement) && !runsDominate) {
      runTimes.clear();
      times = repeat(call, effort_, kFewestRepeats);
    }
    conclude(measurement, times, *planned.routine, trial);
    if (measurement.iterations > 0)
      measurement.iterationMicroseconds = medianOf(runTimes) / static_cast<double>(measurement.iterations);
  } catch (const std::exception& failure) {
    planned.measurement.failure = failure.what();
  }
  return planned.measurement;
}

Measurement Testbed::measure(const Setting& setting, Trial& trial) {
  if (trial.op.setup == Setup::Planning) return measureWithPlanning(setting, trial);
  Planned planned = plan(setting);
  if (planned.routine && mayHaveCompiled(planned.measurement)) {
    planned.routine.reset();
    planned = plan(setting);
  }
  return measure(planned, trial);
}

Baseline Testbed::baseline(Trial& trial) {
  const Op& op = trial.op;
  if (op.library) {
    const DeviceMatrix matrix(device_, trial.problem.matrix);
    const Measurement measurement = measure(trial.settingOf("lcd's library", op.library, matrix.view, {}), trial);
    return {measurement.setting, measurement, {measurement}};
  }
  if (!vendor_ || !op.vendor) return serialBaseline(op, trial.problem);
  return vendorBaseline(*op.vendor, trial);
}

Baseline Testbed::vendorBaseline(VendorRoutine routine, Trial& trial) {
  Baseline baseline{.name = vendor_->name()};
  for (const Setting& setting : vendor_->settings(routine, trial.problem, trial.operands))
    baseline.settings.push_back(measure(setting, trial));
  baseline.best = std::ranges::min(baseline.settings, {}, [](const Measurement& measurement) {
    return measurement.ok() ? measurement.microseconds : std::numeric_limits<double>::infinity();
  });
  return baseline;
}

Baseline Testbed::serialBaseline(const Op& op, const Problem& problem) const {
  Testbed cpu(Target::Cpu, effort_);
  Trial trial(op, problem, cpu.device());
  const Measurement measurement = cpu.measure(op.serial(problem, trial.operands), trial);
  return {measurement.setting, measurement, {measurement}};
}

}  // namespace lcd::bench
