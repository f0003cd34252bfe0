// Finds out whether a run may overwrite an element that a node has yet to read.

#include <atomic>
#include <unordered_map>

#include "dag/dataflow.h"

namespace lcd::dag {
namespace {

/// Whether `holds(node, index)` for some element of `array` that a node reads.
bool anyRead(const Dataflow& dataflow, int array, const auto& holds) {
  std::vector<std::uint8_t> inTerms;
  inTerms.reserve(dataflow.kinds.size());
  for (const NodeKind& kind : dataflow.kinds)
    inTerms.push_back(std::ranges::count(kind.term, array, &OperandSource::array) > 0);
  std::atomic<bool> found = false;
  forEachRange(dataflow.nodes.size(), kLightGrain, [&](Ref begin, Ref end) {
    for (Ref node = begin; node < end && !found.load(std::memory_order_relaxed); ++node) {
      const std::uint8_t kind = dataflow.nodes[node].kind;
      const std::span<const Ref> inputs = dataflow.graph.inputsOf(node);
      for (const Ref input : inTerms[kind] ? inputs : inputs.first(dataflow.kinds[kind].head.size()))
        if (!isNode(input) && dataflow.elements.holds(array, input) &&
            holds(node, dataflow.elements.indexIn(array, input)))
          found = true;
    }
  });
  return found;
}

}  // namespace

bool readsWhatOthersWrite(const Dataflow& dataflow, int read, int written) {
  const auto gathers = [&](const NodeKind& kind) {
    return std::ranges::count(kind.head, read, &OperandSource::array) ||
           std::ranges::count(kind.term, read, &OperandSource::array);
  };
  if (std::ranges::none_of(dataflow.kinds, gathers) || !std::ranges::count(dataflow.kinds, written, &NodeKind::output))
    return false;
  const auto writes = [&](Ref node) { return dataflow.kinds[dataflow.nodes[node].kind].output == written; };
  const auto isNotItsOwn = [&](Ref node, std::uint32_t index) {
    return !writes(node) || dataflow.nodes[node].outputIndex != index;
  };
  if (!anyRead(dataflow, read, isNotItsOwn)) return false;
  const auto racesWith = [&](const auto& writerOf) {
    return anyRead(dataflow, read, [&](Ref node, std::uint32_t index) {
      const Ref writer = writerOf(index);
      return writer != kNone && writer != node && !std::ranges::count(dataflow.graph.inputsOf(writer), node);
    });
  };
  // Each launch of a host loop has a small graph, which must not cost as much as the whole array.
  constexpr std::size_t kSparse = 64;
  const std::size_t size = dataflow.elements.arrays()[written].size;
  if (dataflow.nodes.size() < size / kSparse) {
    std::unordered_map<std::uint32_t, Ref> writers;
    for (Ref node = 0; node < dataflow.nodes.size(); ++node)
      if (writes(node)) writers[dataflow.nodes[node].outputIndex] = node;
    return racesWith([&](std::uint32_t index) { return writers.contains(index) ? writers.at(index) : kNone; });
  }
  Buffer<Ref> writers = filledBuffer(size, kNone);
  forEachIndex(dataflow.nodes.size(), kLightGrain, [&](Ref node) {
    if (writes(node)) writers[dataflow.nodes[node].outputIndex] = node;
  });
  return racesWith([&](std::uint32_t index) { return writers[index]; });
}

}  // namespace lcd::dag
