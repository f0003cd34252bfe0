#include "codegen/sort_kernel.h"

#include "codegen/signals.h"
#include "frontend/program.h"

namespace lcd::codegen {
namespace {

using Name = SortWord;
using analysis::Combiner;

/// Ordering a group takes the square of its length.
constexpr int kLongestGroup = 1 << 18;

class SortEmitter {
 public:
  SortEmitter(Emitter& emitter, int indexBits) : e(emitter), index_(e.integer(indexBits)) {}

  void run() {
    using enum SortStep;
    const auto on = [&](SortStep step, Body body) { e.when(e.word(Name::Step) == static_cast<int>(step), body); };
    on(CountKeys, [&] { forEachEntry([&](Val position) { count(position); }); });
    on(SumParts, [&] { sumPart(); });
    on(Scan, [&] { scanPart(); });
    on(PlaceKeys, [&] { forEachEntry([&](Val position) { place(position); }); });
    on(OrderGroups,
       [&] { e.when(get(Name::Summary, e.i64(0)) == 0, [&] { forEachEntry([&](Val slot) { order(slot); }); }); });
    e.when(e.word(Name::Step) >= static_cast<int>(CountDigits),
           [&] { walkDigits(e.word(Name::Step) == static_cast<int>(PlaceDigits)); });
  }

 private:
  Val get(Name array, Val at) { return e.load(index_, e.pointer(array), at).as(64); }
  void set(Name array, Val at, Val value, Memory memory = Memory::Plain) {
    e.store(value.as(index_.getIntOrFloatBitWidth()), e.at(e.pointer(array), at, index_), memory);
  }
  void forEachEntry(llvm::function_ref<void(Val)> body) {
    e.loop(thread_, e.word(Name::Entries), e.word(KernelWord::Blocks) * kSortThreads, body);
  }

  /// Until `order`, the new indices hold each entry's arrival in its group.
  void count(Val position) {
    const Val counter = e.at(e.pointer(Name::Counters), get(Name::Keys, position), index_);
    const Val arrival = e.atomic(mlir::LLVM::AtomicBinOp::add, counter, e.constant(index_, 1));
    set(Name::NewIndices, position, arrival);
    e.when(arrival == kLongestGroup, [&] { set(Name::Summary, e.i64(0), e.i64(1), Memory::Relaxed); });
  }

  Val sumOverWarp(Name array, Val first, Val end) {
    const Variable sum = e.variable(e.i64(0));
    e.loop(first + lane_, end, e.i64(lanes_), [&](Val k) { sum.set(sum.get() + get(array, k)); });
    return reduceLanes(e, Combiner::Sum, sum.get(), e.i32(lanes_));
  }

  void sumPart() {
    const Val sum = sumOverWarp(Name::Counters, firstOfPart_, endOfPart_);
    e.when(lane_ == 0, [&] { set(Name::Summary, part_ + 1, sum); });
  }

  void scanPart() {
    const Variable before = e.variable(sumOverWarp(Name::Summary, e.i64(1), part_ + 1));
    e.loop(firstOfPart_, endOfPart_, e.i64(lanes_), [&](Val first) {
      const Val group = first + lane_;
      const Variable size = e.variable(e.i32(0));
      e.when(group < endOfPart_, [&] { size.set(get(Name::Counters, group).as(32)); });
      Val start = before.get();
      Val sum = size.get();
      for (int distance = 1; distance < lanes_; distance *= 2) {
        const Val other = e.target().exchange(e, sum, e.i32(distance));
        start = start + e.select((lane_ & distance) != 0, other.as(64), e.i64(0));
        sum = sum + other;
      }
      e.when(group < endOfPart_, [&] { set(Name::Counters, group, start); });
      before.set(before.get() + sum.as(64));
    });
  }

  void place(Val position) {
    set(Name::Unordered, get(Name::Counters, get(Name::Keys, position)) + get(Name::NewIndices, position), position);
  }

