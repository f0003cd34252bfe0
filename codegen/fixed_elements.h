#pragma once

#include "codegen/emitter.h"
#include "dag/packed_layout.h"

namespace lcd::codegen {

/// Calls `use(type, address)` for the coefficient that the 64-bit `ref` names, or with a null type for a constant.
/// `kNone` is the constant zero, which comes first. Only arrays whose type `isWanted` are tried.
inline void withFixedElement(Emitter& e, const frontend::Signature& signature, Val ref, auto isWanted, auto use) {
  const Val constant = ref - e.word(RefreshWord::FirstConstant);
  e.when(constant >= 0, [&] {
    const Val index = e.select(ref == dag::kNone, e.i64(0), constant);
    use(Type(), e.at(e.pointer(RefreshWord::Constants), index, dag::kConstantBytes));
  });
  for (const frontend::Entity& entity : signature.entities) {
    const Type type = frontend::mlirType(e.b.getContext(), entity.type);
    if (entity.role != Role::Fixed || !isWanted(type)) continue;
    const Val index = ref - e.word(wordOf(entity, Field::Extra));
    e.when(index.below(e.word(wordOf(entity, Field::Size))),
           [&] { use(type, e.at(e.pointer(wordOf(entity, Field::Data)), index, type)); });
  }
}

}  // namespace lcd::codegen
