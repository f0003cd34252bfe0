#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lcd/device.h"
#include "lcd/properties.h"
#include "lcd/schedule.h"

namespace lcd {

/// Each option that is set constrains the scheduler; it picks the rest. See docs/options.md.
struct Options {
  /// The name of the loops whose iterations are tasks. Loops around them stay on the host. By default, and for
  /// nests without such a loop, it is the outermost one.
  std::string block_map;
  /// The name of the inner loops that a direct task spreads over its lanes.
  std::string thread_map;
  std::vector<Property> function_props;
  ExecutionMode execution_mode = ExecutionMode::Auto;
  std::optional<int> threads_per_block;
  /// 1, 2, 4 or 8. Above 1 needs `thread_map`.
  std::optional<int> thread_unroll;
  /// Warps that share a task. Above 1 needs `thread_map`.
  std::optional<int> n_warp;
  DependenceProtocol dependence_protocol = DependenceProtocol::Auto;
  std::shared_ptr<const Scheduler> scheduler;
  /// The count at which a task is ready. Its counter starts that much above its number of producers.
  int sync_free_ready_count = 0;
  /// Checks that every edge joins two tasks and that the schedule puts the producer first.
  bool validate_dag_endpoints = false;
  Form form = Form::Auto;
  /// False permits atomic floating-point updates, whose order and last bits vary from run to run.
  bool deterministic = true;
  /// Weighs planning against running. By default a direct call expects one run, and a plan many.
  std::optional<std::int64_t> expected_runs;
  /// The right-hand sides that a triangular solver will take at once. Any number works, whatever this says.
  int expected_columns = 1;
  /// The device memory that a plan may hold, in bytes. By default it is four times that of the pattern and the
  /// coefficients, or 256 MB if that is more.
  std::optional<std::size_t> memory_budget;
  /// Times a few schedules on the device, and takes the fastest instead of the cost model's choice.
  bool tune = false;
  /// By default the first GPU that is present, else the CPU.
  std::optional<Device> device;
  /// Names of the parameters, for messages and for `function_props`.
  std::vector<std::string> argument_names;
  /// Z3's resource limit for one question. Past it the answer is "unknown", and the inspector does the work.
  unsigned proof_effort = 500'000;
};

}  // namespace lcd
