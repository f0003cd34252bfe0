// The packed form: warps work through chunks, loading all that they can before they wait.

#include <bit>

#include "codegen/body_emitter.h"
#include "codegen/evaluation.h"
#include "codegen/generators.h"
#include "codegen/packed_operands.h"
#include "codegen/panel_emitter.h"

namespace lcd::codegen {
namespace {

using dag::PackedChunk;

/// Whether padding with zeros leaves a sum as it is, so that its terms need no mask.
bool ignoresZeroTerms(const analysis::Formula& formula, std::size_t operands) {
  Block& body = formula.body.get().front();
  const auto isOwn = [&](Value value) {
    return !isa<mlir::BlockArgument>(value) || cast<mlir::BlockArgument>(value).getArgNumber() < operands;
  };
  return formula.combiner == analysis::Combiner::Sum && llvm::all_of(body.without_terminator(), [&](Operation& op) {
           return isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp>(op) &&
                  llvm::all_of(op.getOperands(), isOwn);
         });
}

/// A chunk's descriptor, in registers.
struct Descriptor {
  Val firstIndex;
  Val firstCoefficient;
  Val firstSlot;
  Val shape;
  Val number;
};

class ChunkEmitter {
 public:
  ChunkEmitter(const PackedMemory& memory, const analysis::Formulas& formulas, const dag::NodeKind& kind,
               const Descriptor& chunk, Val lane)
      : e(memory.e),
        memory_(memory),
        kind_(kind),
        finish_(kind.finish < 0 ? nullptr : &formulas.formulas[kind.finish]),
        fold_(kind.fold < 0 ? nullptr : &formulas.formulas[kind.fold]),
        layout_(kind, finish_ && finish_->check >= 0),
        chunk_(chunk),
        lane_(lane),
        steps_(PackedChunk::kSteps.of(chunk.shape)),
        logWidth_(PackedChunk::kLogWidth.of(chunk.shape)),
        row_(lane >> logWidth_),
        indices_(cursor(layout_.indices, chunk.firstIndex)),
        coefficients_(cursor(layout_.coefficients, chunk.firstCoefficient)),
        leads_((lane < indices_.lanes) & (lane == row_ << logWidth_)),
        // An idle lane that divided by zero would take the slow path.
        head_(memory, kind.head, (finish_ ? finish_ : fold_)->body.get().getArgumentTypes(), 1) {}

  void run() {
    loadStreams();
    head_.gather();
    for (const Operands& term : tail_) term.gather();
    withBody([&] { gatherBatch(); });
    head_.pin();
    for (const Operands& term : tail_) term.pin();

    std::optional<Evaluation> finish;
    if (finish_) {
      finish.emplace(e, memory_.signature, *finish_, kind_.head.size());
      for (auto [k, source] : llvm::enumerate(kind_.head))
        if (!source.nodes && !isFolded(k)) finish->provide(k, head_.value(k));
      finish->advanceEarly();
    }
    if (fold_) foldBody();
    Operands::await(memory_, lateOperands());
    e.when(leads_, [&] {
      if (fold_) foldTail();
      if (!finish) return publish({total_.get()});
      for (auto [k, source] : llvm::enumerate(kind_.head))
        if (source.nodes || isFolded(k)) finish->provide(k, isFolded(k) ? total_.get() : head_.value(k));
      publish(finish->finish());
    });
  }

 private:
  [[nodiscard]] dag::StreamCursor<Val> cursor(dag::StreamRows shape, Val first) const {
    const Val rows = PackedChunk::kRows.of(chunk_.shape);
    return {shape, first, rows, rows << logWidth_, PackedChunk::kTail.of(chunk_.shape)};
  }
  [[nodiscard]] bool isFolded(std::size_t operand) const {
    return fold_ && static_cast<int>(operand) == kind_.foldedOperand;
  }
  [[nodiscard]] bool startsLate() const { return kind_.head[kind_.foldedOperand].nodes; }
  [[nodiscard]] SmallVector<const Operands*> lateOperands() const {
    SmallVector<const Operands*> late{&head_};
    for (const Operands& term : tail_) late.push_back(&term);
    return late;
  }
  void withBody(Body body) {
    if (kind_.sharesTerms) e.when(steps_ > 0, body);
  }
  Val headRow(dag::HeadRow which) { return memory_.loadIndex(indices_.head(layout_.rowOf(which), row_)); }

