#pragma once

#include "dag/chunks.h"
#include "dag/packed_layout.h"

namespace lcd::dag {

/// Counts from the start of the chunk's part of the stream.
inline StreamCursor<std::size_t> cursorOf(const Chunk& chunk, StreamRows shape) {
  return {shape, 0, chunk.rows, std::size_t{chunk.rows} << chunk.logWidth, chunk.tail};
}

/// Writes chunks into the two streams. Each thread has its own.
class ChunkWriter {
 public:
  /// `globalSlotAt` is by position in execution order.
  ChunkWriter(const Dataflow& dataflow, std::span<const std::uint32_t> levelOf, const Chunks& chunks,
              std::span<const std::uint32_t> globalSlotAt, int unroll)
      : dataflow_(dataflow), levelOf_(levelOf), chunks_(chunks), globalSlotAt_(globalSlotAt), unroll_(unroll) {}

  /// `tileFirst` is the position of the first node of the chunk's tile.
  void write(Chunk chunk, KindLayout layout, std::uint32_t tileFirst, std::span<std::uint32_t> indices,
             std::span<Ref> coefficients);

 private:
  struct Row {
    const Ref* head;
    const Ref* terms;
    int count;
  };
  void findRows(Chunk chunk);
  void orderTerms(Chunk chunk, std::size_t arity, Row& row, Ref* ordered);
  void writeTerms(Chunk chunk, std::size_t operand, StreamRows shape, int streamRow, std::span<std::uint32_t> stream,
                  auto convert) const;

  const Dataflow& dataflow_;
  std::span<const std::uint32_t> levelOf_;
  const Chunks& chunks_;
  std::span<const std::uint32_t> globalSlotAt_;
  int unroll_;
  Buffer<Row> rows_;
  Buffer<Ref> orderedTerms_;
  Buffer<std::uint64_t> arrivals_;
};

}  // namespace lcd::dag
