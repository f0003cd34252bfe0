// Each kernel is compiled, linked, and loaded and launched by the stand-in, which refuses a code object that is not for
// its processor and wave size, has an undefined symbol, or does not match its launch.

#include <complex>

#include "hip_tests/fixture.h"
#include "lcd/factorization.h"
#include "lcd/gauss_seidel.h"
#include "lcd/math.h"
#include "lcd/matrix_operations.h"
#include "lcd/parallel.h"
#include "test_support/sample_loops.h"

namespace lcd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Vector = std::vector<double>;

class CodeObjects : public WithStandIn, public testing::WithParamInterface<int> {
 protected:
  [[nodiscard]] static Options onGpu(Options options) {
    options.device = Device(Target::Hip, GetParam());
    return options;
  }

  void expectLaunches(const Options& options, const auto& run) {
    SCOPED_TRACE(describe(options));
    hip.calls.clear();
    EXPECT_NO_THROW(run(onGpu(options)));
    EXPECT_FALSE(callsOf("hipModuleLaunchKernel").empty());
  }

  void inEveryFormAndMode(const auto& run) {
    for (const Form form : {Form::Direct, Form::Packed})
      for (const ExecutionMode mode : {ExecutionMode::Wavefront, ExecutionMode::SyncFree})
        expectLaunches({.execution_mode = mode, .form = form}, run);
  }

  [[nodiscard]] auto planRows(const Options& options) const {
    return sample::planSolve(sample::solveCsr, lower, options);
  }

  const Vector b = Vector(grid.rows);
  Vector x = b;
};

TEST_P(CodeObjects, TriangularSolves) {
  for (const Storage storage : {Storage::Csr, Storage::Csc})
    inEveryFormAndMode(
        [&](const Options& options) { TriangularSolver(withStorage(lower, storage), {}, options).solve(b, x); });
}

TEST_P(CodeObjects, ComplexValuesAndWideIndices) {
  using Complex = std::complex<double>;
  const SparseMatrix<Complex, std::int64_t> a{
      .rows = 2, .cols = 2, .offsets = {0, 1, 3}, .indices = {0, 0, 1}, .values = {1, 2, 3}};
  std::vector<Complex> z(2);
  inEveryFormAndMode([&](const Options& options) { TriangularSolver(a, {}, options).solve(z, z); });
}

TEST_P(CodeObjects, Sweeps) {
  inEveryFormAndMode([&](const Options& options) { GaussSeidel(grid, {.omega = 1.5}, options).sweep(b, x); });
}

TEST_P(CodeObjects, Factorizations) {
  for (const Factorization kind : {Factorization::Ilu0, Factorization::Ic0})
    inEveryFormAndMode([&](const Options& options) { (void)Factorizer(grid, kind, options).factorize(grid.values); });
}

TEST_P(CodeObjects, EveryProtocolOnOneWaveAndOnSeveral) {
  using enum DependenceProtocol;
  for (const DependenceProtocol protocol : {Counters, Flags, Value})
    for (const int waves : {1, 2})
      expectLaunches({.thread_map = "j",
                      .function_props = {triangularity(0, 1, Side::Lower)},
                      .thread_unroll = waves,
                      .n_warp = waves,
                      .dependence_protocol = protocol},
                     [&](const Options& options) { planRows(options).run({}, b, x); });
}

TEST_P(CodeObjects, AtomicUpdates) {
  const auto scatter = [](Indices to, In<double> terms, Out<double> sums, Out<float> greatest) {
    loop("i", 0, to.size(), [&](Int i) {
      sums[to[i]] += terms[i];
      greatest[to[i]] = max(greatest[to[i]], Var<float>(terms[i]));
    });
  };
  std::vector<float> greatest(x.size());
  expectLaunches({.form = Form::Direct, .deterministic = false}, [&](const Options& options) {
    const auto plan = parallel(scatter, options).plan(lower.indices, lower.values, x, greatest);
    EXPECT_THAT(plan.emit(Stage::Kernel), AllOf(HasSubstr("atomicrmw fadd"), HasSubstr("atomicrmw fmax")));
    plan.run({}, lower.values, x, greatest);
  });
}

TEST_P(CodeObjects, LocalArraysAndElementaryFunctionsNeedNoDeviceLibrary) {
  const auto mix = [](Indices at, In<double> in, Out<double> out) {
    loop("i", 0, out.size(), [&](Int i) {
      const Array<double> local(512);
      local[at[i]] = exp(in[i]) + sin(in[i]);
      out[i] = sqrt(abs(local[at[i + 1]]));
    });
  };
  inEveryFormAndMode([&](const Options& options) { parallel(mix, options)(lower.indices, b, x); });
}

TEST_P(CodeObjects, LocalArraysBeyondTheDevicesLimitAreAnError) {
  const auto hoard = [](Indices at, Out<double> out) {
    loop("i", 0, out.size(), [&](Int i) {
      for (int copy = 0; copy < 9; ++copy) {
        const Array<double> local(4096);
        local[at[i]] = out[i];
        out[i] = local[at[i + 1]];
      }
    });
  };
  EXPECT_THAT([&] { parallel(hoard, onGpu({.form = Form::Direct}))(lower.indices, x); },
              throwsWith<DeviceError>("stack frame size"));
}

TEST_P(CodeObjects, ABlockIsWholeWaves) {
  for (const Form form : {Form::Direct, Form::Packed}) {
    const auto run = [&](const Options& options) { planRows(options).run({}, b, x); };
    const Options narrow{.threads_per_block = 32, .form = form};
    if (kStandInGpus[GetParam()].lanes == 32)
      expectLaunches(narrow, run);
    else
      EXPECT_THAT([&] { run(onGpu(narrow)); }, throwsWith<InputError>("a multiple of 64 threads"));
  }
}

TEST_P(CodeObjects, ADescribedDeviceGivesAssemblyWithoutTheRuntime) {
  const std::string arch = kStandInGpus[GetParam()].arch;
  const Device device = Device::described(Target::Hip, arch);
  EXPECT_EQ(device.facts().lanes, kStandInGpus[GetParam()].lanes);
  const auto longRows = sample::lowerOf("27pt-4");
  // Neither flat addresses nor the stack: every pointer's address space is known, and variables are in registers.
  EXPECT_THAT(TriangularSolver(longRows, {}, {.form = Form::Packed, .device = device}).plan().emit(Stage::Asm),
              AllOf(HasSubstr("amdhsa--" + arch), HasSubstr("s_sleep"), HasSubstr("ds_bpermute_b32"),
                    HasSubstr(".amdhsa_private_segment_fixed_size 0"), Not(HasSubstr("flat_load"))));
  EXPECT_TRUE(hip.calls.empty());
}

INSTANTIATE_TEST_SUITE_P(, CodeObjects, testing::Range(0, 3),
                         [](const auto& ordinal) { return kStandInGpus[ordinal.param].arch; });

}  // namespace
}  // namespace lcd::test
