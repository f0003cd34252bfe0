#pragma once

#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

#include "lcd/parallel.h"

namespace lcd::solvers {

/// The name of the loops over one segment's entries, which a direct task may spread over lanes.
inline constexpr std::string_view kEntryLoop = "j";
inline constexpr std::string_view kZeroPivot = "zero pivot at row";

inline Device deviceOf(const Options& options) { return options.device ? *options.device : Device(); }

/// Whether a solver may choose how to run its loops on a GPU.
inline bool leavesGpuFree(const Options& options) {
  return deviceOf(options).facts().target != Target::Cpu && options.form == Form::Auto &&
         options.execution_mode == ExecutionMode::Auto && options.dependence_protocol == DependenceProtocol::Auto &&
         !options.n_warp && !options.scheduler;
}

/// The caller's constraints, with the options that describe a solver's own loop filled in.
inline Options loopOptions(Options options, std::vector<std::string> argumentNames,
                           std::vector<Property> properties = {}) {
  options.argument_names = std::move(argumentNames);
  options.function_props = std::move(properties);
  options.thread_map = kEntryLoop;
  return options;
}

/// `parallel`, without tracing again. `choices` are all that the function captures: flags and enumerators.
template <class Function>
auto parallelOnce(Function function, Options options, auto... choices) {
  const std::string identity =
      (std::string(typeid(Function).name()) + ... + (" " + std::to_string(static_cast<int>(choices))));
  return detail::parallel(std::function(std::move(function)), std::move(options), identity);
}

inline std::vector<Property> canonicalPattern() {
  return {monotonically_increasing("offsets"), segmented_monotonically_increasing("offsets", "indices")};
}

}  // namespace lcd::solvers
