#pragma once

#include "dag/chunks.h"
#include "runtime/staged_graph.h"

namespace lcd::runtime {

/// One packed graph on the device, with its stages if it has any.
class DeviceGraph {
 public:
  struct Source {
    const dag::LeveledDataflow& graph;
    std::size_t instance;
    Schedule schedule;
    /// Where the constants are on the device.
    Word constants;
    /// Whether a CPU may take it as streams, which cannot store to the constants.
    bool mayStream;
  };

  /// `owner` gets a note of the kernels, and of the edges that were validated.
  DeviceGraph(const Planning& planning, const Source& source, Executor& owner);

  /// The `Extra` words of the arrays say where to read them.
  void launch(Words& words, Stream stream) const;
  void launchColumns(std::size_t columns, Words& words, Stream stream) const { start(many_, columns, words, stream); }
  /// As for `Executor`.
  std::size_t reserveColumns(std::size_t columns, std::size_t budget, Stream stream);
  void refresh(Words words, Stream stream) const;

  [[nodiscard]] const std::optional<StagedGraph>& staged() const { return staged_; }

 private:
  /// A kernel, with tickets and slots for some columns.
  struct Signals {
    std::shared_ptr<const Kernel> kernel;
    std::size_t columns = 0;
    int columnsOfBlock = 1;
    Word tickets = 0;
    Word slots = 0;
  };

  /// These give the element that belongs at each place of the coefficient stream.
  dag::Buffer<dag::Ref> layOutStreams(const Planning& planning, const Source& source);
  dag::Buffer<dag::Ref> layOutChunks(const Planning& planning, const Source& source);
  void addStages(const Planning& planning, std::size_t instance, const dag::Stages& stages, const dag::Chunks& chunks);
  void prepareSeeds(const dag::Chunks& chunks, ScalarType type);
  void prepareRefresh(const Source& source, const dag::Buffer<dag::Ref>& refs);
  Signals signalsFor(const codegen::PackedVariant& variant, std::size_t columns, Stream stream);
  std::shared_ptr<const Kernel> load(const std::string& module);
  [[nodiscard]] std::size_t allSlotBytes() const { return slotBytes_ + (staged_ ? staged_->slotBytes() : 0); }

  void start(const Signals& signals, std::size_t columns, Words& words, Stream stream) const;
  /// Of the independent chunks from `First` to `End`.
  void enqueueChunks(const Kernel& kernel, std::int64_t groups, Words& words, Stream stream) const;

  const CompiledLoop& loop_;
  const DeviceFacts& device_;
  Workspace& workspace_;
  Executor& owner_;
  std::size_t phase_;
  std::size_t nodes_;
  int threads_;
  codegen::PackedVariant variant_;
  WordList words_;
  std::int64_t blocks_ = 0;
  std::size_t sharedBytes_ = 0;
  std::size_t slotBytes_ = 0;
  std::vector<std::uint32_t> levelOffsets_;
  Signals one_;
  Signals many_;
  std::shared_ptr<const Kernel> refreshKernel_;
  WordList refreshWords_;
  std::optional<StagedGraph> staged_;
  std::shared_ptr<const Kernel> seedKernel_;
  WordList seedWords_;
};

}  // namespace lcd::runtime
