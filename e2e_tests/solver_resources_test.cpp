// What solvers ask of memory, of the scheduler and of threads.

#include <malloc.h>

#include <atomic>
#include <map>
#include <thread>

#include "e2e_tests/solver_examples.h"
#include "lcd/factorization.h"
#include "test_support/adjusted_scheduler.h"

namespace lcd::test::examples {
namespace {

class CountingAllocator : public Allocator {
 public:
  explicit CountingAllocator(Device device) : device_(std::move(device)) {}

  void* allocate(std::size_t bytes) override {
    if (bytes > limit - held) return nullptr;
    ++calls;
    held += bytes;
    peak = std::max(peak, held);
    std::shared_ptr<void> block = device_.allocate(bytes);
    return blocks_.emplace(block.get(), block).first->first;
  }
  void deallocate(void* memory, std::size_t bytes) noexcept override {
    held -= bytes;
    blocks_.erase(memory);
  }

  std::size_t limit = std::numeric_limits<std::size_t>::max();
  std::size_t held = 0;
  std::size_t peak = 0;
  std::size_t calls = 0;

 private:
  Device device_;
  std::map<void*, std::shared_ptr<void>> blocks_;
};

std::shared_ptr<Scheduler> countingInto(int& choices) {
  return adjustedScheduler([&choices](Schedule&, const SchedulingProblem&) { ++choices; });
}

class SolverResources : public SolverTest {
 protected:
  /// `options`, with memory from `memory_`.
  Options counted(Options options = {}) {
    if (!memory_) memory_ = std::make_shared<CountingAllocator>(device());
    options.device = device().withAllocator(memory_);
    return options;
  }

