#include "codegen/emitter.h"

#include "codegen/jumps.h"
#include "codegen/target.h"
#include "lcd/error.h"

namespace lcd::codegen {
namespace {

namespace LLVM = mlir::LLVM;
namespace complex = mlir::complex;

Val compare(arith::CmpIPredicate predicate, Val a, Val b) { return a.emitter->make<arith::CmpIOp>(predicate, a, b); }

Type partOf(Type type) {
  const auto pair = dyn_cast<mlir::ComplexType>(type);
  return pair ? pair.getElementType() : Type();
}

LLVM::AtomicOrdering orderingOf(Memory memory, LLVM::AtomicOrdering ordered) {
  return memory == Memory::Ordered   ? ordered
         : memory == Memory::Relaxed ? LLVM::AtomicOrdering::monotonic
                                     : LLVM::AtomicOrdering::not_atomic;
}

}  // namespace

std::size_t bytesOf(Type type) {
  if (const auto vector = dyn_cast<mlir::VectorType>(type))
    return vector.getNumElements() * bytesOf(vector.getElementType());
  return type.isInteger(16) ? 2 : lcd::bytesOf(frontend::scalarType(type));
}

Val Val::like(std::int64_t constant) const { return emitter->constant(getType(), constant); }
Val Val::below(Val limit) const { return compare(arith::CmpIPredicate::ult, *this, limit); }
Val Val::as(unsigned bits) const {
  const unsigned own = getType().getIntOrFloatBitWidth();
  if (own == bits) return *this;
  const Type type = emitter->integer(bits);
  return own < bits ? emitter->make<arith::ExtUIOp>(type, *this) : emitter->make<arith::TruncIOp>(type, *this);
}

Val operator+(Val a, Val b) { return a.emitter->make<arith::AddIOp>(a, b); }
Val operator-(Val a, Val b) { return a.emitter->make<arith::SubIOp>(a, b); }
Val operator*(Val a, Val b) { return a.emitter->make<arith::MulIOp>(a, b); }
Val operator/(Val a, Val b) { return a.emitter->make<arith::DivSIOp>(a, b); }
Val operator&(Val a, Val b) { return a.emitter->make<arith::AndIOp>(a, b); }
Val operator|(Val a, Val b) { return a.emitter->make<arith::OrIOp>(a, b); }
Val operator<<(Val a, Val b) { return a.emitter->make<arith::ShLIOp>(a, b); }
Val operator>>(Val a, Val b) { return a.emitter->make<arith::ShRUIOp>(a, b); }
Val operator<(Val a, Val b) { return compare(arith::CmpIPredicate::slt, a, b); }
Val operator>(Val a, Val b) { return compare(arith::CmpIPredicate::sgt, a, b); }
Val operator>=(Val a, Val b) { return compare(arith::CmpIPredicate::sge, a, b); }
Val operator==(Val a, Val b) { return compare(arith::CmpIPredicate::eq, a, b); }
Val operator!=(Val a, Val b) { return compare(arith::CmpIPredicate::ne, a, b); }
Val operator~(Val a) { return a.emitter->make<arith::XOrIOp>(a, a.like(-1)); }

Val Variable::get() const { return address_.emitter->load(type_, address_); }
void Variable::set(Val value) const { address_.emitter->store(value, address_); }

Emitter::Emitter(mlir::MLIRContext* context, const TargetInfo& target, int words, int maxThreads)
    : b(mlir::UnknownLoc::get(context), context),
      target_(target),
      module_(mlir::ModuleOp::create(b.getLoc())),
      globalPointer_(LLVM::LLVMPointerType::get(context, target.globalSpace())) {
  if (words > kMaxWords)
    throw InputError("the mapped loops use too many scalars from outside them; put some in an array");
  b.setInsertionPointToStart(module_->getBody());
  function_ = target.declareEntry(*this, words, maxThreads);
  function_.setNoUnwind(true);
  b.setInsertionPointToStart(function_.addEntryBlock(b));
  b.setInsertionPoint(LLVM::ReturnOp::create(b, mlir::ValueRange()));
}

std::string Emitter::finish() { return ir::print(*module_); }

Val Emitter::constant(Type type, std::int64_t value) {
  return wrap(type.isInteger() ? frontend::integerConstant(b, type, value)
                               : frontend::numberConstant(b, type, static_cast<double>(value)));
}

Val Emitter::intrinsic(llvm::StringRef name, Type result, llvm::ArrayRef<Value> arguments) {
  if (result) return make<LLVM::CallIntrinsicOp>(result, b.getStringAttr(name), arguments);
  LLVM::CallIntrinsicOp::create(b, b.getStringAttr(name), arguments);
  return {};
}

Val Emitter::copy(Operation* op, llvm::function_ref<Val(Value)> operand) {
  mlir::IRMapping mapping;
  for (const Value value : op->getOperands()) mapping.map(value, Value(operand(value)));
  return wrap(b.clone(*op, mapping)->getResult(0));
}

Val Emitter::word(int position) { return target_.word(*this, position); }

Val Emitter::scalar(Type type, int position) {
  return bytesOf(type) > 8 ? fromWords(type, {word(position), word(position + 1)}) : fromWords(type, word(position));
}

SmallVector<Val> Emitter::toWords(Val value) {
  const Type type = value.getType();
  if (type.isInteger()) return {value.as(64)};
  if (type.isFloat()) return {make<arith::BitcastOp>(integer(type.getIntOrFloatBitWidth()), value).as(64)};
  const Val re = toWords(make<complex::ReOp>(value))[0];
  const Val im = toWords(make<complex::ImOp>(value))[0];
  return bytesOf(type) > 8 ? SmallVector<Val>{re, im} : SmallVector<Val>{re | im << 32};
}

Val Emitter::fromWords(Type type, llvm::ArrayRef<Val> words) {
  if (type.isInteger()) return words[0].as(type.getIntOrFloatBitWidth());
  if (type.isFloat()) return make<arith::BitcastOp>(type, words[0].as(type.getIntOrFloatBitWidth()));
  const Val re = fromWords(partOf(type), words[0]);
  return make<complex::CreateOp>(type, re, fromWords(partOf(type), bytesOf(type) > 8 ? words[1] : words[0] >> 32));
}

Val Emitter::callHost(HostCall call, Val first, Val second) {
  const Type wordType = integer(64);
  const auto type = LLVM::LLVMFunctionType::get(wordType, {wordType, wordType, wordType, wordType});
  const SmallVector<Value> operands{pointer(HostWord::Callback), word(HostWord::Context), i64(static_cast<int>(call)),
                                    first ? first : i64(0), second ? second : i64(0)};
  return make<LLVM::CallOp>(type, operands);
}

Val Emitter::at(Val base, Val index, std::size_t elementBytes) {
  const Type element = LLVM::LLVMArrayType::get(integer(8), elementBytes);
  return make<LLVM::GEPOp>(base.getType(), element, base, mlir::ValueRange{index.as(64)});
}
Val Emitter::at(Val base, Val index, Type element) { return at(base, index, bytesOf(element)); }

Val Emitter::load(Type type, Val address, Memory memory) {
  if (const Type part = partOf(type)) {
    const Val re = load(part, address, memory);
    return make<complex::CreateOp>(type, re, load(part, address, i64(1), memory));
  }
  const auto ordering = orderingOf(memory, LLVM::AtomicOrdering::acquire);
  return make<LLVM::LoadOp>(type, address, bytesOf(type), memory == Memory::Polled, false, memory == Memory::ReadOnly,
                            false, ordering, ordering == LLVM::AtomicOrdering::not_atomic ? "" : target_.deviceScope());
}

void Emitter::store(Val value, Val address, Memory memory) {
  if (const Type part = partOf(value.getType())) {
    store(make<complex::ReOp>(value), address, memory);
    store(make<complex::ImOp>(value), at(address, i64(1), part), memory);
    return;
  }
  const auto ordering = orderingOf(memory, LLVM::AtomicOrdering::release);
  LLVM::StoreOp::create(b, value, address, bytesOf(value.getType()), memory == Memory::Polled, false, false, ordering,
                        ordering == LLVM::AtomicOrdering::not_atomic ? "" : target_.deviceScope());
}

Val Emitter::atomic(LLVM::AtomicBinOp op, Val address, Val value) {
  // Always relaxed: NVPTX drops any stronger ordering here, so callers add a fence.
  return make<LLVM::AtomicRMWOp>(op, address, value, LLVM::AtomicOrdering::monotonic, target_.deviceScope());
}

void Emitter::releaseFence() { LLVM::FenceOp::create(b, LLVM::AtomicOrdering::release, target_.deviceScope()); }

Val Emitter::allocate(std::size_t bytes) {
  const mlir::OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(&function_.front());
  return make<LLVM::AllocaOp>(LLVM::LLVMPointerType::get(b.getContext(), target_.privateSpace()), integer(8),
                              i32(bytes), 16);
}

Variable Emitter::variable(Type type) { return {allocate(bytesOf(type)), type}; }

Variable Emitter::variable(Val initial) {
  const Variable result = variable(initial.getType());
  result.set(initial);
  return result;
}

void Emitter::when(Val condition, Body then, Body otherwise) {
  auto branch = scf::IfOp::create(b, condition, static_cast<bool>(otherwise));
  const mlir::OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(branch.thenYield());
  then();
  if (!otherwise) return;
  b.setInsertionPoint(branch.elseYield());
  otherwise();
}

void Emitter::repeat(llvm::function_ref<Val()> step) {
  loopWhile(step, [] {});
}

void Emitter::loopWhile(llvm::function_ref<Val()> condition, Body body) {
  auto loop = scf::WhileOp::create(b, mlir::TypeRange(), mlir::ValueRange());
  const mlir::OpBuilder::InsertionGuard guard(b);
  b.createBlock(&loop.getBefore());
  scf::ConditionOp::create(b, condition(), mlir::ValueRange());
  b.createBlock(&loop.getAfter());
  body();
  scf::YieldOp::create(b);
}

void Emitter::loop(Val begin, Val end, Val step, llvm::function_ref<void(Val)> body) {
  auto loop = scf::ForOp::create(b, begin, end, step);
  const mlir::OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  body(wrap(loop.getInductionVar()));
}

void Emitter::leavable(Body body) {
  const std::optional<int> outer = std::exchange(exit_, labels_++);
  // In a region of its own, no value of the body can be used after the label.
  when(boolean(true), body);
  mark(kLabel);
  exit_ = outer;
}

void Emitter::leave() { mark(kJump); }

void Emitter::mark(llvm::StringRef marker) {
  auto declared = module_->lookupSymbol<LLVM::LLVMFuncOp>(marker);
  if (!declared) {
    const mlir::OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(function_);
    declared = LLVM::LLVMFuncOp::create(
        b, marker, LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(b.getContext()), {integer(32)}));
  }
  LLVM::CallOp::create(b, declared, Value(i32(exit_.value())));
}

void Emitter::shareAmongTeams(Val count, int threads, int team, llvm::function_ref<void(Val)> body) {
  const int teams = threads / team;
  shareAmongBlocks((count + (teams - 1)) / teams, [&](Val group) {
    const Val item = group * teams + (target_.thread(*this) / team).as(64);
    when(item < count, [&] { body(item); });
  });
}

void Emitter::shareAmongBlocks(Val count, llvm::function_ref<void(Val)> body) {
  const Val blocks = word(KernelWord::Blocks);
  const Val block = target_.block(*this).as(64);
  if (target_.lanes() > 1) return loop(block, count, blocks, body);
  const Val share = (count + blocks - 1) / blocks;
  loop(block * share, min(count, (block + 1) * share), i64(1), body);
}

}  // namespace lcd::codegen
