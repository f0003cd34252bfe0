// Long runs, a busy device, a huge matrix and a full memory. They are small unless LCD_TEST_FULL_SIZE is set and the
// target is a GPU; they then take about 30 GB of the host's memory and all of the device's.

#include <atomic>
#include <cstring>
#include <future>

#include "e2e_tests/solver_examples.h"
#include "lcd/parallel.h"
#include "test_support/sample_loops.h"

namespace lcd::test::examples {
namespace {

class Endurance : public SolverTest {
 protected:
  static bool isFullSize() {
    return std::getenv("LCD_TEST_FULL_SIZE") && (GetParam() == Target::Cuda || GetParam() == Target::Hip);
  }
  static int sized(int full, int usual, int simulated) {
    return isFullSize() ? full : sizeFor(device(), usual, simulated);
  }

  /// Each way in which tasks wait for each other.
  static std::vector<Options> everyWayToWait() {
    return {onTarget(),
            onTarget({.form = Form::Packed}),
            onTarget({.form = Form::Staged}),
            onTarget({.execution_mode = ExecutionMode::SyncFree, .form = Form::Direct}),
            onTarget({.dependence_protocol = DependenceProtocol::Flags}),
            onTarget({.dependence_protocol = DependenceProtocol::Counters})};
  }
};

/// Calls `work(number)` on that many threads, and throws what any of them threw.
void onThreads(int threads, const std::function<void(int)>& work) {
  std::vector<std::future<void>> results;
  results.reserve(threads);
  for (int number = 0; number < threads; ++number) results.push_back(std::async(std::launch::async, work, number));
  for (std::future<void>& result : results) result.get();
}

/// Solves in batches, on two streams in turn. Right-hand sides alternate within a batch and values between batches, so
/// that whatever one solve leaves behind is wrong for the next. Gives the number of results that differ from the first
/// of their kind, which is checked against the matrix.
int differingResults(const Matrix& a, const Options& options, int batches, int batch) {
  const Device& device = *options.device;
  const std::size_t n = a.rows;
  std::array<Matrix, 2> versions{a, a};
  versions[1].values = times(-1.7, a.values);
  const std::array<Vector, 2> b{oneUpTo(a.rows), Vector(n, 0.3)};
  const std::array deviceValues{DeviceArray(device, versions[0].values), DeviceArray(device, versions[1].values)};
  const std::array deviceB{DeviceArray(device, b[0]), DeviceArray(device, b[1])};
  const std::array streams{device.createStream(), device.createStream()};
  const TriangularSolver solver(a, {}, options);

  DeviceArray<double> results(device, n * batch);
  Vector fetched(n * batch);
  std::array<std::array<Vector, 2>, 2> first;
  int differing = 0;
  for (int round = 0; round < batches; ++round) {
    solver.update(*streams[round % 2], deviceValues[round % 2]);
    for (int k = 0; k < batch; ++k)
      solver.solve(*streams[k / 3 % 2], deviceB[k % 2], onDevice(results.data() + k * n, n));
    solver.plan().wait();
    device.copy(fetched.data(), results.data(), fetched.size() * sizeof(double), *streams[0]);
    for (int k = 0; k < batch; ++k) {
      const double* x = fetched.data() + k * n;
      Vector& expected = first[round % 2][k % 2];
      if (expected.empty()) {
        expected.assign(x, x + n);
        EXPECT_LT(backwardError(versions[round % 2], expected, b[k % 2]), 1e-12) << describe(options);
      }
      differing += std::memcmp(x, expected.data(), n * sizeof(double)) != 0;  // NOLINT(bugprone-*): bits are the point
    }
  }
  return differing;
}

TEST_P(Endurance, AMillionSolvesOverChangingMatricesRepeatEveryBit) {
  const int threads = sized(8, 3, 2);
  const int matrices = sized(25, 4, 3);
  const int batches = sized(20, 4, 3);
  const int batch = sized(250, 20, 4);
  const std::vector<Options> ways = everyWayToWait();
  const std::vector<std::pair<std::string, int>> families{
      {"5pt", 12}, {"7pt", 6}, {"shuffled-27pt", 5}, {"shuffled-5pt", 30}, {"chain", 40}};
  std::atomic<int> differing = 0;
  onThreads(threads, [&](int thread) {
    for (int number = thread * matrices; number < (thread + 1) * matrices; ++number) {
      const auto& [family, side] = families[number % families.size()];
      const int size = sizeFor(device(), side, side / 2) + number / 7 % 5;
      const Matrix lower = sample::lowerOf(family + "-" + std::to_string(size));
      differing += differingResults(withStorage(lower, number / 6 % 2 ? Storage::Csc : Storage::Csr),
                                    ways[number % ways.size()], batches, batch);
    }
  });
  EXPECT_EQ(differing, 0) << "of " << threads * matrices * batches * batch;
}

TEST_P(Endurance, ABusyDeviceDelaysSolvesButNeverStopsThem) {
  const Matrix lower = sample::lowerOf("7pt-" + std::to_string(sized(64, 16, 5)));
  const Vector b = multiply(lower, Vector(lower.rows, 1));
  const std::vector<Options> ways = everyWayToWait();
  std::vector<TriangularSolver<>> solvers;
  std::vector<Vector> whenIdle;
  std::vector<DeviceArray<double>> x;
  for (const Options& options : ways) {
    whenIdle.push_back(solved(solvers.emplace_back(lower, TriangularSystem(), options), b));
    ASSERT_TRUE(near(whenIdle.back(), Vector(lower.rows, 1), 1024));
    x.emplace_back(device(), b.size());
  }

  // At full size this has several times the threads that an H100 holds, and each stays for milliseconds.
  const int steps = sized(100'000, 1000, 10);
  DeviceArray orbits(device(), Vector(sized(1'000'000, 1000, 64), 0.3));
  const auto hog = parallel(
                       [steps](const Out<double>& y) {
                         loop("i", 0, y.size(), [&](const Int& i) {
                           Var point = y[i];
                           loop("step", 0, steps, [&](const Int&) { point = 3.9 * point * (1 - point); });
                           y[i] = point;
                         });
                       },
                       onTarget())
                       .plan(orbits);

  // The solvers also crowd each other: each alone could fill the device with blocks that wait.
  const int solves = sized(20, 5, 1);
  std::atomic<int> unfinished = static_cast<int>(solvers.size());
  onThreads(unfinished + 1, [&](std::size_t number) {
    const auto stream = device().createStream();
    if (number == solvers.size()) {
      do {
        for (int queued = 0; queued < 3; ++queued) hog.run(*stream, orbits);
        hog.wait();
      } while (unfinished > 0);
      return;
    }
    for (int round = 0; round < solves; ++round) {
      EXPECT_NO_THROW({
        x[number].assign(b, *stream);
        solvers[number].solve(*stream, x[number], x[number]);
        solvers[number].plan().wait();
        EXPECT_TRUE(near(x[number].toHost(*stream), whenIdle[number], 0)) << describe(ways[number]);
      });
    }
    --unfinished;
  });
}

TEST_P(Endurance, OverTwoToTheThirtyOneEntriesInManyRowsSolve) {
  // Each layer of rows reads the one before. All numbers are small integers, so single precision is exact.
  constexpr std::int64_t kLayers = 34;
  const std::int64_t width = sized(1 << 18, 1 << 8, 1 << 3);
  const std::int64_t terms = sized(256, 40, 5);
  const std::int64_t n = kLayers * width;
  const auto startOf = [&](std::int64_t row) { return row + std::max<std::int64_t>(row - width, 0) * terms; };
  const auto solutionAt = [](std::int64_t row) { return static_cast<float>(row % 8 - 3); };
  const std::size_t entries = startOf(n);
  ASSERT_EQ(entries > std::size_t{1} << 31, isFullSize());

  const auto indices = std::make_unique_for_overwrite<std::int64_t[]>(entries);
  const auto values = std::make_unique_for_overwrite<float[]>(entries);
  std::vector<std::int64_t> offsets(n + 1);
  std::vector<float> b(n), expected(n);
  onThreads(kLayers, [&](std::int64_t layer) {
    for (std::int64_t row = layer * width; row < (layer + 1) * width; ++row) {
      const std::int64_t diagonal = (offsets[row + 1] = startOf(row + 1)) - 1;
      std::int64_t sum = 0;
      for (std::int64_t p = startOf(row); p < diagonal; ++p) {
        // A position that is cut to 31 or 32 bits gives another value.
        const std::int64_t value = p % 5 - 2;
        indices[p] = (layer - 1) * width + ((row + diagonal - p) & (width - 1));
        values[p] = static_cast<float>(value);
        sum += value * static_cast<std::int64_t>(solutionAt(indices[p]));
      }
      indices[diagonal] = row;
      values[diagonal] = 2;
      expected[row] = solutionAt(row);
      b[row] = static_cast<float>(sum) + 2 * expected[row];
    }
  });

  const MatrixView<float, std::int64_t> matrix(n, n, Storage::Csr, offsets, {indices.get(), entries, false},
                                               {values.get(), entries, false});
  const TriangularSolver solver(matrix, {}, onTarget(isFullSize() ? Options() : Options{.form = Form::Direct}));
  for (int run = 0; run < 2; ++run) EXPECT_TRUE(near(solved(solver, b), expected, 0));
}

struct NoMemory final : Allocator {
  void* allocate(std::size_t /*bytes*/) override { return nullptr; }
  void deallocate(void* /*memory*/, std::size_t /*bytes*/) noexcept override {}
};

TEST_P(Endurance, RunningOutOfDeviceMemoryLeavesTheLibraryWorking) {
  const int n = sized(200'000, 10'000, 300);
  const Matrix lower = chain(n);
  const TriangularSolver earlier(baseLower(), {}, onTarget());
  DeviceArray x(device(), kBaseB);
  EXPECT_EQ(solved(earlier, kBaseB), kBaseX);

  std::vector<std::shared_ptr<void>> hoard;
  constexpr std::size_t kBeyondAnyDevice = std::size_t{1} << 50;
  EXPECT_THAT([] { return device().allocate(kBeyondAnyDevice); }, throwsWith<DeviceError>("out of memory"));
  if (isFullSize()) {
    for (std::size_t bytes = std::size_t{1} << 38; bytes >= 1 << 20;) {
      try {
        hoard.push_back(device().allocate(bytes));
      } catch (const DeviceError&) {
        bytes /= 2;
      }
    }
  }
  for (Options options : everyWayToWait()) {
    if (!isFullSize()) options.device = device().withAllocator(std::make_shared<NoMemory>());
    EXPECT_THAT([&] { return TriangularSolver(lower, {}, options); }, throwsWith<DeviceError>("out of memory"));
  }
  earlier.solve(x, x);
  EXPECT_EQ(x.toHost(), kBaseX);

  hoard.clear();
  EXPECT_TRUE(near(solved(TriangularSolver(lower, {}, onTarget()), Vector(n, 1)), oneUpTo(n), 0));
}

TEST_P(Endurance, TheCpuRefusesAGpusMemoryAndTheGpuGoesOn) {
  if (GetParam() != Target::Cuda && GetParam() != Target::Hip) GTEST_SKIP() << "this device's memory is the host's";
  DeviceArray x(device(), kBaseB);
  const TriangularSolver onCpu(baseLower(), {}, {.device = Device(Target::Cpu)});
  EXPECT_THAT([&] { onCpu.solve(x, x); }, throwsWith<InputError>("device 0, but is used on another device (CPU)"));
  TriangularSolver(baseLower(), {}, onTarget()).solve(x, x);
  EXPECT_EQ(x.toHost(), kBaseX);
}

LCD_TEST_ON_EVERY_TARGET(Endurance);

}  // namespace
}  // namespace lcd::test::examples
