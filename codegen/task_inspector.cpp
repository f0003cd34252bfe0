#include <bit>

#include "codegen/body_emitter.h"
#include "codegen/generators.h"
#include "codegen/narrow_integers.h"
#include "dag/task_edges.h"

namespace lcd::codegen {
namespace {

using dag::TaskEdges;

class TaskInspectorEmitter final : public BodyEmitter {
 public:
  TaskInspectorEmitter(Emitter& emitter, const frontend::Program& program, const analysis::Structure& structure,
                       const analysis::TaskAnalysis& analysis)
      : BodyEmitter(emitter, program), structure_(structure), analysis_(analysis) {}

  void run() {
    ir::TasksOp tasks = analysis_.tasks;
    countedLoop(e.word(HostWord::First), e.word(HostWord::End), e.i64(1), [&](Val task) {
      bind(tasks.getTask(), task);
      task_ = task.as(32);
      emitBlock(*tasks.getBody());
      stopIf(e.callHost(HostCall::EndTask));
    });
    e.when(watch_.sawWideValue(), [&] { e.callHost(HostCall::SawWideValue); });
  }

 private:
  Type carriedType(Value merged) override { return structure_.contains(merged) ? merged.getType() : Type(); }
  Val carry(Value source, Value merged) override { return watch_.seeCarried(valueOf(source), merged); }

  /// Under a branch on values, an index out of range is no error until the kernel gets there.
  void reportOutOfRange(int site, Val index) override {
    if (!speculating_) BodyEmitter::reportOutOfRange(site, index);
  }

  void emitOp(Operation* op) override {
    if (isa<ir::LoadOp, ir::StoreOp>(op)) {
      if (structure_.contains(op->getOperand(0)) && structure_.contains(op->getOperand(1)))
        return emitStructureAccess(op);
      return follow(op, std::nullopt);
    }
    if (auto require = dyn_cast<ir::RequireOp>(op)) return emitRequire(require);
    if (op->getNumRegions() && !structure_.contains(ir::controlOf(op))) return speculate(op);
    if (op == analysis_.steppedLoop) return emitInSteps(cast<scf::ForOp>(op));
    if (analysis_.laneLoopAt(op) && analysis_.needsLaneCheck()) return emitLaneLoop(cast<scf::ForOp>(op));
    if (op->getNumRegions() || structure_.contains(op->getResult(0))) BodyEmitter::emitOp(op);
    watch_.see(op, [&](Value value) { return valueOf(value); });
  }

  /// Runs each region once, since values may lead into any of them.
  void speculate(Operation* op) {
    const bool outer = std::exchange(speculating_, true);
    const Val faultedBefore = faulted_.get();
    for (mlir::Region& region : op->getRegions()) {
      for (Block& block : region) emitBlock(block);
      faulted_.set(faultedBefore);
    }
    speculating_ = outer;
  }

  /// Noted only to explain an index that goes out of range after it.
  void emitRequire(ir::RequireOp require) {
    if (speculating_ || !structure_.contains(require.getCondition()) || !structure_.contains(require.getIndex()))
      return;
    e.when(~valueOf(require.getCondition()),
           [&] { e.callHost(HostCall::RequireFailed, e.i64(program_.siteOf(require)), valueOf(require.getIndex())); });
  }

  void emitLaneLoop(scf::ForOp loop) {
    e.callHost(HostCall::BeginLaneLoop);
    emitCarrying(loop, [&](llvm::ArrayRef<Variable>, Iteration iteration) {
      countedLoop(e.i64(0), valueOf(loop.getUpperBound()), e.i64(1), [&](Val number) {
        e.callHost(HostCall::BeginLaneIteration);
        iteration(number);
      });
    });
  }

  void emitStructureAccess(Operation* op) {
    const Checked at = checkIndex(op);
    if (auto load = dyn_cast<ir::LoadOp>(op))
      bind(load, e.load(load.getType(), baseOf(load.getArray()), at.index));
    else
      storeChecked(valueOf(op->getOperand(2)), op->getOperand(0), at);
    follow(op, at);
  }

