#include "codegen/atomics.h"

#include "codegen/target.h"

namespace lcd::codegen {

namespace LLVM = mlir::LLVM;
using analysis::Combiner;
using LLVM::AtomicBinOp;

Val combineAtomically(Emitter& e, Combiner combiner, Val address, Val term) {
  if (const auto pair = dyn_cast<mlir::ComplexType>(term.getType())) {
    const Val re = combineAtomically(e, combiner, address, e.make<mlir::complex::ReOp>(term));
    const Val im = combineAtomically(e, combiner, e.at(address, e.i64(1), pair.getElementType()),
                                     e.make<mlir::complex::ImOp>(term));
    return e.make<mlir::complex::CreateOp>(pair, re, im);
  }
  const bool isInteger = term.getType().isInteger();
  return e.atomic(combiner == Combiner::Sum   ? isInteger ? AtomicBinOp::add : AtomicBinOp::fadd
                  : combiner == Combiner::Min ? isInteger ? AtomicBinOp::min : AtomicBinOp::fmin
                  : isInteger                 ? AtomicBinOp::max
                                              : AtomicBinOp::fmax,
                  address, term);
}

Val applyAtomically(Emitter& e, detail::Atomic kind, Val address, Val value, Val expected) {
  using enum detail::Atomic;
  if (kind != Exchange && kind != CompareExchange)
    return combineAtomically(e,
                             kind == Add   ? Combiner::Sum
                             : kind == Min ? Combiner::Min
                                           : Combiner::Max,
                             address, value);
  const auto bitsOf = [&](Val number) { return e.toWords(number)[0].as(8 * bytesOf(value.getType())); };
  if (kind == Exchange) return e.fromWords(value.getType(), e.atomic(AtomicBinOp::xchg, address, bitsOf(value)));
  constexpr auto kRelaxed = LLVM::AtomicOrdering::monotonic;
  const Val outcome = e.make<LLVM::AtomicCmpXchgOp>(address, bitsOf(expected), bitsOf(value), kRelaxed, kRelaxed,
                                                    e.target().deviceScope());
  return e.fromWords(value.getType(), e.make<LLVM::ExtractValueOp>(outcome, llvm::ArrayRef<std::int64_t>{0}));
}

}  // namespace lcd::codegen
