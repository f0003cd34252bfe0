#include "runtime/compiled_loop.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "runtime/code_cache.h"
#include "scheduler/scheduler.h"

namespace lcd::runtime {
namespace {

struct CachedCompiler : codegen::Compiler {
  CachedCompiler(const std::string& /*key*/, const codegen::Trace& trace, const Options& options)
      : Compiler(trace, options) {}
};

/// Tracing a function again, as each new solver object does, costs no second analysis.
std::shared_ptr<const codegen::Compiler> compilerFor(const std::function<void()>& traceFunction,
                                                     const Options& options) {
  // Never destroyed: MLIR's own statics may be gone by then.
  static auto* const cache = new CodeCache<CachedCompiler, 32>;
  const codegen::Trace trace(traceFunction, options);
  return cache->get(trace.key, trace, options);
}

struct KnownFunction {
  KnownFunction(const std::string& /*key*/, const std::function<void()>& traceFunction, const Options& options)
      : compiler(compilerFor(traceFunction, options)) {}
  std::shared_ptr<const codegen::Compiler> compiler;
};

std::string keyOf(const std::optional<ArgumentRef>& argument) {
  return argument
             ? std::visit([&](const auto& name) { return fmt::format("{}/{}", argument->index(), name); }, *argument)
             : "";
}

/// With every option that `Trace` and `Compiler` read.
std::string keyOf(std::string_view identity, const Options& options) {
  std::string key = fmt::format("{}\n{}\n{}\n{} {}\n{}", identity, options.block_map, options.thread_map,
                                options.deterministic, options.proof_effort, fmt::join(options.argument_names, "\n"));
  for (const auto& [kind, array, offsets, indices, size, side] : options.function_props)
    key += fmt::format("\n{} {} {} {} {} {}", static_cast<int>(kind), keyOf(array), keyOf(offsets), keyOf(indices),
                       keyOf(size), static_cast<int>(side));
  return key;
}

/// Tracing takes milliseconds, which is more than a whole small solve.
std::shared_ptr<const codegen::Compiler> compilerFor(const std::function<void()>& traceFunction, const Options& options,
                                                     std::string_view identity) {
  scheduler::checkOptions(options);
  if (identity.empty()) return compilerFor(traceFunction, options);
  static auto* const cache = new CodeCache<KnownFunction, 32>;
  return cache->get(keyOf(identity, options), traceFunction, options)->compiler;
}

}  // namespace

CompiledLoop::CompiledLoop(const std::function<void()>& traceFunction, Options options, std::string_view identity)
    : options_(std::move(options)),
      compiler_(compilerFor(traceFunction, options_, identity)),
      device_(options_.device ? *options_.device : Device()) {}

}  // namespace lcd::runtime