  void follow(Operation* op, std::optional<Checked> at) {
    const Value array = op->getOperand(0);
    if (!at && structure_.contains(op->getOperand(1))) at = checkIndex(op);
    const analysis::Access* access = analysis_.accessAt(op);
    if (!access || access->op != op) return;
    const AccessCode code{0, static_cast<std::uint16_t>(program_.siteOf(op)), static_cast<std::uint8_t>(access->kind()),
                          access->precedesWrites};
    const Val isFollowed = (field(array, Field::Extra) & AccessCode::kMuted) == 0;
    const Val tracked = field(array, Field::Extra) & ~AccessCode::kMuted;
    const Val coded = tracked | std::bit_cast<std::int64_t>(code);
    const bool isOpaque = analysis_.opaque.contains(access->array);
    const auto report = [&](Val index) {
      e.when(isFollowed, [&] {
        e.when(~takeShortcut(tracked, index, access->kind()), [&] { e.callHost(HostCall::Access, coded, index); });
      });
    };
    if (access->inspected && isOpaque) report(e.i64(0));
    if (!at) return;
    e.when(at->inRange, [&] {
      if (access->inspected && !isOpaque) report(at->index);
      if (access->inspectedInLanes) e.callHost(HostCall::LaneAccess, coded, at->index);
      if (auto store = dyn_cast<ir::StoreOp>(op)) noteChange(store, tracked, at->index);
    });
  }

  Val table(Val number) { return e.load(e.integer(64), e.pointer(HostWord::Buffer), number, Memory::ReadOnly); }
  Val at(Val address, Val position) { return e.at(e.toPointer(address), position, sizeof(dag::Ref)); }

  void beginStep(Val step) override { e.store(step, at(table(e.i64(TaskEdges::kNext)), e.i32(1))); }

  /// False if the tracker must see the access.
  Val takeShortcut(Val tracked, Val index, dag::AccessKind kind) {
    const Val writers = table(tracked + e.i64(TaskEdges::kFirstWriters));
    const Variable taken = e.variable(e.boolean(false));
    e.when(writers != 0, [&] {
      const Val writer = e.load(e.integer(32), at(writers, index), Memory::Relaxed);
      taken.set(kind == dag::AccessKind::Read ? writer != -1 : writer == task_);
      if (kind != dag::AccessKind::Read) return;
      e.when(taken.get() & (writer != task_), [&] {
        const Val consumer = at(table(e.i64(TaskEdges::kLastConsumers)), writer);
        e.when(e.load(e.integer(32), consumer) != task_, [&] {
          e.store(task_, consumer);
          const Val next = table(e.i64(TaskEdges::kNext));
          const Val found = e.load(e.integer(32), at(next, e.i32(0)));
          const Val edges = table(e.i64(TaskEdges::kFoundEdges));
          e.store(writer, at(edges, found * 2));
          e.store(e.load(e.integer(32), at(next, e.i32(1))), at(edges, found * 2 + 1));
          e.store(found + 1, at(next, e.i32(0)));
        });
      });
    });
    return taken.get();
  }

  void noteChange(ir::StoreOp store, Val tracked, Val index) {
    const auto restorable = llvm::find_if(analysis_.restorable, [&](const analysis::RestorableArray& candidate) {
      return candidate.array == ir::arrayId(store.getArray());
    });
    if (restorable == analysis_.restorable.end()) return;
    Val restores = e.boolean(structure_.contains(store.getValue()));
    if (structure_.contains(store.getValue()))
      for (auto [stored, fill] : llvm::zip(e.toWords(valueOf(store.getValue())), e.toWords(valueOf(restorable->fill))))
        restores = restores & (stored == fill);
    e.when(
        ~restores, [&] { e.callHost(HostCall::MarkChanged, tracked, index); },
        [&] {
          if (!speculating_) e.callHost(HostCall::MarkRestored, tracked, index);
        });
  }

  const analysis::Structure& structure_;
  const analysis::TaskAnalysis& analysis_;
  WidthWatch watch_{e, structure_};
  bool speculating_ = false;
  Val task_;
};

}  // namespace

std::string generateTaskInspector(const frontend::Program& program, const analysis::Structure& structure,
                                  const analysis::TaskAnalysis& analysis) {
  Emitter e(program.context(), cpuTarget(), wordCount(program, analysis.tasks->getParentOfType<ir::PhaseOp>()));
  TaskInspectorEmitter(e, program, structure, analysis).run();
  return e.finish();
}

}  // namespace lcd::codegen
