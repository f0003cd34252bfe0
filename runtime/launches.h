#pragma once

#include <functional>

#include "runtime/compiled_loop.h"
#include "runtime/host_code.h"
#include "runtime/workspace.h"

namespace lcd::runtime {

/// The pattern arguments on the host, fetched when first needed.
class HostPattern {
 public:
  HostPattern(const CompiledLoop& loop, std::span<const Binding> arguments, Stream stream)
      : loop_(loop), arguments_(arguments), stream_(stream) {}

  /// Points `words` at the arrays. With `keep` they are copies, which `release` hands over.
  void bind(Words& words, bool keep);
  /// Points `words` at arrays that the device can read, and uploads those that it cannot.
  void bindOnDevice(Words& words, Workspace& uploads) const;
  [[nodiscard]] Stream stream() const { return stream_; }
  [[nodiscard]] std::vector<dag::Buffer<Word>> release() && { return std::move(copies_); }

 private:
  const CompiledLoop& loop_;
  std::span<const Binding> arguments_;
  Stream stream_;
  std::vector<dag::Buffer<Word>> copies_{arguments_.size()};
};

/// A phase with the scalars that shape its graph. Launches that agree in those share one.
struct Instance {
  std::size_t phase;
  std::vector<Word> scalars;
  std::vector<Word> taskCounts;
  std::size_t launches = 0;
};

/// The generated host code. A dry run, when it is made, finds the instances and the sizes of created arrays.
class Launcher {
 public:
  Launcher(const CompiledLoop& loop, std::span<const Binding> arguments, HostPattern& pattern, bool keepPattern);

  [[nodiscard]] const std::vector<Instance>& instances() const { return instances_; }
  /// Of every array, by entity.
  [[nodiscard]] const std::vector<std::size_t>& sizes() const { return sizes_; }
  /// With the sizes and the scalars filled in.
  [[nodiscard]] const Words& words() const { return words_; }

  void setScalar(std::size_t entity, const Binding& binding) { words_.setScalar(entity, binding.scalar); }
  /// Calls `launch` with each launch's instance and scalars.
  void run(const std::function<void(std::size_t, std::span<const Word>)>& launch);

 private:
  void findInstances();
  [[nodiscard]] std::span<const Word> scalarsOf(std::size_t phase) const;

  const CompiledLoop& loop_;
  std::shared_ptr<const codegen::HostFunction> code_;
  Words words_;
  std::vector<Word> buffer_;
  std::vector<std::size_t> sizes_;
  std::vector<Instance> instances_;
  std::vector<std::uint32_t> instanceOfLaunch_;
};

}  // namespace lcd::runtime
