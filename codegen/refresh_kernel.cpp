#include "codegen/fixed_elements.h"
#include "codegen/generators.h"

namespace lcd::codegen {

std::string generateRefreshKernel(const frontend::Program& program, const RefreshVariant& variant) {
  const frontend::Signature& signature = program.signature();
  Emitter e(program.context(), targetInfo(variant.target), wordOfScalar(signature, 0), variant.threads);
  // Constants are copied as integers, whatever they mean.
  const Type cellType = mlir::VectorType::get(variant.coefficientBytes / 4, e.integer(32));

  e.shareAmongTeams(e.word(KernelWord::End), variant.threads, 1, [&](Val position) {
    const Val ref = e.load(e.integer(32), e.pointer(RefreshWord::Refs), position, Memory::ReadOnly).as(64);
    const Val cell = e.at(e.pointer(RefreshWord::Coefficients), position, cellType);
    withFixedElement(
        e, signature, ref, [](Type) { return true; },
        [&](Type type, Val address) { e.store(e.load(type ? type : cellType, address), cell); });
  });
  return e.finish();
}

}  // namespace lcd::codegen
