#pragma once

// A small language for writing generated functions. It builds scf, arith and llvm operations.

#include "codegen/abi.h"
#include "frontend/arithmetic.h"

namespace lcd::codegen {

class Emitter;
class TargetInfo;

/// A value of generated code. Operators are for integers; comparisons and division are signed, shifts logical.
struct Val : Value {
  Val() = default;
  Val(Emitter& emitter, Value value) : Value(value), emitter(&emitter) {}
  [[nodiscard]] Val like(std::int64_t constant) const;
  /// Zero-extends or truncates.
  [[nodiscard]] Val as(unsigned bits) const;
  [[nodiscard]] Val below(Val limit) const;

  Emitter* emitter = nullptr;
};

#define LCD_DECLARE(op)          \
  Val operator op(Val a, Val b); \
  inline Val operator op(Val a, std::integral auto b) { return a op a.like(b); }
// clang-format off
LCD_DECLARE(+) LCD_DECLARE(-) LCD_DECLARE(*) LCD_DECLARE(/) LCD_DECLARE(&) LCD_DECLARE(|) LCD_DECLARE(<<)
LCD_DECLARE(>>) LCD_DECLARE(<) LCD_DECLARE(>) LCD_DECLARE(>=) LCD_DECLARE(==) LCD_DECLARE(!=)
#undef LCD_DECLARE
Val operator~(Val a);
// clang-format on

/// A mutable local, which LLVM turns back into registers.
class Variable {
 public:
  Variable() = default;
  Variable(Val address, Type type) : address_(address), type_(type) {}
  [[nodiscard]] Val get() const;
  void set(Val value) const;

 private:
  Val address_;
  Type type_;
};

enum class Memory : std::uint8_t {
  Plain,
  /// Nothing writes it while the kernel runs.
  ReadOnly,
  /// Shared memory that other warps write.
  Polled,
  /// Atomic among all threads of the device.
  Relaxed,
  /// Acquire for a load, release for a store.
  Ordered,
};

using Body = llvm::function_ref<void()>;

/// Builds one function, named "entry", in a module of its own.
class Emitter {
 public:
  Emitter(mlir::MLIRContext* context, const TargetInfo& target, int words, int maxThreads = 1);
  /// The module as text, which is also the key under which its machine code is cached.
  [[nodiscard]] std::string finish();

  template <class Op, class... Args>
  Val make(Args&&... args) {
    return {*this, Op::create(b, std::forward<Args>(args)...)->getResult(0)};
  }
  Val wrap(Value value) { return {*this, value}; }
  Type integer(unsigned bits) { return b.getIntegerType(bits); }
  Val constant(Type type, std::int64_t value);
  Val i32(std::int64_t value) { return constant(integer(32), value); }
  Val i64(std::int64_t value) { return constant(integer(64), value); }
  Val boolean(bool value) { return constant(integer(1), value); }
  Val select(Val condition, Val x, Val y) { return make<arith::SelectOp>(condition, x, y); }
  Val min(Val x, Val y) { return make<arith::MinSIOp>(x, y); }
  /// Keeps what the condition guards out of the usual path.
  Val unlikely(Val condition) { return make<mlir::LLVM::ExpectOp>(condition, boolean(false)); }
  Val intrinsic(llvm::StringRef name, Type result, llvm::ArrayRef<Value> arguments = {});
  /// Copies an operation without regions or effects.
  Val copy(Operation* op, llvm::function_ref<Val(Value)> operand);

  Val word(int position);
  Val word(auto name) { return word(static_cast<int>(name)); }
  Val toPointer(Val address) { return make<mlir::LLVM::IntToPtrOp>(globalPointer_, address); }
  Val pointer(auto name) { return toPointer(word(name)); }
  /// The scalar whose bytes start at a word.
  Val scalar(Type type, int position);
  SmallVector<Val> toWords(Val value);
  Val fromWords(Type type, llvm::ArrayRef<Val> words);
  Val callHost(HostCall call, Val first = {}, Val second = {});

  /// A 32-bit index counts as unsigned.
  Val at(Val base, Val index, std::size_t elementBytes);
  Val at(Val base, Val index, Type element);
  Val load(Type type, Val address, Memory memory = Memory::Plain);
  Val load(Type type, Val base, Val index, Memory memory = Memory::Plain) {
    return load(type, at(base, index, type), memory);
  }
  void store(Val value, Val address, Memory memory = Memory::Plain);
  Val atomic(mlir::LLVM::AtomicBinOp op, Val address, Val value);
  void releaseFence();
  Val allocate(std::size_t bytes);
  Variable variable(Type type);
  Variable variable(Val initial);

  void when(Val condition, Body then, Body otherwise = nullptr);
  /// Runs `step` until it gives false.
  void repeat(llvm::function_ref<Val()> step);
  void loopWhile(llvm::function_ref<Val()> condition, Body body);
  void loop(Val begin, Val end, Val step, llvm::function_ref<void(Val)> body);
  /// Within `body`, `leave` skips the rest of it. Lanes must stay together, so this is for a target that has only one.
  void leavable(Body body);
  void leave();
  [[nodiscard]] bool canLeave() const { return exit_.has_value(); }
  /// Shares `count` items among `Blocks` blocks: in turn on a GPU, and as ranges on the CPU.
  void shareAmongBlocks(Val count, llvm::function_ref<void(Val)> body);
  /// Shares `count` items among the teams of `team` threads, in blocks of `threads`.
  void shareAmongTeams(Val count, int threads, int team, llvm::function_ref<void(Val)> body);

  [[nodiscard]] const TargetInfo& target() const { return target_; }
  [[nodiscard]] mlir::LLVM::LLVMFuncOp function() const { return function_; }

  frontend::Builder b;

 private:
  void mark(llvm::StringRef marker);

  const TargetInfo& target_;
  mlir::OwningOpRef<mlir::ModuleOp> module_;
  mlir::LLVM::LLVMFuncOp function_;
  Type globalPointer_;
  int labels_ = 0;
  std::optional<int> exit_;
};

std::size_t bytesOf(Type type);

}  // namespace lcd::codegen
