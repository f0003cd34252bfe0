#include "codegen/signals.h"

#include "dag/packed_layout.h"

namespace lcd::codegen {
namespace {

using mlir::LLVM::AtomicBinOp;

// Without a pause, many polling warps can starve the one that they wait for.
constexpr int kEagerPolls = 256;
constexpr int kPollsPerCheck = 1 << 12;
// About half a minute of pauses.
constexpr int kMaxPolls = 1 << 28;

}  // namespace

Val exchange(Emitter& e, Val value, Val mask) {
  SmallVector<Val> words = e.toWords(value);
  for (Val& word : words) {
    const Val low = e.target().exchange(e, word.as(32), mask).as(64);
    word = bytesOf(value.getType()) <= 4 ? low : low | e.target().exchange(e, (word >> 32).as(32), mask).as(64) << 32;
  }
  return e.fromWords(value.getType(), words);
}

void waitWhile(Emitter& e, Waiters waiters, llvm::function_ref<Val()> poll) {
  const auto agree = [&](Val condition) {
    return waiters == Waiters::Warp ? e.target().anyLane(e, condition) : condition;
  };
  const Variable polls = e.variable(e.i32(0));
  const Variable waiting = e.variable(e.integer(1));
  e.repeat([&] {
    // The inner loop is what a short wait costs, so it holds nothing else.
    e.repeat([&] {
      waiting.set(agree(poll()));
      polls.set(polls.get() + 1);
      return waiting.get() & (polls.get() < (e.target().pollsEagerly() ? kEagerPolls : 0));
    });
    e.when(e.unlikely(waiting.get()), [&] {
      e.target().pause(e);
      e.when((polls.get() & (kPollsPerCheck - 1)) == 0, [&] {
        const Val stalled = e.at(e.pointer(KernelWord::Status), e.i64(Status::kPieces), sizeof(Word));
        e.when(polls.get() >= kMaxPolls, [&] { e.store(e.i64(0), stalled, Memory::Relaxed); });
        waiting.set(agree(e.load(e.integer(64), stalled, Memory::Relaxed) != 0));
      });
    });
    return waiting.get();
  });
}

Ticket Ticket::draw(Emitter& e, Val total, Val group, Val flip) {
  const Val shared = e.target().sharedMemory(e);
  e.when(e.target().thread(e) == 0, [&] {
    const Val first = e.pointer(KernelWord::Tickets);
    const Val counter = group ? e.at(first, group, kTicketStride) : first;
    const Val drawn = e.atomic(AtomicBinOp::add, counter, e.i64(1));
    e.store(drawn, shared);
    // Whoever draws the last ticket starts the next run's.
    e.when(drawn.as(32).as(64) == total - 1, [&] {
      const Val run = drawn >> 32;
      e.store((flip ? e.make<arith::XOrIOp>(run, flip) : run + 1) << 32, counter, Memory::Relaxed);
    });
  });
  e.target().blockBarrier(e);
  const Val drawn = e.load(e.integer(64), shared);
  return {drawn.as(32), (drawn >> 32).as(32)};
}

SmallVector<Val> encodeSlot(Emitter& e, Val value) {
  SmallVector<Val> words = e.toWords(value);
  if (value.getType().isInteger(64)) return {words[0].as(32).as(64), words[0] >> 32};
  if (bytesOf(value.getType()) <= 4) return words;
  // An upper half of all ones is a NaN, and so is the next one down.
  for (Val& word : words)
    word = e.make<arith::MinUIOp>((word >> 32).as(32), e.i32(-2)).as(64) << 32 | word.as(32).as(64);
  return words;
}

Val decodeSlot(Emitter& e, Type type, llvm::ArrayRef<Val> words) {
  return type.isInteger(64) ? words[0] | words[1] << 32 : e.fromWords(type, words);
}

Val pendingWord(Emitter& e) { return e.i64(-1); }

Val isPending(Val word) { return word.emitter->target().upperHalf(*word.emitter, word) == -1; }

GlobalSlots::GlobalSlots(Emitter& e, Val base, Val count, int wordsPerSlot, Val run) : wordsPerSlot_(wordsPerSlot) {
  const Val half = (run & 1).as(64);
  current_ = e.at(base, half * count, wordsPerSlot * sizeof(Word));
  next_ = e.at(base, (e.i64(1) - half) * count, wordsPerSlot * sizeof(Word));
}

Val GlobalSlots::addressIn(Val half, Val slot, int word) const {
  Emitter& e = *slot.emitter;
  return e.at(e.at(half, slot, wordsPerSlot_ * sizeof(Word)), e.i64(word), sizeof(Word));
}

void GlobalSlots::publish(Val slot, llvm::ArrayRef<Val> words) const {
  Emitter& e = *slot.emitter;
  for (auto [k, word] : llvm::enumerate(words)) e.store(word, address(slot, k), Memory::Relaxed);
  for (const int k : llvm::seq<int>(words.size())) e.store(pendingWord(e), addressIn(next_, slot, k));
}

void reportFailure(Emitter& e, Val serial, Val step, Val site, Val index) {
  constexpr int kPerHalf = Status::kPieces / 2;
  const Val place =
      (e.word(KernelWord::SerialBase) + serial) << Status::kStepBits | e.min(step, e.i64((1 << Status::kStepBits) - 1));
  e.loop(e.i64(0), e.i64(Status::kPieces), e.i64(1), [&](Val piece) {
    const Val half = piece / kPerHalf;
    const Val payload = (index >> (half * 32)).as(32).as(64) | (site.as(64) >> (half * 8) & 0xff) << 32;
    const Val bits = payload >> ((piece & (kPerHalf - 1)) * Status::kPieceBits) & ((1 << Status::kPieceBits) - 1);
    e.atomic(AtomicBinOp::umin, e.at(e.pointer(KernelWord::Status), piece, sizeof(Word)),
             place << Status::kPieceBits | bits);
  });
}

Val reduceLanes(Emitter& e, analysis::Combiner combiner, Val value, Val width) {
  if (e.target().lanes() == 1) return value;
  const Variable total = e.variable(value);
  const Variable distance = e.variable(width >> 1);
  e.loopWhile([&] { return distance.get() != 0; },
              [&] {
                const Val other = exchange(e, total.get(), distance.get());
                total.set(e.wrap(analysis::combine(e.b, combiner, total.get(), other)));
                distance.set(distance.get() >> 1);
              });
  return total.get();
}

}  // namespace lcd::codegen
