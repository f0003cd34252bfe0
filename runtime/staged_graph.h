#pragma once

#include "dag/stages.h"
#include "runtime/executor.h"

namespace lcd::runtime {

/// The stages of one instance on the device: the panels that a run reads, and the launches that fill them.
class StagedGraph {
 public:
  using Load = std::function<std::shared_ptr<const Kernel>(const std::string&)>;

  StagedGraph(const Planning& planning, std::size_t instance, const dag::Stages& stages, const Load& load);

  [[nodiscard]] const codegen::PanelVariant& variant() const { return variant_; }
  [[nodiscard]] std::int64_t panels() const { return panels_; }
  [[nodiscard]] std::size_t sharedBytes() const { return sharedBytes_; }
  /// Of one column.
  [[nodiscard]] std::size_t slotBytes() const { return slotBytes_; }
  [[nodiscard]] bool spreadsReadsOf(int array) const { return spreadsReads_[array]; }
  /// What the kernel of a run takes.
  [[nodiscard]] const WordList& words() const { return words_; }

  /// `words` are those of the refresh kernel.
  void refresh(Words words, Stream stream) const;
  /// Waits for `stream`.
  [[nodiscard]] StageStatistics statistics(Stream stream) const;

 private:
  /// Memory that an update resets.
  struct Fill {
    void enqueue(Backend& backend, Stream stream) const { backend.fill(pointerTo(address), byte, bytes, stream); }
    Word address;
    std::size_t bytes;
    std::uint8_t byte;
  };

  struct Launch {
    std::shared_ptr<const Kernel> kernel;
    std::size_t first;
    std::size_t end;
    /// Threads that share an item.
    int team;
    codegen::StageTask task{};
  };
  void planLaunches(const Planning& planning, std::size_t instance, const dag::Stages& stages, std::size_t terms,
                    const Load& load);

  Backend& backend_;
  codegen::PanelVariant variant_;
  std::int64_t panels_ = 0;
  std::size_t sharedBytes_ = 0;
  std::size_t slotBytes_ = 0;
  std::vector<bool> spreadsReads_;
  WordList words_;
  WordList refreshWords_;
  std::vector<Word> scalars_;
  std::vector<Launch> launches_;
  std::vector<Fill> fills_;
  Word growth_ = 0;
  StageStatistics statistics_;
};

}  // namespace lcd::runtime
