// lcd-bench-interfaces MATRIX... times ILU0 through each interface against the C++ call. See docs/interfaces.md.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <numeric>
#include <random>

#include "interop/bench/paths.h"
#include "lcd/load_matrix.h"

namespace lcd::bench {
namespace {

// Each round sets up anew, so that no path keeps a lucky place in memory.
constexpr int kRounds = 11;
constexpr int kBatchesPerRound = 5;
/// In a round, short set-ups are repeated until those of the C++ path have taken this long.
constexpr double kSetUpMicroseconds = 20'000;
constexpr double kBatchMicroseconds = 500;

struct Step {
  const char* name;
  void (Path::*call)();
};
constexpr std::array kSteps{Step{"set-up", &Path::setUp}, Step{"refresh", &Path::refresh}, Step{"apply", &Path::apply}};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

class Comparison {
 public:
  Comparison(const SparseMatrix<>& matrix, const Operands& operands)
      : matrix_(matrix), operands_(operands), paths_(pathsFor(operands)), order_(paths_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  void run(const std::string& name) {
    checkResults();
    std::array<Times, kSteps.size()> times;
    times.fill(Times(paths_.size()));
    for (int round = 0; round < kRounds; ++round) {
      timeEachPath(kSteps[0], 1, times[0]);
      for (int more = kSetUpMicroseconds / times[0][0].back(); more > 0; --more) {
        tearDown();
        timeEachPath(kSteps[0], 1, times[0]);
      }
      for (std::size_t step = 1; step < kSteps.size(); ++step) {
        const int calls = std::ceil(kBatchMicroseconds / time(*paths_[0], kSteps[step], 2));
        for (int batch = 0; batch < kBatchesPerRound; ++batch) timeEachPath(kSteps[step], calls, times[step]);
      }
      tearDown();
    }
    for (std::size_t step = 0; step < kSteps.size(); ++step) print(name, kSteps[step], times[step]);
  }

 private:
  /// By path, then by batch.
  using Times = std::vector<std::vector<double>>;

  void tearDown() {
    for (const auto& path : paths_) path->tearDown();
  }

  /// Also compiles the kernels.
  void checkResults() {
    const std::vector<double> zeros(matrix_.rows);
    std::vector<double> expected, x = zeros;
    const std::size_t bytes = x.size() * sizeof(double);
    for (const auto& path : paths_) {
      device_.copy(operands_.x.data(), zeros.data(), bytes);
      for (const Step& step : kSteps) ((*path).*step.call)();
      device_.copy(x.data(), operands_.x.data(), bytes);
      path->tearDown();
      if (expected.empty()) expected = x;
      if (x != expected || x == zeros) throw Error(path->name + " gives another result than C++");
    }
  }

  double time(Path& path, const Step& step, int calls) const {
    device_.synchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) (path.*step.call)();
    device_.synchronize();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / calls;
  }

  void timeEachPath(const Step& step, int calls, Times& times) {
    std::ranges::shuffle(order_, random_);
    for (const std::size_t p : order_) {
      // The path before has emptied the caches.
      if (&step != &kSteps.front()) time(*paths_[p], step, 1);
      times[p].push_back(time(*paths_[p], step, calls));
    }
  }

  void print(const std::string& name, const Step& step, const Times& times) const {
    fmt::print("{:<22} {:<6} {:<7} {:>11.1f} us", name, operands_.x.onDevice() ? "device" : "host", step.name,
               median(times[0]));
    for (std::size_t p = 1; p < paths_.size(); ++p) {
      std::vector<double> ratios(times[p].size());
      std::ranges::transform(times[p], times[0], ratios.begin(), std::divides());
      fmt::print("  {} {:.3f}", paths_[p]->name, median(ratios));
    }
    fmt::print("\n");
    std::fflush(stdout);
  }

  const SparseMatrix<>& matrix_;
  Operands operands_;
  Device device_;
  std::vector<std::unique_ptr<Path>> paths_;
  std::vector<std::size_t> order_;
  std::mt19937 random_;
};

std::vector<int> fromOne(std::vector<int> indices) {
  for (int& index : indices) ++index;
  return indices;
}

void compareOn(const std::string& source) {
  const std::string name = source.substr(source.rfind('/') + 1);
  const SparseMatrix<> a = loadMatrix(source);
  const std::vector<int> offsets = fromOne(a.offsets), indices = fromOne(a.indices);
  const std::vector<double> b(a.rows, 1);
  std::vector<double> x(a.rows);
  Comparison(a, {a, offsets, indices, b, x}).run(name);

  const Device device;
  if (device.facts().target == Target::Cpu) return;
  const DeviceArray ap(device, a.offsets), ai(device, a.indices), fp(device, offsets), fi(device, indices);
  const DeviceArray ax(device, a.values), onDeviceB(device, b);
  DeviceArray onDeviceX(device, x);
  Comparison(a, {{a.rows, a.cols, a.storage, ap, ai, ax}, fp, fi, onDeviceB, onDeviceX}).run(name);
}

}  // namespace
}  // namespace lcd::bench

int main(int argc, char** argv) try {
  if (argc < 2) throw lcd::InputError("name some matrices: Matrix Market files, or gen:NAME");
  fmt::print("ILU0 on {}: the time of the C++ call, and each path's time over it\n", lcd::Device().facts().name);
  for (const char* source : std::span(argv + 1, argv + argc)) lcd::bench::compareOn(source);
} catch (const std::exception& error) {
  fmt::print(stderr, "lcd-bench-interfaces: {}\n", error.what());
  return 1;
}
