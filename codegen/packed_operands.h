#pragma once

// How a lane of a packed kernel gets its operands: from the streams, then from arrays and slots.

#include "codegen/kernel_variants.h"
#include "codegen/signals.h"
#include "dag/packed_layout.h"

namespace lcd::codegen {

/// What the chunks of a block share.
struct PackedMemory {
  [[nodiscard]] Val tileSlot(Val slot, int word) const;
  [[nodiscard]] Val loadIndex(Val position) const;
  /// The address of an element of an entity, or with the two numbers after theirs of a constant or a seed.
  [[nodiscard]] Val element(int array, Field field, Val index, Type type) const;
  /// This column's part of some slots.
  [[nodiscard]] GlobalSlots slotsAt(Val base, Val count, int words, Val run) const;
  /// Calls `body(column, run)` for the block's columns in turn. Each counts its runs in a bit of `runs`.
  void forEachColumn(Val runs, llvm::function_ref<void(Val, Val)> body) const;

  Emitter& e;
  const frontend::Signature& signature;
  const PackedVariant& variant;
  /// The block's columns, and the one at hand. They are null unless the kernel takes many.
  Val firstColumn;
  Val columnCount;
  Val column;
  GlobalSlots globalSlots;
};

/// The operands of a head or of one term, in a lane's registers.
class Operands {
 public:
  using PositionOfRow = llvm::function_ref<Val(int)>;

  /// Operands of an idle lane are `padding`.
  Operands(const PackedMemory& memory, std::span<const dag::OperandSource> sources, mlir::TypeRange types, int padding);

  /// Reads the streams, if `active`.
  void load(Val active, PositionOfRow indexAt, PositionOfRow coefficientAt) const;
  /// Starts the reads that depend on the indices and do not wait.
  void gather() const;
  /// Keeps all of that ahead of any wait.
  void pin() const;
  /// False for padding.
  [[nodiscard]] Val isPresent() const { return firstIndex_.get() != -1; }
  /// One that comes from a node is valid only after `await`.
  [[nodiscard]] Val value(std::size_t position) const;

  /// Waits until every lane of the warp has all operands of all `groups`.
  static void await(const PackedMemory& memory, llvm::ArrayRef<const Operands*> groups);
  /// Asks other tiles once more for what is pending, without waiting for the answers.
  static void askAgain(const PackedMemory& memory, llvm::ArrayRef<const Operands*> groups);

 private:
  struct Operand {
    dag::OperandSource source;
    Type type;
    Variable index;
    /// The value itself, or the words of its slot if it may come from a node.
    Variable value;
    SmallVector<Variable, 2> words;
  };
  static void poll(const PackedMemory& memory, llvm::ArrayRef<const Operand*> operands, dag::Place place);

  const PackedMemory& memory_;
  Emitter& e;
  int padding_;
  Variable firstIndex_;
  SmallVector<Operand, 2> operands_;
};

}  // namespace lcd::codegen