  /// The body's loads go first: behind their branch they could not be issued until the head's had arrived.
  void loadStreams() {
    if (fold_) {
      const auto types = fold_->body.get().getArgumentTypes().drop_front();
      while (std::ssize(batch_) < memory_.variant.unroll) batch_.emplace_back(memory_, kind_.term, types, 0);
      withBody([&] { loadBatch(e.i32(0)); });
      for (const int term : llvm::seq(kind_.sharesTerms ? memory_.variant.tail : dag::kUsualTail))
        tail_.emplace_back(memory_, kind_.term, types, 0)
            .load(
                leads_ & (indices_.tail > term), [&](int k) { return indices_.tailTerm(term, k, row_); },
                [&](int k) { return coefficients_.tailTerm(term, k, row_); });
    }
    head_.load(
        leads_, [&](int k) { return indices_.head(k, row_); }, [&](int k) { return coefficients_.head(k, row_); });
    e.when(leads_, [&] {
      globalSlot_.set(headRow(dag::HeadRow::GlobalSlot));
      if (kind_.output >= 0) output_.set(headRow(dag::HeadRow::Output));
    });
  }

  void loadBatch(Val firstStep) {
    for (auto [offset, term] : llvm::enumerate(batch_)) {
      const Val step = firstStep + offset;
      term.load((lane_ < indices_.lanes) & (step < steps_), [&](int k) { return indices_.bodyTerm(step, k, lane_); },
                [&](int k) { return coefficients_.bodyTerm(step, k, lane_); });
    }
  }

  void gatherBatch() {
    for (const Operands& term : batch_) term.gather();
    for (const Operands& term : batch_) term.pin();
  }

  void addTerm(const Operands& term) {
    const std::size_t operands = kind_.term.size() + 1;
    Evaluation update(e, memory_.signature, *fold_, operands);
    update.provide(0, total_.get());
    for (std::size_t k = 1; k < operands; ++k) update.provide(k, term.value(k - 1));
    const Val updated = update.finish()[0];
    total_.set(ignoresZeroTerms(*fold_, operands) ? updated : e.select(term.isPresent(), updated, total_.get()));
  }

  void foldBody() {
    const Val identity = e.wrap(analysis::identityOf(e.b, *fold_->combiner, fold_->body.get().getResultTypes()[0]));
    total_ = e.variable(startsLate() ? identity : e.select(leads_, head_.value(kind_.foldedOperand), identity));
    withBody([&] {
      const Variable done = e.variable(e.i32(0));
      e.loopWhile(
          [&] {
            Operands::await(memory_, llvm::map_to_vector(batch_, [](const Operands& term) { return &term; }));
            Operands::askAgain(memory_, lateOperands());
            for (const Operands& term : batch_) addTerm(term);
            done.set(done.get() + batch_.size());
            return done.get() < steps_;
          },
          [&] {
            loadBatch(done.get());
            gatherBatch();
          });
      total_.set(reduceLanes(e, *fold_->combiner, total_.get(), e.i32(1) << logWidth_));
    });
  }

  void foldTail() {
    if (startsLate())
      total_.set(e.wrap(analysis::combine(e.b, *fold_->combiner, head_.value(kind_.foldedOperand), total_.get())));
    for (const Operands& term : tail_) addTerm(term);
  }

  void storeSeed(Val value) {
    if (frontend::scalarType(value.getType()) != memory_.variant.seeds) return;
    const Val position = e.load(e.integer(32), e.pointer(SeedWord::ChunkStarts), chunk_.number) + row_;
    const Val node = e.load(e.integer(32), e.pointer(SeedWord::Nodes), position);
    e.store(value, e.at(e.pointer(PanelWord::Seeds), node, value.getType()));
  }

