#pragma once

// All that a kernel's code depends on, besides the loop. No size or index of the pattern is among it.

#include <optional>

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
  /// Whether tasks come from an inspector's list, instead of in serial order. What it has checked is left out.
  bool reordered;
  bool serial;
  int threads;
  /// `kGathering` for the kernel in which tasks share warps, which takes their lanes as a word.
  int lanesPerTask;
  int unroll;
  /// Whether an inspector has found that all of the structure fits in 32 bits.
  bool narrow = false;
  /// Whether each gathering task runs for several columns of the live arrays, side by side.
  bool columns = false;
  auto operator<=>(const DirectVariant&) const = default;
};

/// A direct block's shared memory: its ticket, then a value for each warp.
constexpr int kDirectSharedBytes = 16 + 32 * 16;

struct NestVariant {
  KernelTarget target;
  int threads;
  int residentBlocks;
  int lanesPerTask;
  int unroll;
  int innerUnroll;
  bool defersTasks;
  /// These are as in `dag::NestShape`.
  bool narrow;
  bool runsPrevious;
  bool runsNext;
  std::vector<int> order;
  std::vector<bool> inRange;
  auto operator<=>(const NestVariant&) const = default;
};

/// The shared memory of a block of the parallel form: its ticket, a flag for each thread and warp, and then a tuple
/// for each warp and one more.
constexpr int kNestFlagsOffset = 16;
constexpr int kNestListsOffset = kNestFlagsOffset + 1024 + 32;
constexpr int kFieldBytes = 16;
constexpr std::size_t nestSharedBytes(std::size_t warps, std::size_t fields) {
  return kNestListsOffset + (warps + 1) * fields * kFieldBytes;
}

struct PanelVariant {
  ScalarType type{};
  int threads = 0;
  int pairs = 0;
  /// The arrays that `dag::PanelAddress`es name.
  std::vector<int> inputs;
  std::vector<int> outputs;
  auto operator<=>(const PanelVariant&) const = default;
};

struct PackedVariant {
  KernelTarget target;
  bool syncFree;
  int maxThreads;
  int unroll;
  /// The longest, of the kinds that share their terms among lanes.
  int tail;
  int slotWords;
  int coefficientBytes;
  std::vector<dag::NodeKind> kinds;
  /// With these, the tiles run only while the stages' growth is too large.
  std::optional<PanelVariant> panels;
  /// The columns that a block takes in turn: at most 1 without panels, 16 with them, and 0 if arrays have no strides.
  int columns = 0;
  /// If set, a launch waits for nothing, and stores each node's seed of this type.
  std::optional<ScalarType> seeds;
  /// If not 0, it reads `dag::Streams` instead of chunks, with indices of that size.
  int streamIndexBytes = 0;

  auto operator<=>(const PackedVariant&) const = default;
};

struct SlopeVariant {
  KernelTarget target;
  int threads;
  ScalarType type;
  bool computesSeeds;
  std::vector<dag::NodeKind> kinds;
  auto operator<=>(const SlopeVariant&) const = default;
};

struct StageVariant {
  KernelTarget target;
  int threads;
  ScalarType type;
  auto operator<=>(const StageVariant&) const = default;
};

struct RefreshVariant {
  KernelTarget target;
  int threads;
  int coefficientBytes;
  auto operator<=>(const RefreshVariant&) const = default;
};

}  // namespace lcd::codegen
