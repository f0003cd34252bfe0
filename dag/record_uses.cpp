#include "dag/record_uses.h"

namespace lcd::dag {
namespace {

using Block = Records::Block;
using Shape = RecordReader::Shape;

constexpr std::size_t kBlocksPerPart = 2;

std::uint8_t peek(std::uint8_t& shared) { return std::atomic_ref(shared).load(std::memory_order_relaxed); }
void poke(std::uint8_t& shared, std::uint8_t value) { std::atomic_ref(shared).store(value, std::memory_order_relaxed); }

int usesOf(RecordHeader& header) {
  const std::uint8_t near = peek(header.nearUses);
  return near == RecordHeader::kAbsorbed ? 1 : near + peek(header.farUses);
}

void noteUse(const RecordReader& reader, Ref used, Ref user) {
  RecordHeader& header = reader.headerOf(used);
  if (peek(header.farUses) >= 2) return;
  if (used >> kBlockShift == user >> kBlockShift)
    header.nearUses += header.nearUses < 2;
  else if (std::atomic_ref(header.farUses).exchange(1, std::memory_order_relaxed) != 0)
    poke(header.farUses, 2);
}

/// Takes every record to be needed, which is nearly always so.
void countUses(const RecordReader& reader, const Block& block, const Contents& before) {
  const Contents::Hull written = before.hull();
  reader.forEachBackwards(block, [&](Ref record, RecordHeader&, Shape, std::span<Ref> operands) {
    for (Ref& operand : operands) {
      if (written.holds(operand)) operand = before.of(operand);
      if (isNode(operand)) noteUse(reader, operand, record);
    }
  });
}

/// Whether a record is needed depends on those after it, so this is serial.
void countNeededUses(const RecordReader& reader, std::span<const Block> blocks) {
  forEachIndex(blocks.size(), kBlocksPerPart, [&](std::size_t block) {
    reader.forEachBackwards(blocks[block], [](Ref, RecordHeader& header, Shape, std::span<Ref>) {
      header.nearUses = 0;
      if (header.farUses < RecordHeader::kFirstOutput) header.farUses = 0;
    });
  });
  for (auto block = blocks.rbegin(); block != blocks.rend(); ++block) {
    reader.forEachBackwards(*block, [&](Ref record, RecordHeader& header, Shape shape, std::span<Ref> operands) {
      if (!usesOf(header) && !shape.checks) return;
      for (const Ref operand : operands)
        if (isNode(operand)) noteUse(reader, operand, record);
    });
  }
}

/// False if some record that is not needed has operands, whose uses may thus be overstated.
bool absorbUpdates(const RecordReader& reader, const Block& block, Buffer<Root>& roots) {
  const auto isPrivateUpdate = [&](Ref ref) {
    return isNode(ref) && reader.shapeOf(reader.headerOf(ref).formula).accumulates && usesOf(reader.headerOf(ref)) == 1;
  };
  const auto absorb = [&](Ref record) { poke(reader.headerOf(record).nearUses, RecordHeader::kAbsorbed); };
  bool exact = true;
  reader.forEachBackwards(block, [&](Ref record, RecordHeader& header, Shape shape, std::span<Ref> operands) {
    const int uses = usesOf(header);
    if (!uses && !shape.checks) {
      exact &= std::ranges::none_of(operands, isNode);
      return;
    }
    int folded = shape.accumulates ? Root::kIsFold : Root::kNoFold;
    if (shape.accumulates && isPrivateUpdate(operands[0]) && reader.headerOf(operands[0]).formula == header.formula) {
      absorb(operands[0]);
    } else if (!shape.accumulates || (uses > 1 && !header.moreTerms)) {
      // A lone update that is kept, such as `x[j] *= inverse`, can finish another fold like any other formula.
      if (const auto fold = std::ranges::find_if(operands, isPrivateUpdate); fold != operands.end()) {
        absorb(*fold);
        folded = static_cast<int>(fold - operands.begin());
      }
    }
    if (peek(header.nearUses) != RecordHeader::kAbsorbed) roots.push_back({record, folded});
  });
  return exact;
}

}  // namespace

RecordReader::RecordReader(const Records& records, std::span<const FormulaShape> formulas) : records_(records) {
  std::ranges::transform(formulas, shapes_.begin(), [](const FormulaShape& formula) {
    return Shape{static_cast<std::uint16_t>(formula.operands.size()), formula.checks, formula.accumulates};
  });
}

std::vector<Buffer<Root>> findRoots(const Records& records, const RecordReader& reader, std::span<const Block> blocks) {
  const Parts parts(blocks.size(), kBlocksPerPart);
  parts.forEach([&](std::size_t, std::size_t begin, std::size_t end) {
    for (std::size_t block = end; block-- > begin;)
      countUses(reader, blocks[block], records.contentsBefore(blocks[block].range));
  });

  std::vector<Buffer<Root>> roots(parts.size());
  std::atomic<bool> exact = true;
  const auto collect = [&](std::size_t part, std::size_t begin, std::size_t end) {
    Buffer<Root> found;
    found.reserve((end - begin) * kBlockWords / 8);
    for (std::size_t block = end; block-- > begin;)
      if (!absorbUpdates(reader, blocks[block], found)) exact = false;
    roots[part] = std::move(found);
  };
  parts.forEach(collect);
  if (exact) return roots;
  countNeededUses(reader, blocks);
  parts.forEach(collect);
  return roots;
}

}  // namespace lcd::dag
