// What lcd asks of the HIP runtime, and what it does when that fails.

#include "hip_tests/fixture.h"

namespace lcd::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::Not;
using Call = StandIn::Call;
using Vector = std::vector<double>;

constexpr int kOutOfMemory = 2;
constexpr int kNoDevice = 100;
constexpr int kLaunchFailure = 719;

auto isOn(Stream stream, unsigned flags = 0) {
  return AllOf(Field(&Call::stream, stream.handle()), Field(&Call::flags, flags));
}

class HipRuntime : public WithStandIn {
 protected:
  /// Not the thread's current device.
  const Device device{Target::Hip, 1};
  const Options options{.device = device};

  /// Makes every call that lcd has, except those that open a device.
  void solveOnce(const Options& how) const {
    const auto stream = device.createStream();
    const TriangularSolver solver(lower, {}, how);
    DeviceArray x(device, Vector(lower.rows));
    solver.solve(*stream, x, x);
    solver.plan().wait();
  }
};

TEST_F(HipRuntime, FactsComeFromTheDevicesProperties) {
  for (const int ordinal : {0, 1, 2}) {
    const DeviceFacts facts = Device(Target::Hip, ordinal).facts();
    EXPECT_EQ(facts.target, Target::Hip);
    EXPECT_EQ(facts.name, "Stand-in");
    EXPECT_EQ(facts.arch, kStandInGpus[ordinal].arch);
    EXPECT_EQ(facts.lanes, kStandInGpus[ordinal].lanes);
    EXPECT_EQ(facts.multiprocessors, kStandInMultiprocessors);
  }
}

TEST_F(HipRuntime, AutoTakesHipWhereThereIsNoCuda) {
  EXPECT_EQ(Device().facts().target, Device::available(Target::Cuda) ? Target::Cuda : Target::Hip);
}

TEST_F(HipRuntime, ADeviceThatCannotBeUsedSaysWhy) {
  EXPECT_THAT([] { (void)Device(Target::Hip, 3); }, throwsWith<DeviceError>("Stand-in is gfx803, and lcd needs"));
  EXPECT_THAT([] { (void)Device(Target::Hip, 4); }, throwsWith<DeviceError>("invalid device"));
  EXPECT_THAT([] { (void)Device::described(Target::Hip, "gfx803"); }, throwsWith<InputError>("use gfx90a"));
  hip.failures["hipInit"] = kNoDevice;
  EXPECT_THAT([] { (void)Device(Target::Hip, 3); }, throwsWith<DeviceError>("HIP: hipInit failed: no device"));
}

TEST_F(HipRuntime, ArraysGoToTheDeviceAndBack) {
  const Vector values{1, 2, 3};
  EXPECT_EQ(DeviceArray(device, values).toHost(), values);
  EXPECT_EQ(callsOf("hipMemcpyAsync").size(), 2);
}

TEST_F(HipRuntime, WorkGoesToThePlansDeviceAndLeavesTheCallersCurrent) {
  hip.device = 2;
  solveOnce(options);
  EXPECT_EQ(hip.device, 2);
  for (const char* name : {"hipMalloc", "hipFree", "hipMemcpyAsync", "hipMemsetD8Async", "hipStreamCreateWithFlags",
                           "hipEventCreateWithFlags", "hipModuleLaunchKernel"})
    EXPECT_THAT(callsOf(name), AllOf(Not(IsEmpty()), Each(Field(&Call::device, 1)))) << name;
}

TEST_F(HipRuntime, EqualLoopsShareTheirModules) {
  solveOnce(options);
  hip.calls.clear();
  solveOnce(options);
  EXPECT_THAT(callsOf("hipModuleLoadData"), IsEmpty());
}

TEST_F(HipRuntime, ARunWaitsForTheLastOneOnlyFromAnotherStream) {
  const auto first = device.createStream();
  const auto second = device.createStream();
  const TriangularSolver solver(lower, {}, options);
  DeviceArray<double> x(device, lower.rows);
  solver.solve(*first, x, x);
  hip.calls.clear();
  solver.solve(*first, x, x);
  solver.solve(*second, x, x);
  EXPECT_THAT(callsOf("hipStreamWaitEvent"), ElementsAre(isOn(*second)));
  EXPECT_THAT(callsOf("hipEventRecordWithFlags"), ElementsAre(isOn(*first), isOn(*second)));
}