  /// Those who wait come first.
  void storeValue(Val value) {
    const SmallVector<Val> words = encodeSlot(e, value);
    if (memory_.variant.syncFree) {
      const Val slot = chunk_.firstSlot + row_;
      for (auto [k, word] : llvm::enumerate(words)) e.store(word, memory_.tileSlot(slot, k), Memory::Polled);
    }
    e.when(globalSlot_.get() != -1, [&] { memory_.globalSlots.publish(globalSlot_.get(), words); });
    if (kind_.output >= 0) e.store(value, memory_.element(kind_.output, Field::Data, output_.get(), value.getType()));
  }

  /// Takes the node's value, and its check's condition if it has one.
  void publish(llvm::ArrayRef<Val> results) {
    memory_.variant.seeds ? storeSeed(results[0]) : storeValue(results[0]);
    if (results.size() < 2) return;
    e.when(e.unlikely(~results[1]), [&] {
      const Val index = e.make<arith::ExtSIOp>(e.integer(64), headRow(dag::HeadRow::CheckIndex));
      reportFailure(e, headRow(dag::HeadRow::CheckOrder).as(64), e.i64(0), e.i32(finish_->check), index);
    });
  }

  Emitter& e;
  const PackedMemory& memory_;
  const dag::NodeKind& kind_;
  const analysis::Formula* finish_;
  const analysis::Formula* fold_;
  dag::KindLayout layout_;
  Descriptor chunk_;

  Val lane_;
  Val steps_;
  Val logWidth_;
  Val row_;
  dag::StreamCursor<Val> indices_;
  dag::StreamCursor<Val> coefficients_;
  /// Whether this lane is the first of a node's.
  Val leads_;
  Operands head_;
  std::vector<Operands> tail_;
  std::vector<Operands> batch_;
  Variable globalSlot_ = e.variable(e.i32(-1));
  Variable output_ = e.variable(e.i32(-1));
  Variable total_;
};

/// Runs the chunks `first`, `first + stride`, ... below `end`, each with the next one's descriptor on its way.
void emitChunks(const PackedMemory& memory, const analysis::Formulas& formulas, Val first, Val end, Val stride) {
  Emitter& e = memory.e;
  const Val lane = e.target().thread(e) & (e.target().lanes() - 1);
  const Type packed = mlir::VectorType::get(4, e.integer(32));
  const auto descriptorAt = [&](Val chunk) {
    return e.load(packed, e.pointer(PackedWord::Chunks), e.min(chunk, end - 1), Memory::ReadOnly);
  };
  const auto unpack = [&](Val words, Val number) {
    const auto at = [&](int k) { return e.make<mlir::LLVM::ExtractElementOp>(words, e.i32(k)); };
    return Descriptor{at(0), at(1), at(2), at(3), number};
  };
  const Variable next = e.variable(descriptorAt(first));
  e.loop(first, end, stride, [&](Val number) {
    const Descriptor chunk = unpack(next.get(), number);
    next.set(descriptorAt(number + stride));
    const auto& kinds = memory.variant.kinds;
    const std::function<void(std::size_t)> dispatch = [&](std::size_t kind) {
      const auto run = [&] { ChunkEmitter(memory, formulas, kinds[kind], chunk, lane).run(); };
      if (kind + 1 == kinds.size()) return run();
      e.when(PackedChunk::kKind.of(chunk.shape) == kind, run, [&] { dispatch(kind + 1); });
    };
    dispatch(0);
  });
}

/// The frame of a packed kernel: which chunks, tile or panel a block takes, and for which columns.
class BlockEmitter {
 public:
  BlockEmitter(Emitter& emitter, const frontend::Signature& signature, const analysis::Formulas& formulas,
               const PackedVariant& variant)
      : e(emitter), memory_{emitter, signature, variant}, formulas_(formulas), variant_(variant) {
    if (!variant.columns) return;
    const Val columns = e.word(PackedWord::Columns).as(32);
    const Val groups = (columns + (variant.columns - 1)) / variant.columns;
    const Val block = block_;
    block_ = block / groups;
    group_ = block - block_ * groups;
    memory_.firstColumn = group_ * variant.columns;
    memory_.columnCount = e.min(columns - memory_.firstColumn, e.i32(variant.columns));
  }

