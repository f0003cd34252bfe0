#include <bit>

#include "runtime/executor.h"
#include "scheduler/nest_mapping.h"

namespace lcd::runtime {
namespace {

/// For each instance, the shape of each loop.
using NestShapes = std::vector<std::vector<dag::NestShape>>;

using codegen::NestWord;
using Kind = dag::NestShape::Kind;

/// A multiplier, and above it a shift, that divide any number below 2^31.
Word reciprocalOf(Word divisor) {
  const Word shift = 31 + std::bit_width(divisor - 1);
  return ((Word{1} << shift) / divisor + 1) | shift << 32;
}

class ParallelExecutor final : public Executor {
 public:
  ParallelExecutor(const CompiledLoop& loop, const Launcher& launcher, const NestShapes& shapes, Workspace& workspace,
                   Schedule& schedule) {
    schedule = {.form = Form::Parallel, .mode = ExecutionMode::Wavefront, .reason = "no task waits for another"};
    std::int64_t mostTasks = 0;
    for (std::size_t number = 0; number < shapes.size(); ++number) {
      auto& launches = instances_.emplace_back();
      const std::vector<dag::NestShape>& ofLoop = shapes[number];
      for (std::size_t k = 0; k < ofLoop.size(); ++k) {
        const dag::NestShape& shape = ofLoop[k];
        const bool isTaken =
            (k > 0 && ofLoop[k - 1].takesNext) || (k + 1 < ofLoop.size() && ofLoop[k + 1].takesPrevious);
        if (shape.tasks == 0 || isTaken) continue;
        const scheduler::NestMapping mapping = scheduler::mapNest(shape, loop.device().facts(), loop.options());
        const codegen::NestVariant variant{loop.device().facts(), mapping.threads, mapping.residentBlocks,
                                           mapping.lanesPerTask,  mapping.unroll,  mapping.innerUnroll,
                                           mapping.defersTasks,   shape.narrow,    shape.takesPrevious,
                                           shape.takesNext,       shape.order,     shape.inRange};
        const std::string& module = loop.compiler().nestKernel(launcher.instances()[number].phase, k, variant);
        launches.push_back(prepare(shape, mapping, workspace));
        launches.back().kernel = workspace.backend().load(note(kernels, module));
        if (shape.tasks <= mostTasks) continue;
        mostTasks = shape.tasks;
        schedule.threads_per_block = mapping.threads;
        schedule.lanes_per_task = mapping.lanesPerTask;
        schedule.unroll = shape.sharedDepth > 0 ? mapping.innerUnroll : mapping.unroll;
        if (shape.kind != Kind::Map)
          schedule.reason = shape.kind == Kind::Scan ? "the tasks share only scans" : "the tasks share only reductions";
      }
    }
  }

  void launch(std::size_t instance, Words& words, Stream stream) override {
    for (const Launch& launch : instances_[instance]) {
      launch.words.writeTo(words);
      // Room in the serial order for the statements around the loop.
      ++words[KernelWord::SerialBase];
      launch.kernel->launch(launch.grid, words.all(), stream);
      words[KernelWord::SerialBase] += words[KernelWord::End] + 1;
    }
  }

 private:
  struct Launch {
    Grid grid;
    std::shared_ptr<const Kernel> kernel;
    WordList words;
  };

  static Launch prepare(const dag::NestShape& shape, const scheduler::NestMapping& mapping, Workspace& workspace) {
    const int warps = mapping.threads / workspace.backend().facts().lanes;
    Launch launch{{mapping.blocks, mapping.threads, codegen::nestSharedBytes(warps, shape.mostFields)}};
    launch.words.set(KernelWord::End, shape.tasks);
    launch.words.set(KernelWord::Blocks, mapping.blocks);
    launch.words.set(NestWord::TileSize, mapping.tileSize);
    for (std::size_t k = 1; shape.narrow && k < shape.order.size(); ++k)
      launch.words.set(static_cast<int>(NestWord::Reciprocals) + k - 1, reciprocalOf(shape.extents[shape.order[k]]));
    if (shape.kind == Kind::Map) return launch;
    // A scan has two halves, each with a tree of fewer than two nodes for every tile.
    const std::size_t tuples = mapping.blocks * (shape.kind == Kind::Scan ? 4 : 1);
    launch.words.set(NestWord::Partials, workspace.filled(tuples * shape.fields * codegen::kFieldBytes, 0xff));
    launch.words.set(KernelWord::Tickets, workspace.filled(sizeof(Word), 0));
    return launch;
  }

  std::vector<std::vector<Launch>> instances_;
};

}  // namespace

std::unique_ptr<Executor> makeParallelExecutor(const CompiledLoop& loop, const Launcher& launcher, Workspace& workspace,
                                               Schedule& schedule) {
  const bool isAllowed = scheduler::allowsParallelForm(loop.options());
  const std::string& atomic = loop.info().firstAtomic;
  if (!isAllowed && !atomic.empty())
    throw InputError(atomic + ": an atomic operation needs the parallel form, which the options rule out");
  if (!isAllowed) return nullptr;
  std::string obstacle = loop.compiler().obstacleToParallelForm();
  NestShapes shapes;
  Words words = launcher.words();
  for (std::size_t number = 0; obstacle.empty() && number < launcher.instances().size(); ++number) {
    const Instance& instance = launcher.instances()[number];
    words.setPhaseScalars(instance.scalars);
    obstacle = loop.compiler().measureNests(instance.phase, instance.taskCounts, words.all(), shapes.emplace_back());
  }
  if (obstacle.empty()) return std::make_unique<ParallelExecutor>(loop, launcher, shapes, workspace, schedule);
  if (loop.options().form != Form::Parallel && atomic.empty()) return nullptr;
  throw InputError(obstacle + ", so the function has no parallel form" +
                   (atomic.empty() ? "" : ", which the atomic operation at " + atomic + " needs"));
}

}  // namespace lcd::runtime
