#include "dag/chunk_writer.h"

namespace lcd::dag {
namespace {

constexpr std::uint32_t placed(Place place, std::uint32_t index) {
  return static_cast<std::uint32_t>(place) << kPlaceShift | index;
}

}  // namespace

/// Puts the terms that arrive last at the end, where they need the least work after them.
void ChunkWriter::orderTerms(Chunk chunk, std::size_t arity, Row& row, Ref* ordered) {
  const std::size_t count = row.count;
  arrivals_.resize(count);
  for (std::size_t term = 0; term < count; ++term) {
    std::uint32_t arrival = 0;
    for (const Ref operand : std::span(row.terms + term * arity, arity))
      if (isNode(operand)) arrival = std::max(arrival, levelOf_[operand] + 1);
    arrivals_[term] = std::uint64_t{arrival} << 32 | term;
  }
  if (std::ranges::is_sorted(arrivals_)) return;
  if (chunk.steps > unroll_) {
    std::ranges::sort(arrivals_);
  } else {
    // The body is awaited as one batch, so only the tail has to be picked. A pass of a bubble sort has no branches.
    for (std::size_t end = count; end > 1 && end + chunk.tail > count; --end) {
      std::uint64_t latest = arrivals_[0];
      for (std::size_t term = 1; term < end; ++term) {
        const std::uint64_t other = arrivals_[term];
        arrivals_[term - 1] = other < latest ? other : latest;
        latest = other < latest ? latest : other;
      }
      arrivals_[end - 1] = latest;
    }
  }
  for (std::size_t operand = 0; operand < arity; ++operand)
    for (std::size_t term = 0; term < count; ++term)
      ordered[term * arity + operand] = row.terms[static_cast<std::uint32_t>(arrivals_[term]) * arity + operand];
  row.terms = ordered;
}

void ChunkWriter::findRows(Chunk chunk) {
  const NodeKind& kind = dataflow_.kinds[chunk.kind];
  rows_.resize(chunk.rows);
  for (std::size_t row = 0; row < chunk.rows; ++row) {
    const Ref node = chunks_.tiles.items[chunk.first + row];
    const Ref* inputs = dataflow_.graph.inputsOf(node).data();
    rows_[row] = {inputs, inputs + kind.head.size(), dataflow_.nodes[node].terms};
  }
  if (chunk.steps == 0) return;
  // The first node is the longest.
  const std::size_t room = rows_[0].count * kind.term.size();
  orderedTerms_.resize(room * chunk.rows);
  for (std::size_t row = 0; row < chunk.rows; ++row)
    orderTerms(chunk, kind.term.size(), rows_[row], orderedTerms_.data() + room * row);
}

void ChunkWriter::writeTerms(Chunk chunk, std::size_t operand, StreamRows shape, int streamRow,
                             std::span<std::uint32_t> stream, auto convert) const {
  const auto cursor = cursorOf(chunk, shape);
  const std::size_t arity = dataflow_.kinds[chunk.kind].term.size();
  for (std::size_t row = 0; row < chunk.rows; ++row) {
    const Row node = rows_[row];
    const int body = node.count - chunk.tail;
    int term = 0;
    for (; term < body; ++term) {
      const std::size_t lane = (row << chunk.logWidth) + (term & ((1 << chunk.logWidth) - 1));
      stream[cursor.bodyTerm(term >> chunk.logWidth, streamRow, lane)] = convert(node.terms + term * arity + operand);
    }
    for (; term < node.count; ++term)
      stream[cursor.tailTerm(term - body, streamRow, row)] = convert(node.terms + term * arity + operand);
  }
}

void ChunkWriter::write(Chunk chunk, KindLayout layout, std::uint32_t tileFirst, std::span<std::uint32_t> indices,
                        std::span<Ref> coefficients) {
  findRows(chunk);
  std::ranges::fill(indices, kNone);
  std::ranges::fill(coefficients, kNone);
  const NodeKind& kind = dataflow_.kinds[chunk.kind];
  const auto asItIs = [](const Ref* operand) { return *operand; };
  const auto locatorOf = [&](OperandSource source) {
    return [tileFirst, positionOf = chunks_.positionOf.data(), globalSlotAt = globalSlotAt_.data(),
            firstElement = source.array < 0 ? 0 : dataflow_.elements.refOf(source.array, 0)](const Ref* operand) {
      if (!isNode(*operand)) return placed(Place::Array, *operand - firstElement);
      const std::uint32_t position = positionOf[*operand];
      return position >= tileFirst ? placed(Place::TileSlot, position - tileFirst)
                                   : placed(Place::GlobalSlot, globalSlotAt[position]);
    };
  };
  // Calls `write(operand, shape, row of the stream, stream, convert)` for each.
  const auto forEachOperand = [&](std::span<const OperandSource> sources, const auto& write) {
    int indexRow = 0;
    int coefficientRow = 0;
    for (std::size_t operand = 0; operand < sources.size(); ++operand) {
      if (sources[operand].streamed())
        write(operand, layout.coefficients, coefficientRow++, coefficients, asItIs);
      else
        write(operand, layout.indices, indexRow++, indices, locatorOf(sources[operand]));
    }
  };

  forEachOperand(kind.head, [&](std::size_t operand, StreamRows shape, int streamRow, auto stream, auto convert) {
    const auto cursor = cursorOf(chunk, shape);
    for (std::size_t row = 0; row < chunk.rows; ++row)
      stream[cursor.head(streamRow, row)] = convert(rows_[row].head + operand);
  });
  forEachOperand(kind.term, [&](auto... arguments) { writeTerms(chunk, arguments...); });
  if (std::ranges::all_of(kind.term, &OperandSource::streamed))
    writeTerms(chunk, 0, layout.indices, 0, indices, [](const Ref*) { return placed(Place::Array, 0); });

  const Ref* numbers = &chunks_.tiles.items[chunk.first];
  const auto writeHeadRow = [&](HeadRow which, auto valueOf) {
    if (layout.rowOf(which) >= layout.indices.head) return;
    const auto cursor = cursorOf(chunk, layout.indices);
    for (std::size_t row = 0; row < chunk.rows; ++row) indices[cursor.head(layout.rowOf(which), row)] = valueOf(row);
  };
  writeHeadRow(HeadRow::GlobalSlot, [&](std::size_t row) { return globalSlotAt_[chunk.first + row]; });
  writeHeadRow(HeadRow::Output, [&](std::size_t row) { return dataflow_.nodes[numbers[row]].outputIndex; });
  writeHeadRow(HeadRow::CheckOrder, [&](std::size_t row) { return numbers[row]; });
  writeHeadRow(HeadRow::CheckIndex, [&](std::size_t row) { return dataflow_.nodes[numbers[row]].checkIndex; });
}

}  // namespace lcd::dag
