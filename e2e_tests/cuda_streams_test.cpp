// Solvers beside an application's own use of the CUDA driver. The driver is loaded at run time, so that the tests
// build without a toolkit.

#include <dlfcn.h>

#include <array>
#include <functional>
#include <stdexcept>

#include "e2e_tests/solver_examples.h"
#include "lcd/factorization.h"
#include "lcd/gauss_seidel.h"

namespace lcd::test::examples {
namespace {

/// Calls a driver function whose parameters have exactly these types. Handles are `void*`.
template <class... Arguments>
int tryCuda(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* function = driver ? dlsym(driver, name) : nullptr;
  if (!function) throw std::runtime_error(std::string("the CUDA driver lacks ") + name);
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

void cuda(const char* name, auto... arguments) {
  if (const int status = tryCuda(name, arguments...))
    throw std::runtime_error(std::string(name) + " failed with status " + std::to_string(status));
}

/// The work that a function enqueues. Capture is in the global mode, where allocating or synchronizing is an error.
class Graph {
 public:
  Graph(Stream stream, const std::function<void()>& enqueue) : stream_(stream) {
    constexpr int kGlobalMode = 0;
    cuda("cuStreamBeginCapture_v2", stream.handle(), kGlobalMode);
    EXPECT_NO_THROW(enqueue());
    cuda("cuStreamEndCapture", stream.handle(), &graph_);
    cuda("cuGraphInstantiateWithFlags", &executable_, graph_, 0ULL);
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    EXPECT_EQ(tryCuda("cuGraphExecDestroy", executable_), 0);
    EXPECT_EQ(tryCuda("cuGraphDestroy", graph_), 0);
  }

  void replay() const { cuda("cuGraphLaunch", executable_, stream_.handle()); }

 private:
  Stream stream_;
  void* graph_ = nullptr;
  void* executable_ = nullptr;
};

/// Holds its thread for the given time.
constexpr const char* kSpinKernel = R"(
.version 6.3
.target sm_75
.address_size 64
.visible .entry spin(.param .u64 nanoseconds) {
  .reg .u64 now, end;
  .reg .pred early;
  ld.param.u64 end, [nanoseconds];
  mov.u64 now, %globaltimer;
  add.u64 end, end, now;
again:
  mov.u64 now, %globaltimer;
  setp.lt.u64 early, now, end;
  @early bra again;
  ret;
}
)";

class CudaStreams : public SolverTest {
 protected:
  void SetUp() override {
    SolverTest::SetUp();
    if (IsSkipped()) return;
    void* context = nullptr;
    cuda("cuDeviceGet", &cudaDevice_, 0);
    cuda("cuDevicePrimaryCtxRetain", &context, cudaDevice_);
    cuda("cuCtxPushCurrent_v2", context);
    cuda("cuModuleLoadData", &module_, kSpinKernel);
  }
  void TearDown() override {
    if (!module_) return;
    void* context = nullptr;
    cuda("cuModuleUnload", module_);
    cuda("cuCtxPopCurrent_v2", &context);
    cuda("cuDevicePrimaryCtxRelease_v2", cudaDevice_);
  }

  /// Enqueues blocks of 1024 threads that each stay for a tenth of a second.
  void occupy(Stream stream, unsigned blocks) const {
    void* kernel = nullptr;
    std::uint64_t nanoseconds = 100'000'000;
    std::array<void*, 1> parameters{&nanoseconds};
    cuda("cuModuleGetFunction", &kernel, module_, "spin");
    cuda("cuLaunchKernel", kernel, blocks, 1U, 1U, 1024U, 1U, 1U, 0U, stream.handle(), parameters.data(),
         static_cast<void**>(nullptr));
  }

 private:
  int cudaDevice_ = 0;
  void* module_ = nullptr;
};

TEST_P(CudaStreams, TheVeryFirstSolveCanBeCapturedAndReplayedOnNewData) {
  inEveryVariant([](const Options& options, Storage storage) {
    const auto stream = device().createStream();
    const TriangularSolver solver(withStorage(baseLower(), storage), {}, options);
    DeviceArray b(device(), kBaseB);
    DeviceArray x(device(), Vector(3, kNan));
    {
      const Graph graph(*stream, [&] { solver.solve(*stream, b, x); });
      graph.replay();
      EXPECT_EQ(x.toHost(*stream), kBaseX);
      b.assign(times(2, kBaseB), *stream);
      graph.replay();
      EXPECT_EQ(x.toHost(*stream), times(2, kBaseX));
    }
    EXPECT_EQ(solved(solver, kBaseB), kBaseX);
  });
}

TEST_P(CudaStreams, UpdatesSweepsFactorizationsAndStridedSolvesCanBeCaptured) {
  inEveryFormAndMode([](const Options& options) {
    const auto stream = device().createStream();
    // On a triangle, each of these solves the system.
    const Matrix lower = baseLower();
    const TriangularSolver solver(lower, {}, options);
    const GaussSeidel sweeper(lower, {}, options);
    const Preconditioner ilu(lower, Factorization::Ilu0, options);
    solver.prepare(1, Layout::rowMajor(2));
    DeviceArray values(device(), lower.values);
    const DeviceArray b(device(), kBaseB);
    DeviceArray strided(device(), Vector(5));
    DeviceArray swept(device(), Vector(3));
    DeviceArray applied(device(), Vector(3));

    const Graph graph(*stream, [&] {
      solver.update(*stream, values);
      solver.solve(*stream, 1, b, Layout::columnMajor(3), strided, Layout::rowMajor(2));
      sweeper.update(*stream, values);
      sweeper.sweep(*stream, b, swept);
      ilu.update(*stream, values);
      ilu.apply(*stream, b, applied);
    });
    for (const double scale : {2.0, 0.5}) {
      values.assign(times(1 / scale, lower.values), *stream);
      graph.replay();
      EXPECT_EQ(strided.toHost(*stream), times(scale, Vector{1, 0, 2, 0, 3}));
      EXPECT_EQ(swept.toHost(*stream), times(scale, kBaseX));
      EXPECT_EQ(applied.toHost(*stream), times(scale, kBaseX));
    }
  });
}

TEST_P(CudaStreams, AChainSolvesWhileAnotherKernelOccupiesTheGpu) {
  const auto check = [&](int rows, const Options& options) {
    const auto stream = device().createStream();
    const auto otherStream = device().createStream();
    const TriangularSolver solver(chain(rows), {}, options);
    DeviceArray x(device(), Vector(rows, 1));
    // Two such blocks fill a multiprocessor, which leaves room for only a few of the solver's.
    occupy(*otherStream, 2 * device().facts().multiprocessors - 1);
    solver.solve(*stream, x, x);
    occupy(*otherStream, 2 * device().facts().multiprocessors);
    EXPECT_TRUE(near(x.toHost(*stream), oneUpTo(rows), 0));
    device().synchronize(*otherStream);
  };
  check(1'000'000, onTarget());
  inEveryFormAndMode([&](const Options& options) { check(20'000, options); });
}

INSTANTIATE_TEST_SUITE_P(, CudaStreams, testing::Values(Target::Cuda), testing::PrintToStringParamName());

}  // namespace
}  // namespace lcd::test::examples