TEST_F(HipRuntime, ACapturedRunOnlyEnqueuesAndUsesExternalEvents) {
  for (const Form form : {Form::Direct, Form::Packed}) {
    const auto stream = device.createStream();
    const TriangularSolver solver(lower, {}, {.form = form, .device = device});
    const DeviceArray values(device, lower.values);
    DeviceArray<double> x(device, lower.rows);
    hip.calls.clear();
    hip.capturing = stream->handle();
    EXPECT_NO_THROW(solver.update(*stream, values));
    EXPECT_NO_THROW(solver.solve(*stream, x, x));
    hip.capturing = nullptr;
    EXPECT_THAT(callsOf("hipModuleLaunchKernel"), AllOf(Not(IsEmpty()), Each(isOn(*stream))));
    for (const char* name : {"hipStreamWaitEvent", "hipEventRecordWithFlags"})
      EXPECT_THAT(callsOf(name), ElementsAre(isOn(*stream, 1), isOn(*stream, 1))) << name;
  }
}

TEST_F(HipRuntime, AnArrayOfAnotherDeviceIsRefusedBeforeAnyLaunch) {
  const TriangularSolver solver(lower, {}, options);
  const TriangularSolver onCpu(lower, {}, {.device = Device(Target::Cpu)});
  DeviceArray own(device, Vector(2 * lower.rows));
  DeviceArray foreign(Device(Target::Hip, 2), Vector(2 * lower.rows));
  DeviceArray host(Device(Target::Cpu), Vector(lower.rows));
  const auto lastColumn = [&](DeviceArray<double>& block) { return onDevice(block.data() + lower.rows, lower.rows); };
  const auto isElsewhere = [](const std::string& name) {
    return throwsWith<InputError>(name + " is in the memory of HIP device 2, but is used on another device");
  };
  const Layout layout = Layout::columnMajor(lower.rows);
  const DeviceArray values(Device(Target::Hip, 2), lower.values);
  const DeviceArray indices(Device(Target::Hip, 2), lower.indices);
  const MatrixView<> matrix(lower.rows, lower.cols, Storage::Csr, lower.offsets, indices, values);
  hip.calls.clear();

  EXPECT_THAT([&] { solver.solve(lastColumn(own), lastColumn(foreign)); }, isElsewhere("x"));
  EXPECT_THAT([&] { solver.solve({}, 2, foreign, layout, own, layout); }, isElsewhere("b"));
  EXPECT_THAT([&] { solver.update({}, values); }, isElsewhere("values"));
  EXPECT_THAT([&] { TriangularSolver(matrix, {}, options); }, isElsewhere("values"));
  EXPECT_THAT([&] { onCpu.solve(lastColumn(foreign), host); }, isElsewhere("b"));
  EXPECT_THAT([&] { TriangularSolver(matrix, {}, {.device = Device(Target::Cpu)}); }, isElsewhere("an array"));
  EXPECT_THAT([&] { solver.solve(host, host); }, throwsWith<InputError>("b is passed as device memory, but is host"));
  EXPECT_THAT(callsOf("hipModuleLaunchKernel"), IsEmpty());
  EXPECT_NO_THROW(solver.solve(lastColumn(own), lastColumn(own)));
}

TEST_F(HipRuntime, RunningOutOfMemoryNamesTheSize) {
  hip.failures["hipMalloc"] = kOutOfMemory;
  EXPECT_THAT([&] { (void)device.allocate(4096); },
              throwsWith<DeviceError>("out of memory on Stand-in: cannot allocate 4096 bytes"));
}

TEST_F(HipRuntime, EachFailureNamesItsCallAndLeaksNothing) {
  // No other test has loaded this kernel.
  const Options fresh{.threads_per_block = 448, .form = Form::Direct, .device = device};
  const auto live = hip.live;
  for (const std::string name :
       {"hipModuleLoadData", "hipModuleGetFunction", "hipGetDevice", "hipSetDevice", "hipMalloc", "hipMemcpyAsync",
        "hipMemsetD8Async", "hipStreamCreateWithFlags", "hipStreamSynchronize", "hipStreamIsCapturing",
        "hipStreamWaitEvent", "hipEventCreateWithFlags", "hipEventRecordWithFlags", "hipEventSynchronize",
        "hipModuleLaunchKernel"}) {
    const int modules = hip.modules;
    hip.failures = {{name, kLaunchFailure}};
    EXPECT_THAT([&] { solveOnce(fresh); }, throwsWith<DeviceError>("HIP: " + name + " failed: some error"));
    EXPECT_EQ(hip.live, live) << name;
    EXPECT_EQ(hip.device, 0) << name;
    if (name.starts_with("hipModule")) EXPECT_EQ(hip.modules, modules) << name;
  }
  hip.failures.clear();
  EXPECT_NO_THROW(solveOnce(fresh));
}

TEST_F(HipRuntime, ADeviceThatFailsStillLetsItsOwnersGo) {
  const auto live = hip.live;
  {
    const TriangularSolver solver(lower, {}, options);
    hip.failures = {{"hipSetDevice", kLaunchFailure}, {"hipEventSynchronize", kLaunchFailure}};
  }
  EXPECT_EQ(hip.live, live);
}

}  // namespace
}  // namespace lcd::test
