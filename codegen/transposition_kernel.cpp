#include "codegen/transposition_kernel.h"

#include "codegen/signals.h"
#include "frontend/program.h"

namespace lcd::codegen {
namespace {

using Name = TranspositionWord;
using analysis::Combiner;

/// Ordering a group takes the square of its length.
constexpr int kLongestGroup = 1 << 18;

class TranspositionEmitter {
 public:
  TranspositionEmitter(Emitter& emitter, int indexBits) : e(emitter), index_(e.integer(indexBits)) {}

  void run() {
    using enum TranspositionStep;
    const auto on = [&](TranspositionStep step, Body body) {
      e.when(e.word(Name::Step) == static_cast<int>(step), body);
    };
    on(Count, [&] { forEachEntry([&](Val position) { count(position); }); });
    on(SumParts, [&] { sumPart(); });
    on(Scan, [&] { scanPart(); });
    on(Place, [&] { forEachEntry([&](Val position) { place(position); }); });
    on(Order,
       [&] { e.when(get(Name::Summary, e.i64(0)) == 0, [&] { forEachEntry([&](Val slot) { order(slot); }); }); });
  }

 private:
  Val get(Name array, Val at) { return e.load(index_, e.pointer(array), at).as(64); }
  void set(Name array, Val at, Val value, Memory memory = Memory::Plain) {
    e.store(value.as(index_.getIntOrFloatBitWidth()), e.at(e.pointer(array), at, index_), memory);
  }
  void forEachEntry(llvm::function_ref<void(Val)> body) {
    e.loop(thread_, e.word(Name::Entries), e.word(KernelWord::Blocks) * kTranspositionThreads, body);
  }

  /// Until `order`, the new indices hold each entry's arrival in its group.
  void count(Val position) {
    const Val counter = e.at(e.pointer(Name::NewOffsets), get(Name::Indices, position), index_);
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
    const Val sum = sumOverWarp(Name::NewOffsets, firstOfPart_, endOfPart_);
    e.when(lane_ == 0, [&] { set(Name::Summary, part_ + 1, sum); });
  }

  void scanPart() {
    const Variable before = e.variable(sumOverWarp(Name::Summary, e.i64(1), part_ + 1));
    e.loop(firstOfPart_, endOfPart_, e.i64(lanes_), [&](Val first) {
      const Val group = first + lane_;
      const Variable size = e.variable(e.i32(0));
      e.when(group < endOfPart_, [&] { size.set(get(Name::NewOffsets, group).as(32)); });
      Val start = before.get();
      Val sum = size.get();
      for (int distance = 1; distance < lanes_; distance *= 2) {
        const Val other = e.target().exchange(e, sum, e.i32(distance));
        start = start + e.select((lane_ & distance) != 0, other.as(64), e.i64(0));
        sum = sum + other;
      }
      e.when(group < endOfPart_, [&] { set(Name::NewOffsets, group, start); });
      before.set(before.get() + sum.as(64));
    });
  }

  void place(Val position) {
    set(Name::Unordered, get(Name::NewOffsets, get(Name::Indices, position)) + get(Name::NewIndices, position),
        position);
  }

  void order(Val slot) {
    const Val position = get(Name::Unordered, slot);
    const Val group = get(Name::Indices, position);
    const Variable ordered = e.variable(get(Name::NewOffsets, group));
    e.loop(ordered.get(), get(Name::NewOffsets, group + 1), e.i64(1),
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

  Emitter& e;
  Type index_;
  int lanes_ = e.target().lanes();
  Val thread_ = e.target().block(e).as(64) * kTranspositionThreads + e.target().thread(e).as(64);
  Val lane_ = thread_ & (lanes_ - 1);
  /// Each warp scans a part of the groups.
  Val part_ = thread_ / lanes_;
  Val firstOfPart_ = part_ * e.word(Name::GroupsPerPart);
  Val endOfPart_ = e.min(firstOfPart_ + e.word(Name::GroupsPerPart), e.word(Name::Segments) + 1);
};

}  // namespace

std::string generateTranspositionKernel(KernelTarget target, int indexBits) {
  const auto context = frontend::createContext();
  Emitter e(context.get(), targetInfo(target), static_cast<int>(Name::End), kTranspositionThreads);
  TranspositionEmitter(e, indexBits).run();
  return e.finish();
}

}  // namespace lcd::codegen
