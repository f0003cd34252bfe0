#include "codegen/compiler.h"

#include <fmt/ranges.h>

#include <deque>
#include <map>
#include <mutex>

#include "analysis/if_conversion.h"
#include "analysis/inspected_tasks.h"
#include "analysis/late_values.h"
#include "analysis/linearity.h"
#include "analysis/report.h"
#include "codegen/generators.h"
#include "dag/packed_layout.h"
#include "frontend/headroom.h"

namespace lcd::codegen {
namespace {

std::array<Word, 2> bytesOfConstant(Value constant) {
  mlir::Attribute attribute;
  mlir::matchPattern(constant, mlir::m_Constant(&attribute));
  const auto bitsOf = [](mlir::Attribute part) {
    const auto integer = dyn_cast<mlir::IntegerAttr>(part);
    return (integer ? integer.getValue() : cast<mlir::FloatAttr>(part).getValue().bitcastToAPInt()).getZExtValue();
  };
  const auto parts = dyn_cast<mlir::ArrayAttr>(attribute);
  if (!parts) return {bitsOf(attribute), 0};
  if (bytesOf(constant.getType()) > sizeof(Word)) return {bitsOf(parts[0]), bitsOf(parts[1])};
  return {bitsOf(parts[0]) | bitsOf(parts[1]) << 32, 0};
}

LoopInfo summarise(const analysis::TaskAnalysis& analysis, const analysis::Structure& structure) {
  LoopInfo info{analysis.isOrdered(), !analysis.laneLoops.empty(), analysis.needsLaneCheck(),
                analysis.steppedLoop != nullptr};
  for (const analysis::OwnedArray& owned : analysis.owned) {
    info.owned.push_back(owned.array);
    if (owned.readsAhead) info.readAhead.push_back(owned.array);
  }
  // More might not fit in a block's shared memory.
  constexpr int kMaxSlotWords = 3;
  int slotWords = 0;
  for (analysis::OwnedArray owned : analysis.owned)
    slotWords += dag::slotWordsOf(frontend::scalarType(owned.store.getValue().getType()));
  info.gathers = slotWords <= kMaxSlotWords && analysis::LateValues::of(analysis);
  const auto valuesDecideEdges = [&](Operation* op) {
    const bool isEnd = analysis.awaits(op) || (isa<ir::StoreOp>(op) && analysis.ownedArray(op->getOperand(0)));
    return isEnd && !structure.decides(op);
  };
  info.hasLevelKernel = info.gathers && analysis::InspectedTasks::of(analysis, structure) &&
                        !ir::contains(analysis.tasks, valuesDecideEdges);
  llvm::SetVector<int> tracked;
  for (const analysis::Access& access : analysis.accesses)
    if (access.inspected || access.inspectedInLanes) tracked.insert(access.array);
  for (const int array : tracked) {
    info.tracked.push_back({array});
    for (const analysis::RestorableArray& restorable : analysis.restorable)
      if (restorable.array == array) info.tracked.back().fill = bytesOfConstant(restorable.fill);
  }
  return info;
}

template <class Access>
std::vector<int> sharedArraysOf(ir::PhaseOp phase) {
  llvm::SetVector<int> arrays;
  phase.walk([&](Access access) {
    if (!ir::isLocal(access.getArray())) arrays.insert(ir::arrayId(access.getArray()));
  });
  return {arrays.begin(), arrays.end()};
}

}  // namespace

Trace::Trace(const std::function<void()>& traceFunction, const Options& options)
    : program(std::make_shared<frontend::Program>(traceFunction, options.block_map, options.argument_names)),
      facts(analysis::resolve(options.function_props, program->signature())),
      key(ir::print(program->function(), /*withLines=*/true)) {
  if (!options.thread_map.empty() && !program->hasLoop(options.thread_map))
    ir::refuse(program->function().getLoc(),
               fmt::format("thread_map names \"{}\", but no loop has that name inside a task", options.thread_map));
  const frontend::Signature& signature = program->signature();
  for (const frontend::Entity& entity : signature.entities)
    key += fmt::format("{} {} {:?}\n", static_cast<int>(entity.kind), static_cast<int>(entity.role), entity.name);
  for (const analysis::Fact& fact : facts) key += keyOf(fact);
  key += fmt::format("{} {:?} {} {}", fmt::join(signature.results, ","), options.thread_map, options.deterministic,
                     options.proof_effort);
}

struct Compiler::State {
  State(const Trace& trace, const Options& options)
      : owner(trace.program),
        facts(trace.facts),
        proofEffort(options.proof_effort),
        structure(program.function(), program.signature()),
        prover(program.function(), facts, options.proof_effort) {}

