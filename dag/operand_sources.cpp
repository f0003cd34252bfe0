// Works out where each operand of each kind of node is read from.

#include <unordered_map>

#include "dag/dataflow.h"

namespace lcd::dag {
namespace {

/// Calls `visit(source, position)` for each input of a node, with the input's position in the graph.
void forEachOperand(auto& dataflow, std::size_t node, auto visit) {
  auto& kind = dataflow.kinds[dataflow.nodes[node].kind];
  std::size_t position = dataflow.graph.offsets[node];
  for (auto& source : kind.head) visit(source, position++);
  for (std::size_t term = 0; term < dataflow.nodes[node].terms; ++term)
    for (auto& source : kind.term) visit(source, position++);
}

void forEachSource(Dataflow& dataflow, auto visit) {
  for (NodeKind& kind : dataflow.kinds)
    for (auto* sources : {&kind.head, &kind.term})
      for (OperandSource& source : *sources) visit(source);
}

/// Gives each operand one array, a live one if it reads any. True if some operand reads several.
bool chooseArrays(Dataflow& dataflow) {
  const ElementSpace& elements = dataflow.elements;
  const auto isFixed = [&](int array) { return elements.arrays()[array].fixed; };
  std::unordered_map<const OperandSource*, bool> readsSeveral;
  for (std::size_t node = 0; node < dataflow.nodes.size(); ++node) {
    forEachOperand(dataflow, node, [&](OperandSource& source, std::size_t position) {
      const Ref ref = dataflow.graph.inputs[position];
      source.nodes |= isNode(ref);
      if (isNode(ref) || (source.array >= 0 && elements.holds(source.array, ref))) return;
      if (source.array >= 0) readsSeveral[&source] = true;
      if (source.array < 0 || isFixed(source.array)) source.array = elements.arrayOf(ref);
    });
  }
  bool needsCopies = false;
  forEachSource(dataflow, [&](OperandSource& source) {
    if (source.array >= 0 && !source.nodes && isFixed(source.array))
      source.array = -1;
    else
      needsCopies |= readsSeveral[&source];
  });
  return needsCopies;
}

/// Puts a copy node for each stray element in front of all other nodes.
void insertCopies(Dataflow& dataflow) {
  std::vector<std::size_t> strays;
  for (std::size_t node = 0; node < dataflow.nodes.size(); ++node) {
    forEachOperand(dataflow, node, [&](const OperandSource& source, std::size_t position) {
      const Ref ref = dataflow.graph.inputs[position];
      if (!isNode(ref) && !source.streamed() && !dataflow.elements.holds(source.array, ref)) strays.push_back(position);
    });
  }
  // A constant has no type of its own, so each copy takes the type of the operand that it feeds.
  std::vector<ScalarType> types;
  for (std::size_t node = 0; const std::size_t position : strays) {
    while (dataflow.graph.offsets[node + 1] <= position) ++node;
    const NodeKind& kind = dataflow.kinds[dataflow.nodes[node].kind];
    const std::size_t operand = position - dataflow.graph.offsets[node];
    types.push_back(operand >= kind.head.size()
                        ? dataflow.formulas[kind.fold].operands[1 + (operand - kind.head.size()) % kind.term.size()]
                        : dataflow.formulas[kind.finish < 0 ? kind.fold : kind.finish].operands[operand]);
  }

  Graph graph;
  Buffer<Dataflow::Node> nodes;
  std::unordered_map<std::uint64_t, Ref> copyOf;
  std::vector<Ref> replacements;
  for (std::size_t stray = 0; stray < strays.size(); ++stray) {
    const Ref element = dataflow.graph.inputs[strays[stray]];
    const std::uint8_t kind = dataflow.copyKind(types[stray], dataflow.elements.arrayOf(element), -1);
    const auto [copy, isNew] = copyOf.try_emplace(std::uint64_t{element} << 8 | kind, nodes.size());
    replacements.push_back(copy->second);
    if (!isNew) continue;
    nodes.push_back({kNone, 0, 0, kind});
    graph.inputs.push_back(element);
    graph.closeNode();
  }
  for (Ref& input : dataflow.graph.inputs)
    if (isNode(input)) input += nodes.size();
  for (std::size_t stray = 0; stray < strays.size(); ++stray)
    dataflow.graph.inputs[strays[stray]] = replacements[stray];
  for (std::size_t node = 0; node < dataflow.nodes.size(); ++node) {
    const auto inputs = dataflow.graph.inputsOf(node);
    graph.inputs.insert(graph.inputs.end(), inputs.begin(), inputs.end());
    graph.closeNode();
  }
  dataflow.nodes.insert(dataflow.nodes.begin(), nodes.begin(), nodes.end());
  dataflow.graph = std::move(graph);
}

}  // namespace

void assignSources(Dataflow& dataflow) {
  while (chooseArrays(dataflow)) {
    insertCopies(dataflow);
    forEachSource(dataflow, [](OperandSource& source) { source = {}; });
  }
}

bool readsWhatOthersWrite(const Dataflow& dataflow, int read, int written) {
  const auto gathers = [&](const NodeKind& kind) {
    return std::ranges::count(kind.head, read, &OperandSource::array) ||
           std::ranges::count(kind.term, read, &OperandSource::array);
  };
  if (std::ranges::none_of(dataflow.kinds, gathers) || !std::ranges::count(dataflow.kinds, written, &NodeKind::output))
    return false;
  std::vector<Ref> writerOf(dataflow.elements.arrays()[written].size, kNone);
  for (Ref node = 0; node < dataflow.nodes.size(); ++node)
    if (dataflow.kinds[dataflow.nodes[node].kind].output == written) writerOf[dataflow.nodes[node].outputIndex] = node;
  for (Ref node = 0; node < dataflow.nodes.size(); ++node) {
    for (const Ref input : dataflow.graph.inputsOf(node)) {
      if (isNode(input) || !dataflow.elements.holds(read, input)) continue;
      const Ref writer = writerOf[dataflow.elements.indexIn(read, input)];
      if (writer != kNone && writer != node && !std::ranges::count(dataflow.graph.inputsOf(writer), node)) return true;
    }
  }
  return false;
}

}  // namespace lcd::dag
