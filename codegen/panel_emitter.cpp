// A block loads its terms into registers, polls each of its operands once into shared memory, and adds up.

#include "codegen/panel_emitter.h"

#include <bit>

#include "codegen/numbers.h"
#include "dag/stage_layout.h"

namespace lcd::codegen {
namespace {

using dag::PanelAddress;
using dag::PanelChunk;

class PanelEmitter {
 public:
  PanelEmitter(const PackedMemory& memory, const Ticket& ticket)
      : e(memory.e), memory_(memory), variant_(*memory.variant.panels), runs_(ticket.run) {
    const Val warp = e.target().uniform(e, thread_ >> std::countr_zero<unsigned>(lanes_));
    const auto chunk = loadParts(32, 4, PanelWord::Chunks, ticket.number * (variant_.threads / lanes_) + warp);
    firstOperand_ = chunk[0];
    firstPair_ = chunk[1];
    firstResult_ = chunk[2];
    shape_ = chunk[3];
  }

  void run() {
    for (int k = 0; k < dag::kOperandsInFlight; ++k) addresses_.push_back(e.variable(e.integer(32)));
    for (int k = 0; k < variant_.pairs; ++k)
      pairs_.push_back({e.variable(e.integer(32)), {e.variable(type_), e.variable(type_)}});
    loadAddresses(e.i32(0));
    loadPairs(e.i32(0));
    const Variable slot = e.variable(e.i32(-1));
    const Variable output = e.variable(e.i32(-1));
    e.when(field(PanelChunk::kBusy) != 0, [&] {
      const auto result = loadParts(32, 2, PanelWord::Results, firstResult_ + lane_);
      slot.set(result[0]);
      output.set(result[1]);
    });
    const Val gate = takeGate();
    memory_.forEachColumn(runs_, [&](Val column, Val run) {
      memory_.column = column;
      slots_ = memory_.slotsAt(e.pointer(PanelWord::Slots), e.word(PanelWord::SlotCount),
                               dag::slotWordsOf(variant_.type), run);
      if (column) e.when(column != memory_.firstColumn, [&] { rewind(); });
      pass(column ? e.select(column == memory_.firstColumn, gate, e.i32(PanelAddress::kZero)) : gate);
      const Val total = sum();
      e.when(slot.get() != -1, [&] { slots_.publish(slot.get(), encodeSlot(e, total)); });
      e.when(output.get() != -1, [&] { e.store(total, elementAt(output.get(), variant_.outputs, Field::Data)); });
    });
  }

 private:
  struct Pair {
    /// Two of 16 bits.
    Variable places;
    std::array<Variable, 2> coefficients;
  };

  [[nodiscard]] Val field(dag::BitField bits) const { return bits.of(shape_); }

  /// Reads a record of a stream in one load.
  SmallVector<Val> loadParts(unsigned bits, int count, PanelWord stream, Val position) {
    const Val record =
        e.load(mlir::VectorType::get(count, e.integer(bits)), e.pointer(stream), position, Memory::ReadOnly);
    return llvm::map_to_vector(llvm::seq(count),
                               [&](int k) { return e.make<mlir::LLVM::ExtractElementOp>(record, e.i32(k)); });
  }

  /// The first batch has been loaded already.
  void inBatches(Val count, int batch, llvm::function_ref<void(Val)> load, llvm::function_ref<void(Val)> use) {
    const Variable first = e.variable(e.i32(0));
    e.loopWhile(
        [&] {
          use(first.get());
          first.set(first.get() + batch);
          return e.unlikely(first.get() < count);
        },
        [&] { load(first.get()); });
  }

  Val placeOf(Val first, std::size_t k) { return first + thread_ + k * variant_.threads; }
  Val sharedOperand(Val place) {
    return e.at(e.at(e.target().sharedMemory(e), e.i32(dag::kTicketBytes), 1), place, type_);
  }

  void loadAddresses(Val first) {
    for (auto [k, address] : llvm::enumerate(addresses_)) {
      address.set(e.i32(PanelAddress::kZero));
      e.when(placeOf(first, k) < field(PanelChunk::kOperands), [&] {
        address.set(
            e.load(e.integer(32), e.pointer(PanelWord::Operands), firstOperand_ + placeOf(first, k), Memory::ReadOnly));
      });
    }
  }

  void loadPairs(Val first) {
    const int wordBits = std::min<int>(64, bytesOf(type_) * 8);
    const int words = bytesOf(type_) * 8 / wordBits;
    for (auto [k, pair] : llvm::enumerate(pairs_)) {
      pair.places.set(e.i32(0));
      for (const Variable& coefficient : pair.coefficients) coefficient.set(e.constant(type_, 0));
      e.when(first + k < field(PanelChunk::kPairs), [&] {
        const Val position = firstPair_ + (first + k) * lanes_ + lane_;
        pair.places.set(e.load(e.integer(32), e.pointer(PanelWord::Places), position, Memory::ReadOnly));
        const auto parts = loadParts(wordBits, 2 * words, PanelWord::Coefficients, position);
        for (auto [half, coefficient] : llvm::enumerate(pair.coefficients))
          coefficient.set(e.fromWords(type_, llvm::ArrayRef(parts).slice(half * words, words)));
      });
    }
  }

  static Val isSlot(Val address) { return address.below(address.like(PanelAddress::kIndexMask)); }
  Val poll(Val slot, int word) { return e.load(e.integer(64), slots_.address(slot, word), Memory::Relaxed); }