  void order(Val slot) {
    const Val position = get(Name::Unordered, slot);
    const Val group = get(Name::Keys, position);
    const Variable ordered = e.variable(get(Name::Counters, group));
    e.loop(ordered.get(), get(Name::Counters, group + 1), e.i64(1),
           [&](Val other) { ordered.set(ordered.get() + (get(Name::Unordered, other) < position).as(64)); });
    set(Name::Positions, ordered.get(), position);
    set(Name::NewIndices, ordered.get(), segmentOf(position));
  }

  Val segmentOf(Val position) {
    const Variable first = e.variable(e.i64(0));
    const Variable candidates = e.variable(e.word(Name::Segments));
    e.loopWhile([&] { return candidates.get() > 1; },
                [&] {
                  const Val half = candidates.get() >> 1;
                  const Val middle = first.get() + half;
                  first.set(e.select(get(Name::Offsets, middle) > position, first.get(), middle));
                  candidates.set(candidates.get() - half);
                });
    return first.get();
  }

  /// The lanes whose digit is this one's.
  Val lanesAlike(Val digit, Val exists) {
    Val alike = e.target().ballot(e, exists);
    for (const int bit : llvm::seq(kDigitBits)) {
      const Val isSet = (digit >> bit & 1) != 0;
      const Val votes = e.target().ballot(e, isSet);
      alike = alike & e.select(isSet, votes, ~votes);
    }
    return alike;
  }

  /// Each warp goes through a range of the entries in order, and advances its own counter of each digit.
  void walkDigits(Val places) {
    const Val parts = e.word(KernelWord::Blocks) * (kSortThreads / lanes_);
    const Val share = (e.word(Name::Entries) + parts - 1) / parts;
    const Val end = e.min((part_ + 1) * share, e.word(Name::Entries));
    const auto population = [&](Val bits) { return e.make<mlir::LLVM::CtPopOp>(bits).as(64); };
    e.loop(part_ * share, end, e.i64(lanes_), [&](Val first) {
      const Val exists = first + lane_ < end;
      const Variable position = e.variable(e.min(first + lane_, end - 1));
      e.when(e.word(Name::Unordered) != 0, [&] { position.set(get(Name::Unordered, position.get())); });
      const Val digit = get(Name::Keys, position.get()) >> e.word(Name::Shift) & ((1 << kDigitBits) - 1);
      const Val alike = lanesAlike(digit, exists);
      const Val ahead = population(alike & ((alike.like(1) << lane_.as(lanes_)) - 1));
      const Val start = get(Name::Counters, digit * parts + part_);
      e.target().warpBarrier(e);
      e.when(exists & (ahead == 0), [&] { set(Name::Counters, digit * parts + part_, start + population(alike)); });
      e.when(exists & places, [&] {
        set(Name::Positions, start + ahead, position.get());
        set(Name::Ranks, position.get(), start + ahead);
      });
      e.target().warpBarrier(e);
    });
  }

  Emitter& e;
  Type index_;
  int lanes_ = e.target().lanes();
  Val thread_ = e.target().block(e).as(64) * kSortThreads + e.target().thread(e).as(64);
  Val lane_ = thread_ & (lanes_ - 1);
  /// Each warp scans a part of the counters.
  Val part_ = thread_ / lanes_;
  Val firstOfPart_ = part_ * e.word(Name::CountersPerPart);
  Val endOfPart_ = e.min(firstOfPart_ + e.word(Name::CountersPerPart), e.word(Name::CounterCount));
};

}  // namespace

std::string generateSortKernel(KernelTarget target, int indexBits) {
  const auto context = frontend::createContext();
  Emitter e(context.get(), targetInfo(target), static_cast<int>(Name::End), kSortThreads);
  SortEmitter(e, indexBits).run();
  return e.finish();
}

}  // namespace lcd::codegen
