#include "dag/dataflow.h"

#include <tuple>

namespace lcd::dag {

std::uint8_t Dataflow::numberOf(NodeKind kind) {
  const auto identity = [](const NodeKind& k) {
    return std::tie(k.finish, k.fold, k.foldedOperand, k.output, k.copiedArray);
  };
  const auto known = std::ranges::find(kinds, identity(kind), identity);
  if (known != kinds.end()) return static_cast<std::uint8_t>(known - kinds.begin());
  if (kinds.size() == kMaxKinds) throw TooLarge("over 256 kinds of computation in a run of mapped loops", "function");
  kind.head.resize(kind.finish < 0 ? 1 : formulas[kind.finish].operands.size());
  kind.term.resize(kind.fold < 0 ? 0 : formulas[kind.fold].operands.size() - 1);
  kinds.push_back(std::move(kind));
  return static_cast<std::uint8_t>(kinds.size() - 1);
}

std::uint8_t Dataflow::copyKind(ScalarType type, int from, int to) {
  const auto copy = std::ranges::find_if(formulas, [&](auto& shape) { return shape.copies && shape.result == type; });
  return numberOf({.finish = static_cast<int>(copy - formulas.begin()), .output = to, .copiedArray = from});
}

}  // namespace lcd::dag
