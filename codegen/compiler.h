#pragma once

#include <array>
#include <functional>
#include <memory>
#include <variant>

#include "analysis/facts.h"
#include "codegen/abi.h"
#include "codegen/kernel_variants.h"
#include "dag/nest_shape.h"
#include "dag/stages.h"
#include "lcd/options.h"

namespace lcd::frontend {
class Program;
}

namespace lcd::codegen {

/// What the runtime needs to know of one mapped loop, for the direct form.
struct LoopInfo {
  struct TrackedArray {
    int array;
    /// For scratch that tasks may restore, the bytes that it starts with.
    std::optional<std::array<Word, 2>> fill;
  };
  /// Whether some task waits for another.
  bool ordered;
  bool hasLaneLoops;
  bool needsLaneCheck;
  bool hasSteps;
  /// The arrays whose indices name the task to wait for. If there are any, no inspector is needed.
  std::vector<int> owned;
  /// Those of them that need a snapshot.
  std::vector<int> readAhead;
  std::vector<TrackedArray> tracked;
  /// An array that this loop only fills, so that it need not run if the workers have copies of their own; or -1.
  int fills = -1;
  /// Whether its tasks can share a warp although they wait for each other's values.
  bool gathers = false;
  /// Whether a kernel can then find their levels, from the pattern arguments alone.
  bool hasLevelKernel = false;
};

struct PhaseInfo {
  std::vector<LoopInfo> loops;
  /// For each scalar that the launcher passes, whether the graph depends on it.
  std::vector<bool> scalarShapesGraph;
  std::vector<int> readArrays;
  std::vector<int> writtenArrays;
  /// Whether a later launch may then have another graph.
  bool writesStructure = false;
  std::vector<dag::FormulaShape> formulas;
};

struct ProgramInfo {
  frontend::Signature signature;
  std::vector<analysis::Fact> facts;
  std::vector<PhaseInfo> phases;
  /// For each entity, whether it follows from the pattern alone.
  std::vector<bool> isStructure;
  bool launcherReadsPattern = false;
  /// Empty if there is a packed form; else the line that rules it out, and why.
  std::string obstacleToPacking;
  /// The line of an explicit atomic operation, if there is one.
  std::string firstAtomic;
};

/// A traced function, before its analysis.
struct Trace {
  Trace(const std::function<void()>& traceFunction, const Options& options);

  std::shared_ptr<const frontend::Program> program;
  std::vector<analysis::Fact> facts;
  /// Equal for traces that compile alike: it holds the IR, the signature and the options that `Compiler` reads.
  std::string key;
};

/// A traced and analysed function, and the code that can be generated for it. This is the runtime's whole view of
/// MLIR. Each piece of code is generated once; all members are safe to call from several threads.
class Compiler {
 public:
  Compiler(const Trace& trace, const Options& options);
  ~Compiler();

  [[nodiscard]] const ProgramInfo& info() const { return info_; }
  [[nodiscard]] std::string ir() const;
  [[nodiscard]] const std::string& dependences() const { return dependences_; }
  /// Empty if the two arrays may be the same memory; else the line of a read that could see a write.
  [[nodiscard]] const std::string& obstacleToAliasing(int read, int written) const;

  /// Empty if there is a parallel form; else the line that rules it out, and why. The next two need one.
  [[nodiscard]] std::string obstacleToParallelForm() const;
  /// Appends a shape for each loop of a phase, or gives an obstacle. `words` has the sizes and the phase's scalars.
  [[nodiscard]] std::string measureNests(std::size_t phase, std::span<const Word> taskCounts,
                                         std::span<const Word> words, std::vector<dag::NestShape>& shapes) const;
  [[nodiscard]] const std::string& nestKernel(std::size_t phase, std::size_t loop, const NestVariant& variant) const;

  [[nodiscard]] const std::string& launcher() const;
  [[nodiscard]] const std::string& taskInspector(std::size_t phase, std::size_t loop) const;
  [[nodiscard]] const std::string& dataflowInspector(std::size_t phase) const;
  [[nodiscard]] const std::string& directKernel(std::size_t phase, std::size_t loop,
                                                const DirectVariant& variant) const;
  [[nodiscard]] const std::string& levelKernel(std::size_t phase, std::size_t loop, const DirectVariant& variant) const;
  [[nodiscard]] const std::string& packedKernel(std::size_t phase, const PackedVariant& variant) const;
  [[nodiscard]] const std::string& refreshKernel(const RefreshVariant& variant) const;
  /// What staging needs to know of a phase's graph, or else what rules it out.
  [[nodiscard]] std::variant<dag::Linearity, std::string> linearity(std::size_t phase,
                                                                    const dag::Dataflow& dataflow) const;
  [[nodiscard]] const std::string& slopeKernel(std::size_t phase, const SlopeVariant& variant) const;
  [[nodiscard]] const std::string& stageKernel(const StageVariant& variant) const;

 private:
  struct State;
  void analyseLoops(const Options& options);
  void markFills();
  void preparePacking();

  ProgramInfo info_;
  std::string dependences_;
  std::unique_ptr<State> state_;
};

}  // namespace lcd::codegen
