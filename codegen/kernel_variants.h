#pragma once

// All that a kernel's code depends on, besides the loop. No size or index of the pattern is among it.

#include "dag/dataflow.h"

namespace lcd::codegen {

/// What generated code knows of its device. The architecture matters only when it is compiled.
struct KernelTarget {
  KernelTarget(const DeviceFacts& device) : target(device.target), lanes(device.lanes) {}
  Target target;
  int lanes;
  auto operator<=>(const KernelTarget&) const = default;
};

constexpr int kGathering = 0;

struct DirectVariant {
  KernelTarget target;
  /// `Auto` if no task waits.
  DependenceProtocol protocol;
  /// Whether tasks come from a list, instead of in serial order.
  bool reordered;
  bool serial;
  int threads;
  /// `kGathering` for the kernel in which tasks share warps, which takes their lanes as a word.
  int lanesPerTask;
  int unroll;
  auto operator<=>(const DirectVariant&) const = default;
};

/// A direct block's shared memory: its ticket, then a value for each warp.
constexpr int kDirectSharedBytes = 16 + 32 * 16;

struct PackedVariant {
  KernelTarget target;
  bool syncFree;
  int maxThreads;
  int unroll;
  int slotWords;
  int coefficientBytes;
  std::vector<dag::NodeKind> kinds;

  auto operator<=>(const PackedVariant&) const = default;
};

struct RefreshVariant {
  KernelTarget target;
  int threads;
  int coefficientBytes;
  auto operator<=>(const RefreshVariant&) const = default;
};

}  // namespace lcd::codegen
