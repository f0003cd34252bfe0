#include "dag/stage_rows.h"

#include <numeric>
#include <set>

namespace lcd::dag {
namespace {

constexpr std::size_t kSeedsPerNode = 15;
constexpr auto kOne = static_cast<std::uint32_t>(KnownValue::One);

constexpr std::uint32_t bitOf(std::uint32_t column) { return 1U << column % RowWord::kBits; }

/// Throws unless a `PanelAddress` can name all that the nodes read and write.
void checkAddresses(const Dataflow& dataflow, const Linearity& linearity) {
  std::set<int> inputs;
  std::set<int> outputs;
  for (const NodeKind& kind : dataflow.kinds) {
    outputs.insert(kind.output);
    for (const auto* sources : {&kind.head, &kind.term})
      for (const OperandSource& source : *sources) inputs.insert(linearity.computesSeeds ? -1 : source.array);
  }
  const auto isHuge = [&](int array) { return dataflow.elements.arrays()[array].size > PanelAddress::kIndexMask; };
  for (std::set<int>* arrays : {&inputs, &outputs}) {
    arrays->erase(-1);
    if (arrays->size() > PanelAddress::kMaxArrays || std::ranges::any_of(*arrays, isHuge))
      throw TooLarge("over 13 arrays, or over 2^28 elements in one, to stage");
  }
}

}  // namespace

StageRows::StageRows(const Dataflow& dataflow, const Linearity& linearity, const Regions& regions, std::size_t operands)
    : rowOf(dataflow.nodes.size()), dataflow_(dataflow), regions_(regions), operands_(operands) {
  const std::size_t nodes = dataflow.nodes.size();
  if (nodes * (kSeedsPerNode + 1) > PanelAddress::kIndexMask) throw TooLarge("over 2^24 nodes to stage");
  checkAddresses(dataflow, linearity);
  stages.firstCarriedWord = nodes * kSeedsPerNode / RowWord::kBits + 1;
  stages.elements = dataflow.elements;
  if (linearity.computesSeeds) stages.elements.add(nodes, linearity.type, false);
  stages.spreadsReads.resize(stages.elements.arrays().size());
  stages.values = static_cast<std::size_t>(KnownValue::Count);
  stages.slopeInputs.reserve(dataflow.graph.inputs.size() + nodes * static_cast<std::size_t>(SlopeField::Count));
  for (std::size_t region = 1; region < regions.bounds.size(); ++region)
    for (Ref position = regions.bounds[region - 1]; position < regions.bounds[region]; ++position)
      addOwnRow(position, regions.bounds[region - 1], linearity);
  std::iota(rowOf.begin(), rowOf.end(), 0);
  stages.slopes = stages.values;
  stages.steps.push_back({0, static_cast<std::uint32_t>(nodes), 0, 0});
}

void StageRows::addSeed(Ref input, std::uint32_t coefficient) {
  const auto column = static_cast<std::uint32_t>(inputOfSeed_.size());
  const auto row = static_cast<std::uint32_t>(stages.rows.size());
  inputOfSeed_.push_back(input);
  if (!isNode(input) && input != kNone) stages.spreadsReads[stages.elements.arrayOf(input)] = true;
  stages.rowOfSeed.push_back(row);
  stages.words.push_back({column / RowWord::kBits, bitOf(column), coefficient, row});
}

Ref StageRows::addSeedNode(SeedNode node) {
  seedNodes_.push_back(node);
  return rowOf.size() + seedNodes_.size() - 1;
}

void StageRows::addOwnRow(std::uint32_t position, Ref regionStart, const Linearity& linearity) {
  const Ref number = regions_.levels.items[position];
  const Dataflow::Node& node = dataflow_.nodes[number];
  const NodeKind& kind = dataflow_.kinds[node.kind];
  auto& inputs = stages.slopeInputs;
  const auto firstGathered = static_cast<std::uint32_t>(gathered_.size());
  const auto gather = [&](Ref input) { return gathered_.emplace_back(input, stages.values++).coefficient; };

  stages.slopeOffsets.push_back(inputs.size());
  inputs.insert(inputs.end(), {node.kind, node.terms, linearity.hasOffset[node.kind] ? gather(kNone) : kNone});
  if (linearity.computesSeeds) gathered_.emplace_back(dataflow_.elements.end() + number, kOne);
  carried_.clear();
  for (std::size_t k = 0; const Ref input : dataflow_.graph.inputsOf(number)) {
    const OperandSource& source =
        k < kind.head.size() ? kind.head[k] : kind.term[(k - kind.head.size()) % kind.term.size()];
    ++k;
    const bool isCarried = isNode(input) && input >= regionStart;
    if (isCarried) carried_.emplace_back(columnOf(regions_.positionOf[input]), inputs.size());
    if (source.streamed() || isCarried)
      inputs.push_back(input);
    else
      inputs.push_back(isNode(input)             ? gather(regions_.positionOf[input])
                       : linearity.computesSeeds ? kNone
                                                 : gather(input));
  }
  if (std::max(carried_.size() + 1, gathered_.size() - firstGathered) >= operands_)
    throw TooLarge("a row does not fit in shared memory");

  const auto firstWord = static_cast<std::uint32_t>(stages.words.size());
  if (gathered_.size() == firstGathered + 1) {
    addSeed(gathered_.back().input, gathered_.back().coefficient);
    gathered_.pop_back();
  } else if (gathered_.size() > firstGathered) {
    addSeed(addSeedNode({kNone, firstGathered, static_cast<std::uint32_t>(gathered_.size())}), kOne);
  }
  std::ranges::sort(carried_);
  for (const auto& [column, input] : carried_) {
    if (stages.words.size() == firstWord || stages.words.back().index != column / RowWord::kBits)
      stages.words.push_back({column / RowWord::kBits, 0, static_cast<std::uint32_t>(stages.values), position});
    stages.values += !(stages.words.back().mask & bitOf(column));
    stages.words.back().mask |= bitOf(column);
    inputs[input] = stages.values - 1;
  }
  stages.rows.push_back({firstWord, static_cast<std::uint32_t>(stages.words.size())});
}

void StageRows::separateSeeds(std::span<const std::uint32_t> nodes) {
  const auto firstRow = static_cast<std::uint32_t>(stages.rows.size());
  for (const std::uint32_t node : nodes) {
    const std::uint32_t previous = rowOf[node];
    if (countColumns(seedsOf(previous)) < 2) continue;
    const auto firstWord = static_cast<std::uint32_t>(stages.words.size());
    const std::size_t carried = carriedOf(previous).size();
    addSeed(addSeedNode({previous}), kOne);
    for (std::size_t word = stages.rows[previous].endWord - carried; word < stages.rows[previous].endWord; ++word)
      stages.words.push_back(RowWord(stages.words[word]));
    rowOf[node] = stages.rows.size();
    stages.rows.push_back({firstWord, static_cast<std::uint32_t>(stages.words.size()), previous});
  }
  stages.steps.push_back({firstRow, static_cast<std::uint32_t>(stages.rows.size()), 0, 0});
}

void StageRows::forEachTerm(std::size_t node, auto visit) const {
  const SeedNode* seed = node < rowOf.size() ? nullptr : &seedNodes_[node - rowOf.size()];
  if (seed && seed->row == kNone) {
    for (std::uint32_t term = seed->first; term < seed->end; ++term)
      visit(gathered_[term].input, gathered_[term].coefficient);
    return;
  }
  forEachColumn(seed ? seedsOf(seed->row) : wordsOf(rowOf[node]), [&](std::uint32_t column, std::uint32_t value) {
    visit(column < columnOf(0) ? inputOfSeed_[column] : column - columnOf(0), value);
  });
}

Stages StageRows::finish() && {
  Network& network = stages.network;
  const std::size_t nodes = rowOf.size() + seedNodes_.size();
  network.offsets.assign(nodes + 1, 0);
  forEachIndex(nodes, kRowsPerTask,
               [&](std::size_t node) { forEachTerm(node, [&](Ref, std::uint32_t) { ++network.offsets[node + 1]; }); });
  std::partial_sum(network.offsets.begin(), network.offsets.end(), network.offsets.begin());
  network.inputs.resize(network.offsets.back());
  network.coefficients.resize(network.offsets.back());
  network.outputs.assign(nodes, kNone);
  forEachIndex(nodes, kRowsPerTask, [&](std::size_t node) {
    std::uint32_t term = network.offsets[node];
    forEachTerm(node, [&](Ref input, std::uint32_t coefficient) {
      network.inputs[term] = input;
      network.coefficients[term++] = coefficient;
    });
    if (node >= rowOf.size()) return;
    const Dataflow::Node& original = dataflow_.nodes[regions_.levels.items[node]];
    const int array = dataflow_.kinds[original.kind].output;
    if (array >= 0) network.outputs[node] = dataflow_.elements.refOf(array, original.outputIndex);
  });

  // In order of position only seed nodes can be missing, and there are few generations of those.
  network.hops.assign(nodes, kNone);
  const auto settle = [&](const auto& self, Ref node) -> void {
    std::uint32_t hop = 0;
    for (const Ref input : network.inputsOf(node)) {
      if (!isNode(input)) continue;
      if (network.hops[input] == kNone) self(self, input);
      hop = std::max(hop, network.hops[input] + 1);
    }
    network.hops[node] = hop;
    network.depth = std::max(network.depth, hop + 1);
  };
  for (Ref node = 0; node < rowOf.size(); ++node) settle(settle, node);
  return std::move(stages);
}

}  // namespace lcd::dag