  /// The first thread's first address is the gate, and its place holds the zero.
  Val takeGate() {
    const Val first = addresses_[0].get();
    addresses_[0].set(e.select(thread_ == 0, e.i32(PanelAddress::kZero), first));
    return e.select(thread_ == 0, first, e.i32(PanelAddress::kZero));
  }

  /// Its barrier also keeps one column's operands apart from the last one's.
  void pass(Val gate) {
    e.when(isSlot(gate), [&] { waitWhile(e, Waiters::Lane, [&] { return isPending(poll(gate, 0)); }); });
    e.target().blockBarrier(e);
  }

  /// Brings back the first batches, where later ones have taken their registers.
  void rewind() {
    e.when(e.unlikely(field(PanelChunk::kOperands) > operandsInBatch()), [&] {
      loadAddresses(e.i32(0));
      takeGate();
    });
    e.when(e.unlikely(field(PanelChunk::kPairs) > variant_.pairs), [&] { loadPairs(e.i32(0)); });
  }
  [[nodiscard]] int operandsInBatch() const { return dag::kOperandsInFlight * variant_.threads; }

  Val sum() {
    inBatches(
        field(PanelChunk::kOperands), operandsInBatch(), [&](Val first) { loadAddresses(first); },
        [&](Val first) { fetchOperands(first); });
    e.target().blockBarrier(e);
    const std::array totals{e.variable(e.constant(type_, 0)), e.variable(e.constant(type_, 0))};
    inBatches(
        field(PanelChunk::kPairs), variant_.pairs, [&](Val first) { loadPairs(first); },
        [&](Val first) { addPairs(totals, first); });
    return reduceLanes(e, analysis::Combiner::Sum, plus(totals[0].get(), totals[1].get()),
                       e.i32(1) << field(PanelChunk::kLogWidth));
  }

  Val elementAt(Val address, const std::vector<int>& arrays, Field field) {
    Val chosen = e.toPointer(e.i64(0));
    for (auto [k, array] : llvm::enumerate(arrays)) {
      const Val own = memory_.element(array, field, address & PanelAddress::kIndexMask, type_);
      chosen = k == 0 ? own : e.select((address >> PanelAddress::kArrayShift) == k + 1, own, chosen);
    }
    return chosen;
  }

  void fetchOperands(Val first) {
    SmallVector<SmallVector<Variable, 2>> operands;
    for (const Variable& variable : addresses_) {
      const Val address = variable.get();
      const Val number = e.select(address == PanelAddress::kOne, e.constant(type_, 1), e.constant(type_, 0));
      auto& words = operands.emplace_back();
      for (const Val word : e.toWords(number)) words.push_back(e.variable(word));
      e.when(address.below(e.i32(PanelAddress::kOne)) & ~isSlot(address), [&] {
        const Val value = e.load(type_, elementAt(address, variant_.inputs, Field::Extra));
        for (auto [word, bits] : llvm::zip_equal(words, e.toWords(value))) word.set(bits);
      });
      for (auto [k, word] : llvm::enumerate(words)) e.when(isSlot(address), [&] { word.set(poll(address, k)); });
    }
    const auto forEachPending = [&](auto visit) {
      for (auto [address, words] : llvm::zip_equal(addresses_, operands))
        for (auto [k, word] : llvm::enumerate(words))
          visit(isSlot(address.get()) & isPending(word.get()), address, word, k);
    };
    const auto anyPending = [&] {
      Val any = e.boolean(false);
      forEachPending([&](Val pending, auto&&...) { any = any | pending; });
      return any;
    };
    e.when(e.target().anyLane(e, anyPending()), [&] {
      waitWhile(e, Waiters::Warp, [&] {
        forEachPending([&](Val pending, const Variable& address, const Variable& word, int k) {
          e.when(pending, [&] { word.set(poll(address.get(), k)); });
        });
        return anyPending();
      });
    });
    for (auto [k, words] : llvm::enumerate(operands)) {
      const Val value = e.fromWords(type_, llvm::map_to_vector(words, [](const Variable& word) { return word.get(); }));
      e.when(placeOf(first, k) < field(PanelChunk::kOperands),
             [&] { e.store(value, sharedOperand(placeOf(first, k))); });
    }
  }

  void addPairs(const std::array<Variable, 2>& totals, Val first) {
    const auto add = [&](llvm::ArrayRef<Pair> pairs) {
      for (const Pair& pair : pairs) {
        const std::array places{pair.places.get() & 0xffff, pair.places.get() >> 16};
        for (auto [total, place, coefficient] : llvm::zip_equal(totals, places, pair.coefficients))
          addTo(total, times(coefficient.get(), e.load(type_, sharedOperand(place))));
      }
    };
    const std::size_t half = pairs_.size() / 2;
    add(llvm::ArrayRef(pairs_).take_front(half));
    e.when(first + half < field(PanelChunk::kPairs), [&] { add(llvm::ArrayRef(pairs_).drop_front(half)); });
  }

  Emitter& e;
  PackedMemory memory_;
  const PanelVariant& variant_;
  Val runs_;
  GlobalSlots slots_;
  Type type_ = frontend::mlirType(e.b.getContext(), variant_.type);
  int lanes_ = e.target().lanes();
  Val thread_ = e.target().thread(e);
  Val lane_ = thread_ & (lanes_ - 1);
  Val firstOperand_;
  Val firstPair_;
  Val firstResult_;
  Val shape_;
  SmallVector<Variable> addresses_;
  SmallVector<Pair> pairs_;
};

}  // namespace

void emitPanel(const PackedMemory& memory, const Ticket& ticket) { PanelEmitter(memory, ticket).run(); }

}  // namespace lcd::codegen
