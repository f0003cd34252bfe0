#include "demos/demo.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <cmath>
#include <random>

#include "lcd/load_matrix.h"

namespace demos {
namespace {

constexpr double kTolerance = 1e-10;
constexpr int kTimedRuns = 10;

template <class Enum>
void addChoice(CLI::App& app, const std::string& flag, Enum& choice, const std::vector<Enum>& choices) {
  std::map<std::string, Enum> byName;
  for (const Enum each : choices) byName[lcd::toString(each)] = each;
  app.add_option_function<std::string>(flag, [&choice, byName](const std::string& name) { choice = byName.at(name); })
      ->check(CLI::IsMember(byName));
}

double fastestMicros(const auto& reset, const auto& work) {
  double fastest = INFINITY;
  for (int run = 0; run < kTimedRuns; ++run) {
    reset();
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
    fastest = std::min(fastest, elapsed.count());
  }
  return fastest;
}

/// Relative to the largest expected element. NaN if any element is.
double largestDifference(const Vector& actual, const Vector& expected) {
  double difference = 0;
  double scale = std::numeric_limits<double>::min();
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (std::isnan(actual[i] - expected[i])) return NAN;
    difference = std::max(difference, std::abs(actual[i] - expected[i]));
    scale = std::max(scale, std::abs(expected[i]));
  }
  return difference / scale;
}

}  // namespace

Demo::Demo(const std::string& description)
    : app_(std::make_unique<CLI::App>(description)), source_(lcd::kBundledMatrix) {
  using lcd::ExecutionMode, lcd::Target;
  app_->option_defaults()->always_capture_default();
  app_->add_option("matrix", source_, "A Matrix Market file, or gen:NAME");
  app_->add_option("--max-n", maxRows_, "Leading rows to use; 0 for all")
      ->check(CLI::Range(0, std::numeric_limits<int>::max()));
  addChoice(*app_, "--target", target_,
            {Target::Auto, Target::Cuda, Target::Hip, Target::Cpu, Target::Sim32, Target::Sim64});
  addChoice(*app_, "--execution-mode", mode_, {ExecutionMode::Auto, ExecutionMode::Wavefront, ExecutionMode::SyncFree});
  app_->add_flag("--explain", explain_, "Print the dependences, the graph and the reason for the schedule");
}

Demo::~Demo() = default;

void Demo::addVariants(const std::string& flag, const std::string& first, const std::string& second) {
  app_->add_option(flag, variant_)->check(CLI::IsMember(std::vector<std::string>{first, second, "both"}));
}

void Demo::addNumber(const std::string& flag, std::optional<int>& number, const std::string& help) {
  app_->add_option_function<int>(
          flag, [&number](int value) { number = value; }, help)
      ->check(CLI::Range(1, std::numeric_limits<int>::max()))
      ->default_str(number ? std::to_string(*number) : "");
}

Matrix Demo::load() const {
  Matrix whole = lcd::loadMatrix(source_);
  const int rows = whole.rows;
  if (rows != whole.cols)
    throw lcd::InputError(fmt::format("{} is {} x {}, but the demo needs a square matrix", source_, rows, whole.cols));
  Matrix matrix = lcd::normalized(lcd::leadingSubmatrix(std::move(whole), maxRows_));
  const std::string part = matrix.rows == rows
                               ? fmt::format("all {} rows", rows)
                               : fmt::format("the leading {} of {} rows (--max-n 0 uses all)", matrix.rows, rows);
  fmt::print("matrix: {}, {}, {} entries\n", source_, part, matrix.entries());
  fmt::print("values: normalised (same pattern, scaled, with a dominant diagonal)\n");
  return matrix;
}

int Demo::run(int argc, char** argv, const std::function<void(const Matrix&)>& lesson) {
  try {
    app_->parse(argc, argv);
    fmt::print("device: {}\n", device().facts().name);
    lesson(load());
    return mismatch_ ? 1 : 0;
  } catch (const CLI::ParseError& error) {
    return app_->exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return dynamic_cast<const lcd::LoopFailure*>(&error) ? 1 : 2;
  }
}

lcd::Options Demo::configured(lcd::Options options) const {
  options.device = device();
  options.execution_mode = mode_;
  return options;
}

void Demo::compare(const std::string& title, const lcd::PlanBase& plan, const Vector& start,
                   const std::function<void(DeviceVector&)>& parallel, const std::function<void(Vector&)>& serial) {
  DeviceVector actual(device(), start.size());
  const auto runAndWait = [&] {
    parallel(actual);
    device().synchronize();
  };
  const double parallelMicros = fastestMicros([&] { actual.assign(start); }, runAndWait);
  plan.wait();
  Vector expected;
  const double serialMicros = fastestMicros([&] { expected = start; }, [&] { serial(expected); });

  const double difference = largestDifference(actual.toHost(), expected);
  const bool matches = difference <= kTolerance;
  mismatch_ |= !matches;
  fmt::print("\n{}\n  schedule:  {}\n", title, lcd::toString(plan.schedule()));
  fmt::print("  warm time: {:.1f} us (serial C++ loop: {:.1f} us)\n", parallelMicros, serialMicros);
  fmt::print("  check:     {} the serial result (difference {:.1e})\n", matches ? "matches" : "DIFFERS from",
             difference);
  if (explain_) fmt::print("\n{}", plan.explain());
}

Vector randomVector(std::size_t size) {
  std::mt19937 random(1);
  Vector values(size);
  for (double& value : values) value = std::uniform_real_distribution(-1.0, 1.0)(random);
  return values;
}

}  // namespace demos
