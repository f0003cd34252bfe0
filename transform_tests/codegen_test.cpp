#include <cstdlib>

#include "test_support/scratch_folder.h"
#include "transform_tests/helpers.h"

namespace lcd::test {
namespace {

TEST(Stages, TheIrHoldsTheLoopsWithTheirNamesAndLines) {
  EXPECT_THAT(planSolve(solveCsr, lowerOf("5pt-4"), onGpu()).emit(Stage::Ir),
              AllOf(HasSubstr("lcd.tasks"), HasSubstr("\"i\""), HasSubstr("\"j\""), HasSubstr("sample_loops.h")));
}

TEST(Stages, TheInspectorComputesNoValues) {
  for (const Form form : {Form::Direct, Form::Packed}) {
    const auto plan = planSolve(solveCsc, lowerOf("5pt-4", Storage::Csc), onGpu({.form = form}));
    EXPECT_THAT(plan.emit(Stage::Inspector), AllOf(HasSubstr("llvm.load"), Not(HasSubstr("arith.mulf"))));
    EXPECT_THAT(plan.emit(Stage::Kernel), HasSubstr("arith.mulf"));
  }
}

TEST(Stages, ALoopAroundTheMappedOneIsInTheLauncher) {
  const auto repeat = [](Out<double> x, Int times) {
    loop("t", 0, times, [&](Int) { loop("i", 0, x.size(), [&](Int i) { x[i] *= 2; }); });
  };
  const auto launcherWith = [&](const std::string& mapped) {
    return parallel(repeat, onGpu({.block_map = mapped})).plan(ofSize<double>(4), 3).emit(Stage::Launcher);
  };
  const auto hasLoop = testing::ContainsRegex("scf\\.(for|while)");
  EXPECT_THAT(launcherWith("i"), hasLoop);
  EXPECT_THAT(launcherWith("t"), Not(hasLoop));
}

TEST(Kernels, ScatteredUpdatesAreAtomicOnlyInTheDirectFormAndOnRequest) {
  const auto kernelWith = [](const Options& options) {
    return planSolve(solveCsc, lowerOf("5pt-4", Storage::Csc), onGpu(options)).emit(Stage::Kernel);
  };
  const auto addsAtomically = HasSubstr("atomicrmw fadd");
  EXPECT_THAT(kernelWith({.form = Form::Direct, .deterministic = false}), addsAtomically);
  EXPECT_THAT(kernelWith({.form = Form::Direct}), Not(addsAtomically));
  EXPECT_THAT(kernelWith({.form = Form::Packed, .deterministic = false}), Not(addsAtomically));
}

TEST(Kernels, WavefrontKernelsNeverWait) {
  for (const Form form : {Form::Direct, Form::Packed}) {
    const auto kernelIn = [&](ExecutionMode mode) {
      return planSolve(solveCsr, lowerOf("5pt-4"), onGpu({.execution_mode = mode, .form = form})).emit(Stage::Kernel);
    };
    EXPECT_THAT(kernelIn(ExecutionMode::SyncFree), HasSubstr("nanosleep"));
    EXPECT_THAT(kernelIn(ExecutionMode::Wavefront), Not(HasSubstr("nanosleep")));
  }
}

TEST(Kernels, GeneratedCodeDoesNotDependOnTheMatrix) {
  for (const Form form : {Form::Direct, Form::Packed}) {
    // Equal schedule parameters, and in both some rows that lanes share: a kernel without those is a leaner variant.
    const Options options = onGpu({.thread_map = "j", .threads_per_block = 128, .thread_unroll = 4, .form = form});
    const auto small = planSolve(solveCsr, lowerOf("27pt-3"), options);
    const auto large = planSolve(solveCsr, lowerOf("shuffled-27pt-9"), options);
    for (const Stage stage : {Stage::Ir, Stage::Inspector, Stage::Kernel, Stage::Launcher})
      EXPECT_EQ(small.emit(stage), large.emit(stage));
  }
}

class Ptxas : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(LCD_PTXAS)) GTEST_SKIP() << "ptxas was not found when the build was configured";
  }

  /// The assembly is one module for each kernel.
  void expectAssembles(const PlanBase& plan) {
    SCOPED_TRACE(toString(plan.schedule()));
    const std::string modules = plan.emit(Stage::Asm);
    ASSERT_THAT(modules, AllOf(HasSubstr(".version"), HasSubstr(".target " + GetParam())));
    for (std::size_t begin = modules.find(".version"), end = 0; begin != std::string::npos; begin = end) {
      end = modules.find(".version", begin + 1);
      const std::string file = folder_.write("kernel.ptx", modules.substr(begin, end - begin));
      const std::string command = "'" LCD_PTXAS "' -arch=" + GetParam() + " '" + file + "' -o '" + file + ".cubin'";
      EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
    }
  }

 private:
  ScratchFolder folder_;
};

TEST_P(Ptxas, AssemblesEveryFormAndMode) {
  for (const Form form : {Form::Direct, Form::Packed}) {
    for (const ExecutionMode mode : {ExecutionMode::Wavefront, ExecutionMode::SyncFree}) {
      const Options options = onGpu({.execution_mode = mode, .form = form}, GetParam());
      expectAssembles(planSolve(solveCsr, lowerOf("5pt-4"), options));
      expectAssembles(planIlu(iluByMarker, generated("5pt-4"), options));
    }
  }
}

TEST_P(Ptxas, AssemblesEveryProtocolAndLaneMapping) {
  using enum DependenceProtocol;
  for (const DependenceProtocol protocol : {Counters, Flags, Value}) {
    for (const int warps : {1, 2}) {
      const Options options{.thread_map = "j",
                            .function_props = {triangularity(0, 1, Side::Lower)},
                            .thread_unroll = warps,
                            .n_warp = warps,
                            .dependence_protocol = protocol};
      expectAssembles(planSolve(solveCsr, lowerOf("5pt-4"), onGpu(options, GetParam())));
    }
  }
}

TEST_P(Ptxas, AssemblesAtomicUpdates) {
  const Options options{.thread_map = "j", .form = Form::Direct, .deterministic = false};
  expectAssembles(planSolve(solveCsc, lowerOf("5pt-4", Storage::Csc), onGpu(options, GetParam())));
}

INSTANTIATE_TEST_SUITE_P(, Ptxas, testing::Values("sm_75", "sm_90"), [](const auto& arch) { return arch.param; });

}  // namespace
}  // namespace lcd::test
