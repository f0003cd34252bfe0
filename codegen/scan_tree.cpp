#include "codegen/scan_tree.h"

namespace lcd::codegen {
namespace {

constexpr int kRadixBits = 5;
constexpr int kRadix = 1 << kRadixBits;
/// Enough for 2^31 tiles.
constexpr int kLevels = 7;

class ScanTree {
 public:
  ScanTree(Emitter& emitter, const Fold& fold, const Ticket& tile, int threads)
      : e(emitter),
        fold_(fold),
        threads_(threads),
        tile_(tile.number.as(64)),
        slotCount_(e.word(KernelWord::Blocks) * 2),
        slots_(e, e.pointer(NestWord::Partials), slotCount_, static_cast<int>(2 * fold.identity().size()), tile.run) {}

  /// The last tile under a node publishes that node too.
  void publish(const Tuple& total) const {
    const Variable level = e.variable(e.i64(0));
    const TupleVariable sum(e, total);
    e.repeat([&] {
      SmallVector<Val> words;
      for (const Val field : sum.get()) words.append(encodeSlot(e, field));
      e.when(e.target().thread(e) == 0, [&] { slots_.publish(ownSlot(level.get()), words); });
      const Val isLast = digit(level.get()) == kRadix - 1;
      level.set(level.get() + 1);
      e.when(isLast, [&] { sum.set(fold_.combine(earlierSiblings(level.get()), total)); });
      return isLast;
    });
  }

  /// Of the tile and of its ancestors, on the lowest `levels`. A thread waits for each, so that the waits overlap.
  [[nodiscard]] Tuple earlierSiblings(Val levels) const {
    const TupleVariable sum(e, fold_.identity());
    e.loop(e.target().thread(e).as(64), levels * kRadix, e.i64(threads_), [&](Val place) {
      const Val level = place >> kRadixBits;
      const Val distance = (place & (kRadix - 1)) + 1;
      e.when(digit(level) >= distance, [&] { sum.set(fold_.combine(sum.get(), await(ownSlot(level) - distance))); });
    });
    return fold_.across(sum.get(), threads_);
  }

 private:
  [[nodiscard]] Val digit(Val level) const { return tile_ >> level * kRadixBits & (kRadix - 1); }
  /// Each level has half the room of the one below.
  [[nodiscard]] Val ownSlot(Val level) const {
    return slotCount_ - (slotCount_ >> level) + (tile_ >> level * kRadixBits);
  }

  [[nodiscard]] Tuple await(Val slot) const {
    Tuple tuple = fold_.identity();
    int first = 0;
    for (Val& field : tuple) {
      const auto words = llvm::map_to_vector(encodeSlot(e, field), [&](Val word) { return e.variable(word); });
      waitWhile(e, Waiters::Lane, [&] {
        Val pending = e.boolean(false);
        for (int k = first; const Variable& word : words) {
          word.set(e.load(e.integer(64), slots_.address(slot, k++), Memory::Relaxed));
          pending = pending | isPending(word.get());
        }
        return pending;
      });
      first += static_cast<int>(words.size());
      field =
          decodeSlot(e, field.getType(), llvm::map_to_vector(words, [](const Variable& word) { return word.get(); }));
    }
    return tuple;
  }

  Emitter& e;
  const Fold& fold_;
  int threads_;
  Val tile_;
  Val slotCount_;
  GlobalSlots slots_;
};

}  // namespace

Tuple totalOfEarlierTiles(Emitter& e, const Fold& fold, const Ticket& tile, const Tuple& total, int threads) {
  const ScanTree tree(e, fold, tile, threads);
  tree.publish(total);
  return tree.earlierSiblings(e.i64(kLevels));
}

}  // namespace lcd::codegen
