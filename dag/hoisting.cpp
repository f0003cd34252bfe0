#include "dag/hoisting.h"

namespace lcd::dag {
namespace {

enum class Fate : std::uint8_t { Stays, Hoisted, StoredToo, Dissolved };

/// A copy that only brought an element to another array's operand dissolves, as the operands are assigned anew.
Fate fateIfFixed(const Dataflow& dataflow, const NodeKind& kind) {
  const auto isLive = [&](int formula) { return formula >= 0 && dataflow.formulas[formula].readsLiveScalar; };
  if (kind.output >= 0 || dataflow.checks(kind) || isLive(kind.finish) || isLive(kind.fold)) return Fate::Stays;
  return kind.copiedArray >= 0 ? Fate::Dissolved : Fate::Hoisted;
}

/// Empty unless some node with inputs is hoisted.
std::vector<Fate> decideFates(const Dataflow& dataflow) {
  std::vector<Fate> ofKind;
  ofKind.reserve(dataflow.kinds.size());
  for (const NodeKind& kind : dataflow.kinds) ofKind.push_back(fateIfFixed(dataflow, kind));
  if (!std::ranges::count(ofKind, Fate::Hoisted)) return {};
  std::vector<Fate> fates(dataflow.nodes.size(), Fate::Stays);
  const ElementSpace& elements = dataflow.elements;
  const auto isFixed = [&](Ref input) {
    return isNode(input) ? fates[input] != Fate::Stays : elements.arrays()[elements.arrayOf(input)].fixed;
  };
  bool gains = false;
  for (Ref node = 0; node < fates.size(); ++node) {
    const auto inputs = dataflow.graph.inputsOf(node);
    const Fate fate = ofKind[dataflow.nodes[node].kind];
    if (fate == Fate::Stays || !std::ranges::all_of(inputs, isFixed)) continue;
    fates[node] = fate;
    gains |= fate == Fate::Hoisted && !inputs.empty();
  }
  if (!gains) return {};
  for (Ref node = 0; node < fates.size(); ++node)
    for (const Ref input : dataflow.graph.inputsOf(node))
      if (fates[node] == Fate::Stays && isNode(input) && fates[input] == Fate::Hoisted) fates[input] = Fate::StoredToo;
  return fates;
}

}  // namespace

std::optional<Dataflow> hoistFixedNodes(Dataflow& dataflow) {
  const std::vector<Fate> fates = decideFates(dataflow);
  if (fates.empty()) return std::nullopt;
  const auto& arrays = dataflow.elements.arrays();
  const int constants = static_cast<int>(arrays.size()) - 1;
  ElementSpace elements;
  for (const ElementSpace::Array& array : arrays)
    elements.add(array.size + (&array == &arrays.back() ? std::ranges::count(fates, Fate::StoredToo) : 0), array.type,
                 array.fixed);

  Dataflow hoisted{dataflow.formulas, elements};
  Dataflow rest{dataflow.formulas, elements};
  // What each node has become, for the nodes of either graph.
  std::vector<Ref> inHoisted(fates.size());
  std::vector<Ref> inRest(fates.size());
  std::uint32_t nextConstant = arrays.back().size;
  for (Ref number = 0; number < fates.size(); ++number) {
    const auto inputs = dataflow.graph.inputsOf(number);
    if (fates[number] == Fate::Dissolved) {
      inHoisted[number] = inRest[number] = inputs[0];
      continue;
    }
    Dataflow& home = fates[number] == Fate::Stays ? rest : hoisted;
    std::vector<Ref>& names = fates[number] == Fate::Stays ? inRest : inHoisted;
    Dataflow::Node node = dataflow.nodes[number];
    const NodeKind& kind = dataflow.kinds[node.kind];
    const bool isStored = fates[number] == Fate::StoredToo;
    node.kind = home.numberOf(
        {kind.finish, kind.fold, kind.foldedOperand, isStored ? constants : kind.output, kind.copiedArray});
    home.kinds[node.kind].sharesTerms |= node.terms > kUsualTail;
    if (isStored) inRest[number] = elements.refOf(constants, node.outputIndex = nextConstant++);
    names[number] = home.nodes.size();
    home.nodes.push_back(node);
    for (const Ref input : inputs) home.graph.inputs.push_back(isNode(input) ? names[input] : input);
    home.graph.closeNode();
  }
  assignSources(hoisted);
  assignSources(rest);
  dataflow = std::move(rest);
  return hoisted;
}

}  // namespace lcd::dag
