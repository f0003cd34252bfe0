#include "bench/primitives.h"

#include <CLI/CLI.hpp>
#include <numeric>

#include "bench/command_line.h"
#include "bench/testbed.h"
#include "lcd/tensor.h"

namespace lcd::bench {
namespace {

constexpr Effort kEffort{.microseconds = 30e3, .repeats = 201};
/// The baselines count in 32 bits.
constexpr std::size_t kLargestSize = 1'000'000'000;

struct Primitive {
  const char* name;
  VendorRoutine vendor;
  /// Of the input and the output, for about `n` elements.
  std::pair<std::size_t, std::size_t> (*sizes)(std::size_t n);
  void (*serial)(std::span<const double> in, std::span<double> out);
  Routine (*plan)(Operands& operands, const Options& options);
};

template <auto kLoop>
Routine planOnVectors(Operands& operands, const Options& options) {
  const auto plan = parallel(kLoop, options).plan(operands.input, operands.output);
  return routineOf(plan, [plan, &operands] { plan.run({}, operands.input, operands.output); });
}

void triad(const In<double>& in, const Out<double>& out) {
  loop("i", 0, out.size(), [&](const Int& i) { out[i] = in[i] + kTriadFactor * in[out.size() + i]; });
}

void triadSerially(std::span<const double> in, std::span<double> out) {
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = in[i] + kTriadFactor * in[out.size() + i];
}

void stencil(const In<double, 3>& u, const Out<double, 3>& v) {
  loop("i", 1, u.extent(0) - 1, [&](const Int& i) {
    loop("j", 1, u.extent(1) - 1, [&](const Int& j) {
      loop("k", 1, u.extent(2) - 1, [&](const Int& k) {
        v(i, j, k) = kCentreWeight * u(i, j, k) + u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) +
                     u(i, j, k - 1) + u(i, j, k + 1);
      });
    });
  });
}

Routine planStencil(Operands& operands, const Options& options) {
  const int n = sideOfCube(operands.input.size());
  const TensorView<const double, 3> u(operands.input, {n, n, n});
  const TensorView<double, 3> v(operands.output, {n, n, n});
  const auto plan = parallel(stencil, options).plan(u, v);
  return routineOf(plan, [=] { plan.run({}, u, v); });
}

void stencilSerially(std::span<const double> u, std::span<double> v) {
  const std::size_t n = sideOfCube(u.size());
  for (std::size_t i = 1; i + 1 < n; ++i)
    for (std::size_t j = 1; j + 1 < n; ++j)
      for (std::size_t at = (i * n + j) * n + 1; at + 1 < (i * n + j + 1) * n; ++at)
        v[at] = kCentreWeight * u[at] + u[at - n * n] + u[at + n * n] + u[at - n] + u[at + n] + u[at - 1] + u[at + 1];
}

void sum(const In<double>& in, const Out<double>& out) {
  Var total = 0.0;
  loop("i", 0, in.size(), [&](const Int& i) { total += in[i]; });
  out[0] = total;
}

void scan(const In<double>& in, const Out<double>& out) {
  Var total = 0.0;
  loop("i", 0, in.size(), [&](const Int& i) { out[i] = total += in[i]; });
}

std::pair<std::size_t, std::size_t> cubeSizes(std::size_t n) {
  const std::size_t side = sideOfCube(n);
  return {side * side * side, side * side * side};
}

const std::array<Primitive, 4> kPrimitives{{
    {"triad", VendorRoutine::Triad, [](std::size_t n) { return std::pair{2 * n, n}; }, triadSerially,
     planOnVectors<triad>},
    {"stencil", VendorRoutine::Stencil, cubeSizes, stencilSerially, planStencil},
    {"reduction", VendorRoutine::Sum, [](std::size_t n) { return std::pair{n, std::size_t{1}}; },
     [](std::span<const double> in, std::span<double> out) { out[0] = std::accumulate(in.begin(), in.end(), 0.0); },
     planOnVectors<sum>},
    {"scan", VendorRoutine::Scan, [](std::size_t n) { return std::pair{n, n}; },
     [](std::span<const double> in, std::span<double> out) { std::partial_sum(in.begin(), in.end(), out.begin()); },
     planOnVectors<scan>},
}};

/// Inputs are multiples of 2^-16, so every order of summing gives the serial result exactly.
Problem problemOf(const Primitive& primitive, std::size_t n) {
  constexpr double kRoundsTo16Bits = 0x1.8p36;
  const auto [inputs, outputs] = primitive.sizes(n);
  Problem problem{.input = randomVector(inputs, 1), .start = Vector(outputs, 0.1)};
  for (double& value : problem.input) value = value + kRoundsTo16Bits - kRoundsTo16Bits;
  problem.expected = problem.start;
  primitive.serial(problem.input, problem.expected);
  return problem;
}

/// Gives whether both results were right.
bool measure(Testbed& testbed, const Primitive& primitive, std::size_t n) {
  const Op op{
      .name = primitive.name,
      .vendor = primitive.vendor,
      .serial =
          [&](const Problem&, Operands& operands) {
            return serialLoop([&] {
              primitive.serial({operands.input.data(), operands.input.size()},
                               {operands.output.data(), operands.output.size()});
            });
          },
      .error = [](const Problem& problem, const Routine&,
                  std::span<const double> output) { return std::ranges::equal(output, problem.expected) ? 0.0 : 1.0; }};
  const Problem problem = problemOf(primitive, n);
  Trial trial(op, problem, testbed.device());
  const Measurement baseline = testbed.baseline(trial).best;
  const Measurement own = testbed.measure(
      Setting{"lcd", [&] { return primitive.plan(trial.operands, {.device = testbed.device()}); }}, trial);
  const auto bytes = static_cast<double>((problem.input.size() + problem.outputSize()) * sizeof(double));
  fmt::print("{:<10}{:>11}{:>11.1f}{:>8.0f}{:>13.1f}{:>9.2f}  {}\n", primitive.name, n, own.microseconds,
             bytes / own.microseconds / 1e3, baseline.microseconds, baseline.microseconds / own.microseconds,
             baseline.setting);
  for (const Measurement* each : {&baseline, &own})
    if (!each->ok()) fmt::print("  {} failed: {}\n", each->setting, each->failure);
  return baseline.ok() && own.ok();
}

}  // namespace

int primitivesMain(int argc, char** argv) {
  CLI::App app("Times a triad, a stencil, a reduction and a scan beside CUB and plain CUDA kernels, or one CPU core.");
  std::vector<std::size_t> sizes{10'000, 100'000'000};
  std::string target = "auto";
  app.add_option("SIZE", sizes, "Elements")->check(CLI::Range(std::size_t{1}, kLargestSize))->capture_default_str();
  app.add_option("--target", target, "The device")->type_name(spellings<Target>());
  return exitStatusOf(app, argc, argv, [&] {
    Testbed testbed(fromSpelling<Target>(target), kEffort);
    fmt::print("{}\n{:<10}{:>11}{:>11}{:>8}{:>13}{:>9}\n", testbed.device().facts().name, "", "elements", "lcd us",
               "GB/s", "baseline us", "speed-up");
    bool allRight = true;
    for (const std::size_t n : sizes)
      for (const Primitive& primitive : kPrimitives) allRight &= measure(testbed, primitive, n);
    return allRight ? 0 : 1;
  });
}

}  // namespace lcd::bench
