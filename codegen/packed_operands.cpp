#include "codegen/packed_operands.h"

namespace lcd::codegen {
namespace {

using dag::Place;

Val isAt(Val index, Place place) { return (index >> dag::kPlaceShift) == static_cast<int>(place); }

}  // namespace

Val PackedMemory::tileSlot(Val slot, int word) const {
  const Val offset = slot * (variant.slotWords * sizeof(Word)) + (dag::kTicketBytes + word * sizeof(Word));
  return e.at(e.target().sharedMemory(e), offset, 1);
}

Val PackedMemory::loadIndex(Val position) const {
  return e.load(e.integer(32), e.pointer(PackedWord::Indices), position, Memory::ReadOnly);
}

Val PackedMemory::element(int array, Field field, Val index, Type type) const {
  if (array == std::ssize(signature.entities))
    return e.at(e.pointer(PackedWord::Constants), index, dag::kConstantBytes);
  if (array > std::ssize(signature.entities)) return e.at(e.pointer(PanelWord::Seeds), index, type);
  const frontend::Entity& entity = signature.entities[array];
  const Val base = e.pointer(wordOf(entity, field));
  if (!column) return e.at(base, index, type);
  const Val strides = e.word(wordOf(entity, Field::Size));
  return e.at(e.at(base, column.as(64) * (strides >> 32), type), index.as(64) * strides.as(32).as(64), type);
}

GlobalSlots PackedMemory::slotsAt(Val base, Val count, int words, Val run) const {
  return {e, column ? e.at(base, column.as(64) * count, 2 * words * sizeof(Word)) : base, count, words, run};
}

void PackedMemory::forEachColumn(Val runs, llvm::function_ref<void(Val, Val)> body) const {
  if (!firstColumn) return body({}, runs);
  e.loop(e.i32(0), columnCount, e.i32(1), [&](Val k) { body(firstColumn + k, runs >> k); });
}

/// Each register gets a value here. Otherwise one that a branch skips would stay live through all kinds of chunk.
Operands::Operands(const PackedMemory& memory, std::span<const dag::OperandSource> sources, mlir::TypeRange types,
                   int padding)
    : memory_(memory), e(memory.e), padding_(padding), firstIndex_(e.variable(e.i32(-1))) {
  for (auto [source, type] : llvm::zip(sources, types)) {
    Operand& operand =
        operands_.emplace_back(Operand{source, type, e.variable(e.i32(-1)), e.variable(e.constant(type, padding))});
    for (int word = 0; source.nodes && word < dag::slotWordsOf(frontend::scalarType(type)); ++word)
      operand.words.push_back(e.variable(e.i64(0)));
  }
}

void Operands::load(Val active, PositionOfRow indexAt, PositionOfRow coefficientAt) const {
  firstIndex_.set(e.i32(-1));
  for (const Operand& operand : operands_) {
    operand.index.set(e.i32(-1));
    operand.value.set(e.constant(operand.type, padding_));
  }
  e.when(active, [&] {
    firstIndex_.set(memory_.loadIndex(indexAt(0)));
    int indexRow = 0;
    int coefficientRow = 0;
    for (const Operand& operand : operands_) {
      if (operand.source.streamed()) {
        const Val cell = e.at(e.pointer(PackedWord::Coefficients), coefficientAt(coefficientRow++),
                              memory_.variant.coefficientBytes);
        operand.value.set(e.load(operand.type, cell, Memory::ReadOnly));
      } else {
        operand.index.set(memory_.loadIndex(indexAt(indexRow++)));
      }
    }
  });
}

void Operands::gather() const {
  for (const Operand& operand : operands_) {
    const Val index = operand.index.get();
    for (const Variable& word : operand.words) word.set(e.i64(0));
    if (operand.source.array >= 0) {
      e.when(operand.source.nodes ? isAt(index, Place::Array) : index != -1, [&] {
        const Val address = memory_.element(operand.source.array, Field::Extra, index & dag::kIndexMask, operand.type);
        operand.value.set(e.load(operand.type, address));
        for (auto [word, bits] : llvm::zip(operand.words, encodeSlot(e, operand.value.get()))) word.set(bits);
      });
    }
    if (!operand.source.nodes || memory_.variant.seeds) continue;
    e.when(isAt(index, Place::GlobalSlot), [&] {
      for (auto [k, word] : llvm::enumerate(operand.words))
        word.set(e.load(e.integer(64), memory_.globalSlots.address(index & dag::kIndexMask, k),
                        memory_.variant.syncFree ? Memory::Relaxed : Memory::Plain));
    });
  }
}

void Operands::pin() const {
  for (const Operand& operand : operands_)
    if (!operand.source.nodes)
      for (const Val word : e.toWords(operand.value.get())) e.target().pin(e, word);
}

Val Operands::value(std::size_t position) const {
  const Operand& operand = operands_[position];
  if (!operand.source.nodes) return operand.value.get();
  return decodeSlot(e, operand.type,
                    llvm::map_to_vector(operand.words, [](const Variable& word) { return word.get(); }));
}

void Operands::poll(const PackedMemory& memory, llvm::ArrayRef<const Operand*> operands, Place place) {
  Emitter& e = memory.e;
  const bool inTile = place == Place::TileSlot;
  const auto anyPending = [&] {
    Val pending = e.boolean(false);
    for (const Operand* operand : operands)
      for (const Variable& word : operand->words) pending = pending | isPending(word.get());
    return pending;
  };
  const auto wait = [&] {
    SmallVector<std::pair<Variable, Val>> words;
    for (const Operand* operand : operands) {
      const Val index = operand->index.get();
      for (auto [k, word] : llvm::enumerate(operand->words)) {
        if (inTile) word.set(e.select(isAt(index, place), pendingWord(e), word.get()));
        words.emplace_back(word,
                           inTile ? memory.tileSlot(index, k) : memory.globalSlots.address(index & dag::kIndexMask, k));
      }
    }
    waitWhile(e, Waiters::Warp, [&] {
      for (const auto& [word, address] : words)
        e.when(isPending(word.get()),
               [&] { word.set(e.load(e.integer(64), address, inTile ? Memory::Polled : Memory::Relaxed)); });
      return anyPending();
    });
  };
  // `gather` has asked for the global slots once, and that is usually enough.
  if (inTile)
    wait();
  else
    e.when(e.target().anyLane(e, anyPending()), wait);
}

void Operands::askAgain(const PackedMemory& memory, llvm::ArrayRef<const Operands*> groups) {
  if (!memory.variant.syncFree) return;
  Emitter& e = memory.e;
  for (const Operands* group : groups)
    for (const Operand& operand : group->operands_)
      for (auto [k, word] : llvm::enumerate(operand.words))
        e.when(isPending(word.get()), [&] {
          const Val slot = operand.index.get() & dag::kIndexMask;
          word.set(e.load(e.integer(64), memory.globalSlots.address(slot, k), Memory::Relaxed));
        });
}

void Operands::await(const PackedMemory& memory, llvm::ArrayRef<const Operands*> groups) {
  SmallVector<const Operand*> fromNodes;
  for (const Operands* group : groups)
    for (const Operand& operand : group->operands_)
      if (operand.source.nodes) fromNodes.push_back(&operand);
  if (fromNodes.empty() || !memory.variant.syncFree) return;
  poll(memory, fromNodes, Place::GlobalSlot);
  poll(memory, fromNodes, Place::TileSlot);
}

}  // namespace lcd::codegen
