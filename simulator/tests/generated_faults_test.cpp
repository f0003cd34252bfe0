// The kernels of a real solve, with one fault put into each.

#include <regex>

#include "e2e_tests/solver_examples.h"
#include "simulator/fault_injection.h"

namespace lcd::test::examples {
namespace {

constexpr int kSeeds = 8;
constexpr int kRows = 120;

/// Ends every wait after one poll. Its pause becomes a call that has no effect.
std::string withoutWaits(std::string module) {
  const std::string pause = "call @pause";
  const std::string condition = "scf.condition(";
  for (auto at = module.find(pause); at != std::string::npos; at = module.find(pause, at)) {
    module.replace(at, pause.size(), "call @thread");
    at = module.find(condition, at);
    module.replace(at, module.find(')', at) - at, "%never = arith.constant false\n" + condition + "%never");
  }
  return module;
}

/// Gives each block its own number in place of a ticket.
std::string withoutTickets(const std::string& module) {
  return std::regex_replace(module, std::regex("llvm.atomicrmw add .*"), "arith.extui %arg1 : i32 to i64",
                            std::regex_constants::format_first_only);
}

/// Cuts a packed graph into more tiles than there are resident blocks.
struct ManyTiles : Scheduler {
  [[nodiscard]] Schedule choose(const SchedulingProblem& problem) const override {
    Schedule schedule = problem.propose();
    schedule.tiling = {12, 1, 16};
    return schedule;
  }
};

class GeneratedKernels : public OnEveryTarget {
 protected:
  static bool solvesAChain(Options options, int seed, const std::function<std::string(std::string)>& fault = {}) {
    options.device = Device::simulated(GetParam(), seed);
    simulator::rewriteKernels(*options.device, fault);
    return solved(TriangularSolver(chain(kRows), {}, options), Vector(kRows, 1)) == oneUpTo(kRows);
  }

  const Options tiled_{
      .execution_mode = ExecutionMode::SyncFree, .scheduler = std::make_shared<ManyTiles>(), .form = Form::Packed};
};

TEST_P(GeneratedKernels, ARemovedWaitGivesAWrongResultOrAStrayRead) {
  std::vector<Options> waiting{tiled_};
  for (const auto protocol : {DependenceProtocol::Counters, DependenceProtocol::Flags, DependenceProtocol::Value})
    waiting.push_back({.dependence_protocol = protocol, .form = Form::Direct});
  for (const Options& options : waiting) {
    SCOPED_TRACE(describe(options));
    int caught = 0;
    for (int seed = 0; seed < kSeeds; ++seed) {
      EXPECT_TRUE(solvesAChain(options, seed));
      try {
        caught += !solvesAChain(options, seed, withoutWaits);
      } catch (const DeviceError& error) {
        EXPECT_THAT(error.what(), testing::HasSubstr("stray read"));
        ++caught;
      }
    }
    EXPECT_GE(caught, kSeeds / 2);
  }
}

TEST_P(GeneratedKernels, TilesTakenByBlockNumberAreADeadlock) {
  for (int seed = 0; seed < kSeeds; ++seed)
    EXPECT_THAT([&] { solvesAChain(tiled_, seed, withoutTickets); }, throwsWith<DeviceError>("deadlock"));
}

INSTANTIATE_TEST_SUITE_P(, GeneratedKernels, testing::Values(Target::Sim32, Target::Sim64),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace lcd::test::examples