  std::shared_ptr<CountingAllocator> memory_;
};

TEST_P(SolverResources, RunsAndUpdatesNeitherAllocateNorAnalyse) {
  inEveryFormAndMode([&](Options options) {
    int choices = 0;
    options.scheduler = countingInto(choices);
    const Matrix a = unsymmetric();
    const TriangularSolver solver(a, {}, counted(options));
    const Preconditioner ilu(a, Factorization::Ilu0, counted(options));
    solver.prepare(2, Layout::rowMajor(2));
    const DeviceArray values(device(), a.values);
    DeviceArray x(device(), kUnsymmetricB);
    DeviceArray block(device(), Vector(8, 1));
    EXPECT_EQ(memory_->held, solver.bytes() + ilu.bytes());
    const std::pair before(memory_->calls, choices);

    solver.update({}, values);
    solver.solve(x, x);
    solver.solve({}, 2, block, Layout::rowMajor(2), block, Layout::rowMajor(2));
    ilu.update({}, values);
    ilu.apply(x, x);
    device().synchronize();
    EXPECT_EQ(std::pair(memory_->calls, choices), before);
  });
}

TEST_P(SolverResources, AnalysisGrowsWithTheEntriesAndIsDoneOnce) {
  LCD_SKIP_IF_SIMULATED();
  const auto fullTriangle = [](int n) { return triangleOf(fromRows(std::vector(n, Vector(n, 1))), Triangle::Lower); };
  const auto bytesPerEntry = [&](const Matrix& a, Form form) {
    int choices = 0;
    const Options options =
        counted({.execution_mode = ExecutionMode::SyncFree, .scheduler = countingInto(choices), .form = form});
    memory_->peak = 0;
    const TriangularSolver solver(a, {}, options);
    const GraphStatistics graph = solver.plan().statistics().value_or(GraphStatistics());
    EXPECT_LE(graph.tasks + graph.edges, 2 * a.entries());

    const std::pair before(memory_->calls, choices);
    DeviceArray x(device(), Vector(a.rows));
    for (int round = 0; round < 2; ++round) {
      solver.solve(x, x);
      solver.update({}, a.values);
    }
    EXPECT_EQ(std::pair(memory_->calls, choices), before);
    return static_cast<double>(memory_->peak) / a.entries();
  };
  for (const auto& [small, large] : {std::pair(chain(10'000), chain(1'000'000)), std::pair(arrow(1025), arrow(100'000)),
                                     std::pair(fullTriangle(150), fullTriangle(1500))})
    for (const Form form : {Form::Direct, Form::Packed})
      EXPECT_LE(bytesPerEntry(large, form), 2 * bytesPerEntry(small, form)) << toString(form) << ", " << large.rows;
}

TEST_P(SolverResources, AMillionRowsTakeNoMoreMemoryWith256RightHandSides) {
  LCD_SKIP_IF_SIMULATED();
  constexpr std::size_t kRows = 1'000'000;
  const Matrix lower = chain(kRows);
  const TriangularSolver solver(lower, {}, counted());
  memory_->peak = memory_->held;
  const Vector ones(kRows, 1);
  const Vector expected = oneUpTo(kRows);
  Vector x(kRows);
  for (const std::size_t columns : {1, 256}) {
    DeviceArray<double> block(device(), kRows * columns);
    const std::size_t bytes = kRows * sizeof(double);
    for (std::size_t j = 0; j < columns; ++j) device().copy(block.data() + j * kRows, ones.data(), bytes);
    solver.solve({}, columns, block, Layout::columnMajor(kRows), block, Layout::columnMajor(kRows));
    for (std::size_t j = 0; j < columns; ++j) {
      device().copy(x.data(), block.data() + j * kRows, bytes);
      ASSERT_TRUE(x == expected) << "column " << j;
    }
    EXPECT_LE(solver.bytes(), 100 * (kRows + lower.entries()));
    EXPECT_LE(memory_->peak, solver.bytes());
  }
}

TEST_P(SolverResources, MemoryDoesNotGrowWithTheRightHandSides) {
  LCD_SKIP_IF_SIMULATED();
  constexpr int kRows = 10'000;
  constexpr int kColumns = 256;
  const Matrix lower = chain(kRows);
  for (const Form form : {Form::Direct, Form::Packed}) {
    const TriangularSolver solver(lower, {}, counted({.form = form}));
    solver.prepare(32, Layout::columnMajor(kRows));
    const std::size_t planned = solver.bytes();
    // Each column of a launch has two slots for a row.
    EXPECT_LE(planned, 100 * (kRows + lower.entries()) + (form == Form::Direct ? 32 * 16 * kRows : 0));
    memory_->peak = memory_->held;
    for (const int columns : {1, kColumns}) {
      DeviceArray block(device(), Vector(kRows * columns, 1));
      solver.solve({}, columns, block, Layout::columnMajor(kRows), block, Layout::columnMajor(kRows));
      const Vector x = block.toHost();
      EXPECT_TRUE(near(Vector(x.end() - kRows, x.end()), oneUpTo(kRows), 0));
    }
    EXPECT_EQ(solver.bytes(), planned);
    EXPECT_LE(memory_->peak, planned);
  }
}

TEST_P(SolverResources, AThousandSolversLeaveNothingBehind) {
  LCD_SKIP_IF_SIMULATED();
  constexpr int kRounds = 1000;
  constexpr int kRoundsThatFillCaches = 100;
  const auto hostBytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  std::size_t before = 0;
  for (int round = -kRoundsThatFillCaches; round < kRounds; ++round) {
    if (round == 0) before = hostBytes();
    const Form form = round % 2 == 0 ? Form::Direct : Form::Packed;
    ASSERT_EQ(solved(TriangularSolver(chain(50), {}, counted({.form = form})), Vector(50, 1)), oneUpTo(50));
    ASSERT_EQ(memory_->held, 0);
  }
  EXPECT_GE(memory_->calls, kRounds);
  // One lost block in each round would be at least this.
  constexpr std::size_t kSmallestBlock = 32;
  if (GetParam() == Target::Cpu) EXPECT_LT(hostBytes(), before + kRounds * kSmallestBlock);
}

TEST_P(SolverResources, TooLittleMemoryIsAnErrorThatLeaksNothing) {
  const Matrix lower = chain(1000);
  inEveryFormAndMode([&](const Options& constraints) {
    const Options options = counted(constraints);
    memory_->limit = std::numeric_limits<std::size_t>::max();
    const std::size_t needed = TriangularSolver(lower, {}, options).bytes();
    for (const std::size_t limit : {std::size_t{0}, needed / 2, needed - 1}) {
      memory_->limit = limit;
      EXPECT_THAT([&] { TriangularSolver(lower, {}, options); }, throwsWith<DeviceError>("memory"));
      EXPECT_EQ(memory_->held, 0);
    }
  });
}

TEST_P(SolverResources, ShortMemoryGetsALeanerForm) {
  const int n = sizeFor(device(), 20'000, 600);
  const Matrix lower = chain(n);
  const std::size_t roomy = TriangularSolver(lower, {}, counted({})).bytes();
  const std::size_t direct = TriangularSolver(lower, {}, counted({.form = Form::Direct})).bytes();
  for (const std::size_t limit : {(roomy + direct) / 2, direct}) {
    memory_->limit = std::numeric_limits<std::size_t>::max();
    EXPECT_LE(TriangularSolver(lower, {}, counted({.memory_budget = limit})).bytes(), limit);
    memory_->limit = limit + 2 * n * sizeof(double);
    EXPECT_EQ(solved(TriangularSolver(lower, {}, counted({})), Vector(n, 1)), oneUpTo(n));
  }
}

/// Thread t solves t times the base, over and over, on a stream of its own. Gives the number of wrong results.
int wrongResultsOfEightThreads(const Device& device, const std::function<TriangularSolver<>()>& solverForThread,
                               std::size_t stride = 1) {
  const auto strided = [&](const Vector& values) {
    Vector spread(3 * stride);
    for (std::size_t i = 0; i < 3; ++i) spread[i * stride] = values[i];
    return spread;
  };
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int t = 1; t <= 8; ++t) {
    threads.emplace_back([&, t] {
      const TriangularSolver solver = solverForThread();
      const auto stream = device.createStream();
      const DeviceArray b(device, strided(times(t, kBaseB)));
      DeviceArray<double> x(device, b.size());
      for (int round = 0; round < sizeFor(device, 1000, 20); ++round) {
        x.assign(Vector(b.size()), *stream);
        solver.solve(*stream, 1, b, Layout::rowMajor(stride), x, Layout::rowMajor(stride));
        wrong += x.toHost(*stream) != strided(times(t, kBaseX));
      }
    });
  }
  threads.clear();
  return wrong;
}

TEST_P(SolverResources, ThreadsMayEachMakeASolver) {
  EXPECT_EQ(wrongResultsOfEightThreads(device(), [] { return TriangularSolver(baseLower(), {}, onTarget()); }), 0);
}

TEST_P(SolverResources, ThreadsMayShareASolver) {
  inEveryFormAndMode([](const Options& options) {
    TriangularSolver solver(baseLower(), {}, options);
    EXPECT_EQ(wrongResultsOfEightThreads(device(), [&] { return solver; }), 0);
  });
}

TEST_P(SolverResources, ThreadsMayShareTheScratchOfStridedSolves) {
  TriangularSolver solver(baseLower(), {}, onTarget());
  EXPECT_EQ(wrongResultsOfEightThreads(device(), [&] { return solver; }, 2), 0);
}

LCD_TEST_ON_EVERY_TARGET(SolverResources);

}  // namespace
}  // namespace lcd::test::examples
