// The limits of docs/limits.md, and input that is awkward but within them.

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "e2e_tests/solver_examples.h"
#include "lcd/parallel.h"

namespace lcd::test::examples {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Runs `body` once, inside `depth` of what `open` makes.
void nested(int depth, const auto& open, const std::function<void()>& body) {
  depth == 0 ? body() : open([&] { nested(depth - 1, open, body); });
}

Vector afterNesting(int loops, int branches) {
  Vector x{0};
  parallel(
      [&](const Out<double>& y) {
        const auto inLoop = [&](const auto& inner) { loop("i", 0, y.size(), [&](const Int&) { inner(); }); };
        const auto inBranch = [&](const auto& inner) { when(y.size() > 0, inner); };
        nested(loops, inLoop, [&] { nested(branches, inBranch, [&] { y[0] += 1; }); });
      },
      {.device = Device(Target::Cpu)})(x);
  return x;
}

TEST(Limits, NestingWorksUpToItsLimitAndIsRefusedPastIt) {
  EXPECT_EQ(afterNesting(64, 0), Vector{1});
  EXPECT_EQ(afterNesting(1, 255), Vector{1});
  EXPECT_THAT([] { afterNesting(1'000'000, 0); }, throwsWith<InputError>("loops are nested more than 64 deep"));
  EXPECT_THAT([] { afterNesting(1, 256); }, throwsWith<InputError>("nested more than 256 deep"));
  const auto manyExits = [](const Out<double>& x) {
    loop("i", 0, x.size(), [&](const Int& i) {
      for (int k = 0; k < 1'000'000; ++k) when(i == k, [] { continueLoop(); });
    });
  };
  EXPECT_THAT([&] { parallel(manyExits); }, throwsWith<InputError>("a breakLoop or continueLoop is a branch"));
}

TEST(Limits, ALongNativeLoopIsRefused) {
  const auto unroll = [](int steps) {
    parallel([&](const Out<double>& x) {
      for (int i = 1; i < steps; ++i) x[i] += x[i - 1];
    });
  };
  EXPECT_THAT([&] { unroll(700); }, throwsWith<InputError>("at most 2048 accesses to shared arrays; a native loop"));
  EXPECT_THAT([&] { unroll(1'000'000'000); }, throwsWith<InputError>("more than 100000 values; a native loop"));
}

TEST(Limits, AnIndexMayUseEachOfItsStepsTwice) {
  const auto hashOf = [](auto h) {
    for (int round = 0; round < 60; ++round) h = ((h ^ (h >> 3)) * 31) & 0xffff;
    return h;
  };
  Vector x(8);
  parallel([&](const Out<double>& y,
               const Int& seed) { loop("i", 0, 50, [&](const Int&) { y[hashOf(Int(seed)) & 7] += 1; }); },
           {.device = Device(Target::Cpu)})(x, 3);
  EXPECT_EQ(x[hashOf(3) & 7], 50);
}

TEST(Limits, AnIndexMayBeTooDeepForRecursion) {
  const auto multipleOf = [](const Int& i) {
    Int sum = i;
    for (int k = 0; k < 30'000; ++k) sum += i;
    return sum;
  };
  const Options onCpu{.device = Device(Target::Cpu)};
  // The prover follows the first index, and the analysis of ranges the second.
  parallel([&](const Out<double>& y) { loop("i", 0, y.size(), [&](const Int& i) { y[multipleOf(i)] = 1; }); }, onCpu);
  Vector x(8);
  parallel([&](const In<double>& from,
               const Out<double>& y) { loop("i", 0, y.size(), [&](const Int& i) { y[i] = from[multipleOf(i) & 7]; }); },
           onCpu)(oneUpTo(8), x);
  EXPECT_EQ(x, oneUpTo(8));
}

/// Plans while the address space is capped ever less tightly. Gives 0 if that fails cleanly at first and works at last.
int solveUnderMemoryCaps() {
  // A cap must not meet a thread's stack, which the thread pool could not survive.
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  constexpr int kRows = 400'000;
  const Matrix lower = chain(kRows);
  const Vector b(kRows, 1), expected = oneUpTo(kRows);
  Vector x(kRows);
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  int failures = 0;
  for (std::size_t megabytes = 0; megabytes < 1000; megabytes += 4, ++failures) {
    const rlimit cap{pages * sysconf(_SC_PAGESIZE) + (megabytes << 20), RLIM_INFINITY};
    setrlimit(RLIMIT_AS, &cap);
    try {
      TriangularSolver(lower, {}, {.device = Device(Target::Cpu)}).solve(b, x);
      return failures > 0 && x == expected ? 0 : 1;
    } catch (const std::bad_alloc&) {
      continue;
    } catch (const DeviceError& error) {
      if (!std::string_view(error.what()).starts_with("out of memory")) throw;
    }
  }
  return 1;
}

TEST(Limits, RunningOutOfHostMemoryLeavesTheLibraryWorking) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(std::_Exit(solveUnderMemoryCaps()), testing::ExitedWithCode(0), "");
}

using AwkwardLoops = OnEveryTarget;

TEST_P(AwkwardLoops, NamesStayText) {
  const std::string name = "\"\n}; INJECTED {0} {} %s \\ */ \xff";
  const auto prefixSums = [&](const Indices& previous, const Out<double>& x) {
    loop(name, 1, x.size(), [&](const Int& i) {
      x[i] += x[previous[i]];
      require(x[i] < 10, name, i);
    });
  };
  inEveryFormAndMode(
      [&](const Options& options) {
        const std::vector previous{0, 0, 1};
        Vector x{1, 2, 3};
        const auto plan = parallel(prefixSums, options).plan(previous, x);
        plan.run({}, x);
        EXPECT_EQ(x, (Vector{1, 3, 6}));
        EXPECT_THAT([&] { plan.run({}, x); }, throwsWith<LoopFailure>(name + " 2"));
        for (const Stage stage : {Stage::Inspector, Stage::Kernel, Stage::Launcher, Stage::Asm})
          EXPECT_THAT(plan.emit(stage), Not(HasSubstr("INJECTED")));
        EXPECT_THAT(plan.emit(Stage::Ir), testing::AllOf(HasSubstr("\\22\\0A}; INJECTED"), Not(HasSubstr(name))));
      },
      {.block_map = name, .argument_names = {name + "1", name + "2"}});
}

TEST_P(AwkwardLoops, LaunchesOfAHostLoopMayEachTouchLittleOfALargeArray) {
  // Each window overlaps the one before, whose writers must be forgotten, and reads ahead of its own writes.
  const auto windows = [](const Indices& at, const Out<double>& x) {
    loop("t", 0, 6, [&](const Int& t) {
      loop("i", 5 * t, 5 * t + 4 + 3 * t, [&](const Int& i) { x[at[i + 1]] += x[at[i]] - x[at[i + 2]]; });
    });
  };
  std::vector<int> at(50);
  for (int i = 0; i < 50; ++i) at[i] = i * 37 % 50 * 100;
  Vector wanted = oneUpTo(5000);
  for (int t = 0; t < 6; ++t)
    for (int i = 5 * t; i < 5 * t + 4 + 3 * t; ++i) wanted[at[i + 1]] += wanted[at[i]] - wanted[at[i + 2]];
  inEveryFormAndMode(
      [&](const Options& options) {
        Vector x = oneUpTo(5000);
        parallel(windows, options)(at, x);
        EXPECT_TRUE(near(x, wanted, 0));
      },
      {.block_map = "i"});
}

LCD_TEST_ON_EVERY_TARGET(AwkwardLoops);

}  // namespace
}  // namespace lcd::test::examples
