// The packed form on a CPU: threads take tiles, and work through their runs of like nodes.

#include "codegen/stream_kernel.h"

#include "codegen/body_emitter.h"
#include "codegen/evaluation.h"
#include "codegen/generators.h"
#include "codegen/signals.h"
#include "dag/packed_layout.h"
#include "dag/streams.h"

namespace lcd::codegen {
namespace {

using dag::TileField;

class StreamKernelEmitter {
 public:
  StreamKernelEmitter(Emitter& emitter, const frontend::Signature& signature, const analysis::Formulas& formulas,
                      const PackedVariant& variant)
      : e(emitter), signature_(signature), formulas_(formulas), variant_(variant) {}

  void run() {
    const Val tiles = e.word(KernelWord::End);
    e.repeat([&] {
      // Every thread ends by drawing a ticket past the last tile.
      const Ticket ticket = Ticket::draw(e, tiles + e.word(KernelWord::Blocks));
      const Val hasWork = ticket.number.as(64) < tiles;
      e.when(hasWork, [&] { emitTile(table(StreamWord::Order, ticket.number), ticket.run + 1); });
      return hasWork;
    });
  }

 private:
  Val table(StreamWord which, Val index) { return e.load(e.integer(32), e.pointer(which), index, Memory::ReadOnly); }
  Val startOf(Val tile, TileField field) {
    return e.load(e.integer(64), e.at(e.pointer(StreamWord::Tiles), tile, sizeof(dag::TileStart)),
                  e.i64(static_cast<int>(field)), Memory::ReadOnly);
  }
  Val flagOf(Val tile) { return e.at(e.pointer(StreamWord::Flags), tile, e.integer(32)); }

  void emitTile(Val tile, Val done) {
    const auto forEach = [&](TileField field, llvm::function_ref<void(Val)> body) {
      e.loop(startOf(tile, field), startOf(tile + 1, field), e.i64(1), body);
    };
    forEach(TileField::Producer, [&](Val edge) {
      const Val flag = flagOf(table(StreamWord::Producers, edge));
      waitWhile(e, Waiters::Lane, [&] { return e.load(e.integer(32), flag, Memory::Ordered) != done; });
    });
    position_.set(startOf(tile, TileField::Position));
    index_.set(e.word(StreamWord::Indices) + startOf(tile, TileField::Index) * variant_.streamIndexBytes);
    coefficient_.set(e.word(StreamWord::Coefficients) +
                     startOf(tile, TileField::Coefficient) * variant_.coefficientBytes);
    forEach(TileField::Run,
            [&](Val number) { emitRun(e.load(e.integer(64), e.pointer(StreamWord::Runs), number, Memory::ReadOnly)); });
    e.store(done, flagOf(tile), Memory::Ordered);
  }

  /// Emits `body(k)` for each k below `count`, and runs the one that `choice` names, or else the last.
  void choose(Val choice, int count, llvm::function_ref<void(int)> body, int first = 0) {
    if (first + 1 == count) return body(first);
    e.when(choice == first, [&] { body(first); }, [&] { choose(choice, count, body, first + 1); });
  }

