#pragma once

// How threads of generated kernels wait for each other and report back.

#include "analysis/accumulation.h"
#include "codegen/target.h"

namespace lcd::codegen {

enum class Waiters : std::uint8_t { Lane, Warp };

/// Calls `poll` until it gives false, for this lane or for all of its warp. A long wait backs off, and one that cannot
/// end marks the run as stalled.
void waitWhile(Emitter& e, Waiters waiters, llvm::function_ref<Val()> poll);

/// Work is handed out in the order in which blocks ask for it, so progress does not rest on the order of their launch.
struct Ticket {
  /// Draws one for the block, of the `total` that every run draws, and waits for all its threads.
  /// With `flip`, the next run's number is this one's with those bits flipped, instead of one more.
  static Ticket draw(Emitter& e, Val total, Val group = {}, Val flip = {});

  Val number;
  /// Counts the runs, so that signals of the last one need no reset pass.
  Val run;
};

/// A value as its own ready flag: one or two words, none of which looks pending.
SmallVector<Val> encodeSlot(Emitter& e, Val value);
Val decodeSlot(Emitter& e, Type type, llvm::ArrayRef<Val> words);
Val pendingWord(Emitter& e);
Val isPending(Val word);

/// Slots in global memory, in two halves: a run fills one and clears the other for the next.
class GlobalSlots {
 public:
  GlobalSlots() = default;
  GlobalSlots(Emitter& e, Val base, Val count, int wordsPerSlot, Val run);

  [[nodiscard]] Val address(Val slot, int word) const { return addressIn(current_, slot, word); }
  void publish(Val slot, llvm::ArrayRef<Val> words) const;

 private:
  [[nodiscard]] Val addressIn(Val half, Val slot, int word) const;

  Val current_;
  Val next_;
  int wordsPerSlot_ = 1;
};

/// Offers a failure to the status words. `serial` is the task's number in this launch, and `step` a place within it.
void reportFailure(Emitter& e, Val serial, Val step, Val site, Val index);

/// The value of the lane whose number differs by `mask`.
Val exchange(Emitter& e, Val value, Val mask);

/// Combines `value` over groups of `width` neighbouring lanes; every lane gets its group's result.
Val reduceLanes(Emitter& e, analysis::Combiner combiner, Val value, Val width);

}  // namespace lcd::codegen
