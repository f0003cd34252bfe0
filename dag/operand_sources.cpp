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

/// What one operand of a kind has been seen to read.
struct Seen {
  void add(int other, const ElementSpace& elements) {
    several |= source.array >= 0 && source.array != other;
    if (source.array < 0 || elements.arrays()[source.array].fixed) source.array = other;
    first = elements.refOf(source.array, 0);
    size = elements.arrays()[source.array].size;
  }
  void note(Ref ref, const ElementSpace& elements) {
    if (!isNode(ref)) {
      if (ref - first >= size) add(elements.arrayOf(ref), elements);
    } else if (!source.nodes) {
      source.nodes = true;
    }
  }

  OperandSource source;
  bool several = false;
  Ref first = 0;
  std::uint32_t size = 0;
};

/// For each kind, its head's operands and then a term's.
using SeenByKind = std::vector<Buffer<Seen>>;

SeenByKind observe(const Dataflow& dataflow, std::size_t begin, std::size_t end) {
  SeenByKind seen;
  for (const NodeKind& kind : dataflow.kinds) seen.emplace_back(kind.head.size() + kind.term.size());
  for (std::size_t node = begin; node < end; ++node) {
    const std::span<const Ref> inputs = dataflow.graph.inputsOf(node);
    const std::size_t heads = dataflow.kinds[dataflow.nodes[node].kind].head.size();
    const std::span<Seen> operands = seen[dataflow.nodes[node].kind];
    for (std::size_t operand = 0; const Ref input : inputs) {
      operands[operand].note(input, dataflow.elements);
      operand = operand + 1 < operands.size() ? operand + 1 : heads;
    }
  }
  return seen;
}

/// Gives each operand one array, a live one if it reads any. True if some operand reads several.
bool chooseArrays(Dataflow& dataflow) {
  const Parts parts(dataflow.nodes.size(), grainFor(dataflow.nodes.size(), dataflow.graph.inputs.size()));
  std::vector<SeenByKind> ofPart(parts.size());
  parts.forEach(
      [&](std::size_t part, std::size_t begin, std::size_t end) { ofPart[part] = observe(dataflow, begin, end); });
  bool needsCopies = false;
  for (std::size_t number = 0; number < dataflow.kinds.size(); ++number) {
    NodeKind& kind = dataflow.kinds[number];
    for (std::size_t operand = 0; operand < kind.head.size() + kind.term.size(); ++operand) {
      Seen all;
      for (const SeenByKind& seen : ofPart) {
        const Seen& here = seen[number][operand];
        all.source.nodes |= here.source.nodes;
        all.several |= here.several;
        if (here.source.array >= 0) all.add(here.source.array, dataflow.elements);
      }
      if (all.source.array >= 0 && !all.source.nodes && dataflow.elements.arrays()[all.source.array].fixed)
        all.source.array = -1;
      else
        needsCopies |= all.several;
      (operand < kind.head.size() ? kind.head[operand] : kind.term[operand - kind.head.size()]) = all.source;
    }
  }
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
  while (chooseArrays(dataflow)) insertCopies(dataflow);
}

}  // namespace lcd::dag