  void emitRun(Val run) {
    const Val end = position_.get() + (run & 0xffff'ffffU);
    const Val terms = run >> dag::Run::kTermsShift & 0xffff;
    choose(run >> dag::Run::kKindShift, variant_.kinds.size(), [&](int number) {
      const dag::NodeKind& kind = variant_.kinds[number];
      // Short folds have code of their own.
      choose(terms, kind.fold < 0 ? 1 : dag::kUsualTail + 1 + kind.sharesTerms, [&](int known) {
        e.repeat([&] {
          emitNode(kind, known, terms);
          position_.set(position_.get() + 1);
          return position_.get() != end;
        });
      });
    });
  }

  Val next(const Variable& stream, Type type, std::size_t bytes) {
    const Val address = stream.get();
    stream.set(address + bytes);
    return e.load(type, e.toPointer(address), Memory::ReadOnly);
  }
  Val nextIndex() { return next(index_, e.integer(8 * variant_.streamIndexBytes), variant_.streamIndexBytes).as(32); }

  Val elementOf(int array, Field field, Val index, Type type) {
    return array < std::ssize(signature_.entities)
               ? e.at(e.pointer(wordOf(signature_.entities[array], field)), index, type)
               : e.at(e.pointer(StreamWord::Constants), index, dag::kConstantBytes);
  }
  Val placeOf(Val node, Type type) {
    return home_ >= 0 ? elementOf(home_, Field::Data, node, type)
                      : e.at(e.pointer(StreamWord::Slots), node, variant_.slotWords * sizeof(Word));
  }

  Val nextOperand(const dag::OperandSource& source, Type type) {
    if (source.streamed()) return next(coefficient_, type, variant_.coefficientBytes);
    const Val index = nextIndex();
    if (source.array < 0) return e.load(type, placeOf(index, type));
    if (!source.nodes) return e.load(type, elementOf(source.array, Field::Extra, index, type));
    const Val plain = index & (dag::kElementBit - 1);
    return e.load(type, e.select(index < 0, elementOf(source.array, Field::Extra, plain, type), placeOf(plain, type)));
  }

  Val withNextTerm(const dag::NodeKind& kind, Val total) {
    const analysis::Formula& fold = formulas_.formulas[kind.fold];
    Evaluation update(e, signature_, fold, kind.term.size() + 1);
    update.provide(0, total);
    for (auto [k, source] : llvm::enumerate(kind.term))
      update.provide(k + 1, nextOperand(source, fold.body.get().getArgumentTypes()[k + 1]));
    return update.finish()[0];
  }

  /// Keeps several partial results, so that the terms do not wait for each other.
  Val withAllButLastTerm(const dag::NodeKind& kind, Val start, Val terms) {
    const analysis::Combiner combiner = *formulas_.formulas[kind.fold].combiner;
    const auto combine = [&](Val a, Val b) { return e.wrap(analysis::combine(e.b, combiner, a, b)); };
    SmallVector<Variable> partials{e.variable(start)};
    while (std::ssize(partials) < variant_.unroll)
      partials.push_back(e.variable(e.wrap(analysis::identityOf(e.b, combiner, start.getType()))));
    const auto addTo = [&](llvm::ArrayRef<Variable> some) {
      for (const Variable& partial : some) partial.set(withNextTerm(kind, partial.get()));
    };
    const Val count = terms - 1;
    e.loop(e.i64(0), count / variant_.unroll, e.i64(1), [&](Val) { addTo(partials); });
    for (int width = variant_.unroll / 2; width > 0; width /= 2) {
      for (const int k : llvm::seq(width)) partials[k].set(combine(partials[k].get(), partials[k + width].get()));
      e.when((count & width) != 0, [&] { addTo(llvm::ArrayRef(partials).take_front(width)); });
    }
    return partials.front().get();
  }

  /// `known` is its number of terms, unless it is above `kUsualTail`.
  void emitNode(const dag::NodeKind& kind, int known, Val terms) {
    const analysis::Formula& formula = formulas_.formulas[kind.finish < 0 ? kind.fold : kind.finish];
    const Val output = kind.output >= 0 ? nextIndex() : Val();
    SmallVector<Val> head;
    for (auto [source, type] : llvm::zip(kind.head, formula.body.get().getArgumentTypes()))
      head.push_back(nextOperand(source, type));

    std::optional<Evaluation> finish;
    if (kind.finish >= 0) {
      finish.emplace(e, signature_, formula, head.size());
      for (auto [k, source] : llvm::enumerate(kind.head))
        if (!source.nodes && (known == 0 || std::cmp_not_equal(k, kind.foldedOperand))) finish->provide(k, head[k]);
      finish->advanceEarly();
    }
    if (known > 0) {
      Val& total = head[kind.foldedOperand];
      if (known > dag::kUsualTail) total = withAllButLastTerm(kind, total, terms);
      for (int left = known > dag::kUsualTail ? 1 : known; left > 0; --left) total = withNextTerm(kind, total);
    }
    if (!finish) return publish(kind, output, head);
    for (auto [k, operand] : llvm::enumerate(head)) finish->provide(k, operand);
    publish(kind, output, finish->finish());
  }

  /// Takes the node's value, and its check's condition if it has one.
  void publish(const dag::NodeKind& kind, Val output, llvm::ArrayRef<Val> results) {
    const Type type = results[0].getType();
    if (home_ < 0) e.store(results[0], placeOf(position_.get(), type));
    if (output) e.store(results[0], elementOf(kind.output, Field::Data, output, type));
    if (results.size() < 2) return;
    e.when(e.unlikely(~results[1]), [&] {
      const auto check = [&](int k) { return table(StreamWord::Checks, position_.get() * 2 + k); };
      reportFailure(e, check(0).as(64), e.i64(0), e.i32(formulas_.formulas[kind.finish].check),
                    e.make<arith::ExtSIOp>(e.integer(64), check(1)));
    });
  }

  Emitter& e;
  const frontend::Signature& signature_;
  const analysis::Formulas& formulas_;
  const PackedVariant& variant_;
  int home_ = dag::homeOfValues(variant_.kinds);
  /// Of the next node in execution order, and the addresses of the next entries of the streams.
  Variable position_ = e.variable(e.integer(64));
  Variable index_ = e.variable(e.integer(64));
  Variable coefficient_ = e.variable(e.integer(64));
};

}  // namespace

std::string generateStreamKernel(const frontend::Program& program, ir::PhaseOp phase,
                                 const analysis::Formulas& formulas, const PackedVariant& variant) {
  Emitter e(program.context(), cpuTarget(), wordCount(program, phase));
  StreamKernelEmitter(e, program.signature(), formulas, variant).run();
  return e.finish();
}

}  // namespace lcd::codegen