  template <class Key>
  const std::string& once(std::map<Key, std::string>& known, const Key& key, llvm::function_ref<std::string()> make) {
    const std::scoped_lock lock(mutex);
    if (const auto found = known.find(key); found != known.end()) return found->second;
    frontend::requireHeadroom();
    return known.emplace(key, make()).first->second;
  }

  std::shared_ptr<const frontend::Program> owner;
  const frontend::Program& program = *owner;
  std::vector<analysis::Fact> facts;
  unsigned proofEffort;
  analysis::Structure structure;
  analysis::Prover prover;
  std::vector<std::vector<analysis::TaskAnalysis>> loops;

  /// The function with its branches on values turned into selects.
  mlir::OwningOpRef<mlir::func::FuncOp> flattened;
  std::optional<analysis::Structure> flattenedStructure;
  std::vector<ir::PhaseOp> flattenedPhases;
  std::deque<analysis::Formulas> formulas;

  std::mutex mutex;
  std::map<std::pair<int, int>, std::string> aliasObstacles;
  std::optional<analysis::Nests> nests;
  std::map<std::tuple<std::size_t, std::size_t, NestVariant>, std::string> nestKernels;
  std::map<int, std::string> launcher;
  std::map<std::pair<std::size_t, std::size_t>, std::string> taskInspectors;
  std::map<std::size_t, std::string> dataflowInspectors;
  std::map<std::tuple<std::size_t, std::size_t, DirectVariant>, std::string> directKernels;
  std::map<std::tuple<std::size_t, std::size_t, DirectVariant>, std::string> levelKernels;
  std::map<std::pair<std::size_t, PackedVariant>, std::string> packedKernels;
  std::map<RefreshVariant, std::string> refreshKernels;
  std::map<std::pair<std::size_t, SlopeVariant>, std::string> slopeKernels;
  std::map<StageVariant, std::string> stageKernels;
};

Compiler::Compiler(const Trace& trace, const Options& options) : state_(std::make_unique<State>(trace, options)) {
  mlir::func::FuncOp function = state_->program.function();
  info_.signature = state_->program.signature();
  info_.facts = state_->facts;
  info_.isStructure.resize(info_.signature.entities.size());
  for (const mlir::BlockArgument parameter : function.getArguments())
    info_.isStructure[parameter.getArgNumber()] = state_->structure.contains(parameter);
  function.walk([&](Operation* op) {
    if (auto alloc = dyn_cast<ir::AllocOp>(op)) info_.isStructure[alloc.getId()] = state_->structure.contains(alloc);
    if (isa<ir::AtomicOp>(op) && info_.firstAtomic.empty()) info_.firstAtomic = ir::sourceLine(op->getLoc());
    info_.launcherReadsPattern |= isa<ir::LoadOp>(op) && !op->getParentOfType<ir::PhaseOp>();
  });
  analyseLoops(options);
  markFills();
  state_->prover.rest();
  preparePacking();
}

Compiler::~Compiler() = default;

void Compiler::analyseLoops(const Options& options) {
  for (ir::PhaseOp phase : frontend::phasesOf(state_->program.function())) {
    PhaseInfo& info = info_.phases.emplace_back();
    info.readArrays = sharedArraysOf<ir::LoadOp>(phase);
    info.writtenArrays = sharedArraysOf<ir::StoreOp>(phase);
    info.writesStructure = llvm::any_of(info.writtenArrays, [&](int array) { return info_.isStructure[array]; });
    for (const Value scalar : phase.getBody()->getArguments())
      info.scalarShapesGraph.push_back(state_->structure.contains(scalar));
    auto& loops = state_->loops.emplace_back();
    for (const ir::TasksOp tasks : phase.getOps<ir::TasksOp>()) {
      loops.push_back(analysis::analyseTasks(tasks, state_->structure, state_->prover, options));
      info.loops.push_back(summarise(loops.back(), state_->structure));
      dependences_ += analysis::describe(loops.back(), info_.signature);
    }
  }
  for (const analysis::Fact& fact : info_.facts)
    dependences_ += fmt::format("given {}\n", analysis::describe(fact, info_.signature));
  const auto [questions, proofs, unknown] = state_->prover.tally();
  dependences_ += fmt::format("Z3: {} questions, {} proofs, {} unknown\n", questions, proofs, unknown);
}

void Compiler::markFills() {
  llvm::DenseMap<Operation*, int> arrayOfFill;
  for (const auto& loops : state_->loops)
    for (const analysis::TaskAnalysis& loop : loops)
      for (const analysis::RestorableArray& scratch : loop.restorable)
        if (scratch.soleFill && !info_.signature.entities[scratch.array].isLive())
          arrayOfFill[scratch.soleFill] = scratch.array;
  for (auto [loops, phase] : llvm::zip_equal(state_->loops, info_.phases))
    for (auto [loop, info] : llvm::zip_equal(loops, phase.loops))
      info.fills = arrayOfFill.lookup_or(loop.tasks.getOperation(), -1);
}

void Compiler::preparePacking() {
  State& s = *state_;
  if (const auto obstacle = analysis::obstacleToPacking(s.program.function(), s.structure)) {
    info_.obstacleToPacking = obstacle->line + ": " + obstacle->why;
    return;
  }
  s.flattened = s.program.function().clone();
  analysis::convertValueBranches(*s.flattened, analysis::Structure(*s.flattened, info_.signature));
  s.flattenedStructure.emplace(*s.flattened, info_.signature);
  s.flattenedPhases = frontend::phasesOf(*s.flattened);
  for (auto [phase, info] : llvm::zip_equal(s.flattenedPhases, info_.phases)) {
    s.formulas.push_back(analysis::extractFormulas(phase, *s.flattenedStructure, s.program));
    info.formulas = s.formulas.back().shapes;
    // A guarded store now reads the element too.
    info.readArrays = sharedArraysOf<ir::LoadOp>(phase);
    // An integer array that a branch creates may have become structure, and with it the scalars that it holds.
    for (const mlir::BlockArgument scalar : phase.getBody()->getArguments())
      if (s.flattenedStructure->contains(scalar)) info.scalarShapesGraph[scalar.getArgNumber()] = true;
  }
}

std::string Compiler::ir() const {
  const std::scoped_lock lock(state_->mutex);
  return ir::print(state_->program.function(), /*withLines=*/true);
}

const std::string& Compiler::obstacleToAliasing(int read, int written) const {
  return state_->once(state_->aliasObstacles, {read, written}, [&] {
    Operation* load = analysis::obstacleToAliasing(state_->program.function(), read, written, state_->prover);
    state_->prover.rest();
    return load ? ir::sourceLine(load->getLoc()) : "";
  });
}

std::string Compiler::obstacleToParallelForm() const {
  State& s = *state_;
  const std::scoped_lock lock(s.mutex);
  if (!s.nests) s.nests.emplace(s.program, s.loops, s.facts, s.proofEffort);
  const auto& obstacle = s.nests->obstacle();
  return obstacle ? obstacle->line + ": " + obstacle->why : "";
}

std::string Compiler::measureNests(std::size_t phase, std::span<const Word> taskCounts, std::span<const Word> words,
                                   std::vector<dag::NestShape>& shapes) const {
  const auto known = [&](Value value) -> std::optional<std::int64_t> {
    const auto entityOf = [&](Value array) { return info_.signature.entities[ir::arrayId(array)]; };
    if (isa<ir::ArrayType>(value.getType())) return words[wordOf(entityOf(value), Field::Size)];
    if (auto size = value.getDefiningOp<ir::SizeOp>())
      return words[wordOf(entityOf(size.getArray()), size.getShapeWord())];
    const auto scalar = dyn_cast<mlir::BlockArgument>(value);
    if (!scalar || !isa<ir::PhaseOp>(scalar.getOwner()->getParentOp()) || !value.getType().isInteger(64) ||
        !info_.phases[phase].scalarShapesGraph[scalar.getArgNumber()])
      return std::nullopt;
    return words[wordOfScalar(info_.signature, scalar.getArgNumber())];
  };
  const std::scoped_lock lock(state_->mutex);
  for (auto [loop, count] : llvm::enumerate(taskCounts)) {
    const analysis::Nest& nest = state_->nests->at(phase, loop);
    auto shape = analysis::measure(nest, static_cast<std::int64_t>(count), known);
    if (!shape)
      return ir::sourceLine(nest.tasks->getLoc()) +
             ": this loop accumulates into an element that is out of range, or has 2^38 iterations or more";
    shapes.push_back(std::move(*shape));
  }
  return {};
}

const std::string& Compiler::nestKernel(std::size_t phase, std::size_t loop, const NestVariant& variant) const {
  return state_->once(state_->nestKernels, {phase, loop, variant},
                      [&] { return generateNestKernel(state_->program, state_->nests->at(phase, loop), variant); });
}

const std::string& Compiler::launcher() const {
  return state_->once(state_->launcher, 0, [&] { return generateLauncher(state_->program); });
}

const std::string& Compiler::taskInspector(std::size_t phase, std::size_t loop) const {
  return state_->once(state_->taskInspectors, {phase, loop}, [&] {
    return generateTaskInspector(state_->program, state_->structure, state_->loops[phase][loop]);
  });
}

const std::string& Compiler::dataflowInspector(std::size_t phase) const {
  return state_->once(state_->dataflowInspectors, phase, [&] {
    return generateDataflowInspector(state_->program, *state_->flattenedStructure, state_->flattenedPhases[phase],
                                     state_->formulas[phase]);
  });
}

const std::string& Compiler::directKernel(std::size_t phase, std::size_t loop, const DirectVariant& variant) const {
  return state_->once(state_->directKernels, {phase, loop, variant}, [&] {
    const analysis::TaskAnalysis& tasks = state_->loops[phase][loop];
    return variant.lanesPerTask == kGathering
               ? generateGatherKernel(state_->program, state_->structure, tasks, variant)
               : generateDirectKernel(state_->program, state_->structure, tasks, variant);
  });
}

const std::string& Compiler::levelKernel(std::size_t phase, std::size_t loop, const DirectVariant& variant) const {
  return state_->once(state_->levelKernels, {phase, loop, variant}, [&] {
    return generateLevelKernel(state_->program, state_->structure, state_->loops[phase][loop], variant);
  });
}

const std::string& Compiler::packedKernel(std::size_t phase, const PackedVariant& variant) const {
  return state_->once(state_->packedKernels, {phase, variant}, [&] {
    const auto generate = variant.streamIndexBytes ? generateStreamKernel : generatePackedKernel;
    return generate(state_->program, state_->flattenedPhases[phase], state_->formulas[phase], variant);
  });
}

const std::string& Compiler::refreshKernel(const RefreshVariant& variant) const {
  return state_->once(state_->refreshKernels, variant, [&] { return generateRefreshKernel(state_->program, variant); });
}

std::variant<dag::Linearity, std::string> Compiler::linearity(std::size_t phase, const dag::Dataflow& dataflow) const {
  const std::scoped_lock lock(state_->mutex);
  return analysis::linearityOf(state_->formulas[phase], dataflow, info_.phases[phase].scalarShapesGraph);
}

const std::string& Compiler::slopeKernel(std::size_t phase, const SlopeVariant& variant) const {
  return state_->once(state_->slopeKernels, {phase, variant}, [&] {
    return generateSlopeKernel(state_->program, state_->flattenedPhases[phase], state_->formulas[phase],
                               info_.phases[phase].scalarShapesGraph, variant);
  });
}

const std::string& Compiler::stageKernel(const StageVariant& variant) const {
  return state_->once(state_->stageKernels, variant, [&] { return generateStageKernel(state_->program, variant); });
}

}  // namespace lcd::codegen