  void run() {
    if (variant_.panels) return emitStaged();
    if (!variant_.syncFree) return emitLevel();
    clearTile();
    const Ticket ticket = Ticket::draw(e, e.word(KernelWord::Blocks), group_);
    take(memory_.firstColumn, ticket.run);
    emitTile(ticket.number);
  }

 private:
  void take(Val column, Val run) {
    memory_.column = column;
    memory_.globalSlots = memory_.slotsAt(e.pointer(PackedWord::GlobalSlots), e.word(PackedWord::GlobalSlotCount),
                                          variant_.slotWords, run);
  }

  void clearTile() {
    e.loop(e.target().thread(e), e.word(PackedWord::TileSlotCount).as(32), threads_, [&](Val slot) {
      for (const int word : llvm::seq(variant_.slotWords)) e.store(pendingWord(e), memory_.tileSlot(slot, word));
    });
  }

  void emitTile(Val tile) {
    const auto firstChunk = [&](Val of) { return e.load(e.integer(32), e.pointer(kTileChunks), of, Memory::ReadOnly); };
    emitChunks(memory_, formulas_, firstChunk(tile) + warp_, firstChunk(tile + 1), warps_);
  }

  void emitLevel() {
    take(memory_.firstColumn, e.i32(0));
    const Val first = e.word(KernelWord::First).as(32);
    const Val count = e.word(KernelWord::End).as(32) - first;
    const Val blocks = e.word(KernelWord::Blocks).as(32);
    const Val share = (count + blocks - 1) / blocks;
    const Val start = block_ * share;
    emitChunks(memory_, formulas_, first + start + warp_, first + e.min(count, start + share), warps_);
  }

  void emitStaged() {
    // Tiles and panels each clear only their own slots, so each counts its own runs: in a bit for each column.
    constexpr int kFirstBitOfTiles = 16;
    const Val growth = e.load(e.integer(64), e.pointer(PanelWord::Growth));
    const Val fallsBack = e.i64(std::bit_cast<std::int64_t>(Growth::limitOf(variant_.panels->type))).below(growth);
    const Val bits = variant_.columns ? (e.i64(1) << memory_.columnCount.as(64)) - 1 : e.i64(1);
    const Ticket ticket =
        Ticket::draw(e, e.word(KernelWord::Blocks), group_, e.select(fallsBack, bits << kFirstBitOfTiles, bits));
    const auto withTicketBelow = [&](auto count, Body body) { e.when(ticket.number < e.word(count).as(32), body); };
    const auto substitute = [&] {
      memory_.forEachColumn(ticket.run >> kFirstBitOfTiles, [&](Val column, Val run) {
        e.target().blockBarrier(e);
        clearTile();
        e.target().blockBarrier(e);
        take(column, run);
        emitTile(ticket.number);
      });
    };
    e.when(
        e.unlikely(fallsBack), [&] { withTicketBelow(kTileCount, substitute); },
        [&] { withTicketBelow(PanelWord::Count, [&] { emitPanel(memory_, ticket); }); });
  }

  Emitter& e;
  PackedMemory memory_;
  const analysis::Formulas& formulas_;
  const PackedVariant& variant_;
  int logLanes_ = std::countr_zero<unsigned>(e.target().lanes());
  Val threads_ = e.word(PackedWord::Threads).as(32);
  Val warp_ = e.target().uniform(e, e.target().thread(e) >> logLanes_);
  Val warps_ = threads_ >> logLanes_;
  /// Among the blocks of its group of columns.
  Val block_ = e.target().block(e);
  Val group_;
};

}  // namespace

std::string generatePackedKernel(const frontend::Program& program, ir::PhaseOp phase,
                                 const analysis::Formulas& formulas, const PackedVariant& variant) {
  Emitter e(program.context(), targetInfo(variant.target), wordCount(program, phase), variant.maxThreads);
  BlockEmitter(e, program.signature(), formulas, variant).run();
  return e.finish();
}

}  // namespace lcd::codegen
