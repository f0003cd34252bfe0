#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "lcd/device.h"

namespace lcd {

/// Direct runs the loop as written, one task per iteration. Packed specialises it to its pattern. Parallel is for
/// loops whose iterations share nothing but reductions and scans.
enum class Form : std::uint8_t { Auto, Direct, Packed, Staged, Parallel };
/// Wavefront is one launch per level. Sync-free is one launch in which tasks wait for each other.
enum class ExecutionMode : std::uint8_t { Auto, Wavefront, SyncFree };
/// How a sync-free task learns that its inputs are ready: a counter that producers push, flags that it pulls, or
/// each value as its own flag.
enum class DependenceProtocol : std::uint8_t { Auto, Counters, Flags, Value };

/// How a packed graph is cut into tiles, each run by one block: into slabs of the serial order, across those into
/// slabs of an opposite order, and then by level until no tile has more than `capacity` nodes.
struct Tiling {
  int slabs = 1;
  int cross_slabs = 1;
  int capacity = 1024;
  bool operator==(const Tiling&) const = default;
};

/// How far the levels of a staged graph are merged.
struct Staging {
  /// How many times over the serial order may be halved into regions, which are staged one after the other.
  int cuts = 0;
  /// How many more terms a run may add up, to save one wait.
  int terms_per_hop = 300'000;
  /// Each pass merges neighbouring stages in pairs.
  int passes = 32;
  auto operator<=>(const Staging&) const = default;
};

struct Schedule {
  Form form = Form::Direct;
  ExecutionMode mode = ExecutionMode::SyncFree;
  /// `Auto` where nothing waits: in wavefront mode, and in the direct form on one thread.
  DependenceProtocol protocol = DependenceProtocol::Auto;
  int threads_per_block = 1;
  /// Iterations (direct) or terms (packed) that a lane has in flight.
  int unroll = 1;
  /// Direct: a power of two within a warp, or the whole block.
  int lanes_per_task = 1;
  /// One thread runs the tasks. In the direct form they go in serial order, so no graph is needed.
  bool serial = false;
  /// Direct, on a GPU: tasks that wait for values start level by level, rather than in serial order.
  bool by_level = false;
  /// Packed.
  Tiling tiling;
  /// Packed: how many of a node's latest terms its first lane adds after the lanes have been summed.
  int tail = 0;
  /// Staged. Its tiling and tail are those of the substitution that it falls back to.
  Staging staging;
  std::string reason;
  bool operator==(const Schedule&) const = default;
};

/// Tasks are iterations in the direct form, and computed values in the packed form.
struct GraphStatistics {
  std::int64_t tasks = 0;
  std::int64_t edges = 0;
  std::int64_t levels = 0;
  std::int64_t widest_level = 0;
  bool operator==(const GraphStatistics&) const = default;
};

/// What staging made of a plan's graphs, and of its current coefficients.
struct StageStatistics {
  std::int64_t stages = 0;
  /// The longest chain of values that wait for each other, and the products that a run adds up.
  std::int64_t hops = 0;
  std::int64_t terms = 0;
  /// A bound on the backward error, in units of rounding. It is NaN if a coefficient fails a `require`.
  double growth = 0;
  /// Whether that is too much, so that runs substitute instead.
  bool fell_back = false;
};

struct SchedulingProblem {
  DeviceFacts device;
  std::int64_t expected_runs = 1;
  bool can_pack = false;
  /// Inspects the pattern for that form, on first use.
  std::function<GraphStatistics(Form)> statistics;
  /// The built-in scheduler's choice, as a starting point.
  std::function<Schedule()> propose;
};

/// Replaces the built-in choice. A schedule that is unsafe or contradicts the options is an `InputError`.
class Scheduler {
 public:
  virtual ~Scheduler() = default;
  [[nodiscard]] virtual Schedule choose(const SchedulingProblem& problem) const = 0;
};

/// The command line's spellings: "cuda", "packed", "sync_free", "counters".
std::string toString(Target target);
std::string toString(Form form);
std::string toString(ExecutionMode mode);
std::string toString(DependenceProtocol protocol);
/// One line, without the reason.
std::string toString(const Schedule& schedule);

}  // namespace lcd
