#pragma once

#include <mutex>

#include "codegen/compiler.h"
#include "lcd/plan.h"

namespace lcd::runtime {

using detail::Binding;

/// A traced function with its options. All its plans share it.
class CompiledLoop {
 public:
  CompiledLoop(const std::function<void()>& traceFunction, Options options, std::string_view identity);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] const codegen::Compiler& compiler() const { return *compiler_; }
  [[nodiscard]] const codegen::ProgramInfo& info() const { return compiler_->info(); }
  [[nodiscard]] const frontend::Signature& signature() const { return info().signature; }

  /// Throws if a declared property is false. The checks are loops of their own, and run where the pattern is.
  void checkProperties(Stream stream, std::span<const Binding> arguments) const;

 private:
  using Checks = std::vector<std::shared_ptr<const CompiledLoop>>;
  const Checks& checksOn(bool onDevice) const;

  Options options_;
  std::shared_ptr<const codegen::Compiler> compiler_;
  Device device_;
  mutable std::mutex mutex_;
  mutable std::array<std::optional<Checks>, 2> checks_;
};

}  // namespace lcd::runtime
