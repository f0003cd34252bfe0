#pragma once

// How the runtime and generated code talk. Every generated function takes a list of 64-bit words: those named by its
// own enum below, then three for each entity of the signature, then two for each scalar of the phase.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "frontend/signature.h"

namespace lcd::codegen {

using Word = std::uint64_t;
constexpr int kNamedWords = 26;
constexpr int kWordsPerScalar = 2;
constexpr int kMaxWords = 512;

/// An array's words. A scalar parameter has its bytes in the first two.
enum class Field : std::uint8_t {
  Data,
  /// A packed kernel for many columns takes the strides instead: of a column in the upper half, and of a row.
  Size,
  /// Direct kernel: the stride between workers' copies, or an owned array's slots and then its snapshot. Packed
  /// kernel: where to read the contents from before the run. Task inspector: the tracker's number for it. Otherwise:
  /// its first `dag::Ref`.
  Extra,
  /// The first of a tensor's further words.
  Shape
};

constexpr int wordOf(const frontend::Entity& entity, Field field) {
  return kNamedWords + 3 * entity.slot + static_cast<int>(field);
}
/// An array's size, or a word of its shape.
constexpr int wordOf(const frontend::Entity& entity, std::optional<std::uint32_t> shapeWord) {
  return shapeWord ? wordOf(entity, Field::Shape) + static_cast<int>(*shapeWord) : wordOf(entity, Field::Size);
}
constexpr int wordOfScalar(const frontend::Signature& signature, std::size_t scalar) {
  return kNamedWords + 3 * signature.slots + kWordsPerScalar * static_cast<int>(scalar);
}

/// For code on the host. `Buffer` takes the launcher's scalars and task counts. The task inspector
/// follows the tasks `First` to `End`.
enum class HostWord : std::uint8_t { Callback, Context, Buffer, First, End };
/// The dataflow inspector records the tasks `First` to `End` of a phase, counted through all its loops, from
/// `Position` on. `Blocks` and `Pages` are the tables of `dag::Records`.
enum class RecordWord : std::uint8_t { First = 2, End, Position, Blocks, Pages, BlankPage };

/// What host code asks of the runtime, with up to two arguments. Unless noted, a nonzero answer stops it.
enum class HostCall : std::uint8_t {
  /// (site, index)
  OutOfRange,
  RequireFailed,
  /// (array, size)
  Allocate,
  /// (phase)
  Launch,
  /// (`AccessCode`, index)
  Access,
  LaneAccess,
  /// (tracker's array, index)
  MarkChanged,
  MarkRestored,
  BeginLaneLoop,
  BeginLaneIteration,
  EndTask,
  /// Some value of the structure takes more than 32 bits.
  SawWideValue,
  /// (two words) gives the constant's `dag::Ref`.
  Intern,
  /// (end of the records so far) gives the position of a new block, or `kStop`.
  NextBlock,
  /// (page) gives the address of its entries, now writable, or `kStop`.
  AddPage,
  /// (end of the records)
  FinishRecords,
  /// (site)
  CheckIndexTooLarge,
};
using HostCallback = Word (*)(void* context, Word call, Word first, Word second);
/// The answer to every call once one has failed.
constexpr Word kStop = 1;

struct AccessCode {
  /// Of `array`: the tracker takes it to be restored, and wants no `Access` calls.
  static constexpr std::uint32_t kMuted = 1U << 31;
  std::uint32_t array;
  std::uint16_t site;
  std::uint8_t kind;
  std::uint8_t remembered;
};

enum class KernelWord : std::uint8_t {
  Status,
  /// Where this launch's tasks start in the serial order of the run.
  SerialBase,
  Blocks,
  /// The run's number in the upper half, and the next ticket in the lower.
  Tickets,
  /// The positions, or chunks, that this launch covers.
  First,
  End,
};
enum class DirectWord : std::uint8_t {
  Order = 6,
  EdgeOffsets,
  Edges,
  Signals,
  InitialCounts,
  ReadyCount,
  LogLanes,
  EdgeSteps,
  /// Of each task in `Order`, for gathering tasks.
  Positions,
  /// The level kernel's results: each task's level, their number, and as for `HostCall`.
  Levels,
  Depth,
  SawWideValue,
  /// A task takes a power of two of positions, and the first `Columns` of them are in use.
  LogColumns,
  Columns,
  /// The first of a word for each live array, in the form of a packed kernel's `Field::Size`.
  Strides
};
/// There is no such word unless this is below `kNamedWords`.
inline int stridesWordOf(const frontend::Signature& signature, std::size_t array) {
  const auto isStrided = [](const frontend::Entity& entity) { return entity.isSharedArray() && entity.isLive(); };
  return static_cast<int>(DirectWord::Strides) +
         static_cast<int>(std::ranges::count_if(std::span(signature.entities).first(array), isStrided));
}
enum class PackedWord : std::uint8_t {
  Threads = 6,
  Chunks,
  Indices,
  Coefficients,
  Constants,
  GlobalSlots,
  GlobalSlotCount,
  TileSlotCount,
  /// Each has its own slots. Those that share blocks have their own tickets, and `Blocks` blocks.
  Columns,
};
/// The bytes between the tickets of two groups of columns, which keep their atomics apart.
constexpr int kTicketStride = 128;
/// A sync-free packed launch finds its chunks by tile.
constexpr KernelWord kTileChunks = KernelWord::First;
constexpr KernelWord kTileCount = KernelWord::End;
/// A staged launch has these too.
enum class PanelWord : std::uint8_t {
  Growth = 16,
  Count,
  Chunks,
  Operands,
  Results,
  Places,
  Coefficients,
  Slots,
  SlotCount,
  Seeds
};
/// For the launch that computes the seeds: where each chunk starts in execution order, and the node at each position.
enum class SeedWord : std::uint8_t { ChunkStarts = 16, Nodes };
enum class RefreshWord : std::uint8_t { Refs = 6, Coefficients, Constants, FirstConstant };
/// For the kernels that compute the stages' coefficients. The slope kernel has the refresh kernel's words too.
enum class StageWord : std::uint8_t {
  Task = 10,
  Growth,
  Values,
  SlopeOffsets,
  SlopeInputs,
  Rows,
  Words,
  Sources,
  RowOfSeed,
  FirstCarriedWord,
  Weights,
  Bounds,
  StreamValues,
  Stream
};
enum class StageTask : std::uint8_t { Multiply, WeighSeeds, MeasureRows, Unwind, Judge, Gather, Count };

constexpr bool isSinglePrecision(ScalarType type) {
  return type == ScalarType::Float || type == ScalarType::ComplexFloat;
}

/// A double that bounds a staged run's backward error, in units of rounding.
struct Growth {
  /// A NaN.
  static constexpr std::int64_t kFailedCheck = -1;
  /// In double precision, this is a backward error of 1e-12.
  static constexpr double limitOf(ScalarType type) { return isSinglePrecision(type) ? 1024 : 4096; }
};

/// `Reciprocals` is the first of a word for each nested loop but one.
enum class NestWord : std::uint8_t { TileSize = 6, Partials, Reciprocals };

/// Failures race to be the least in every word. Each word holds the failure's place in serial order above one piece
/// of its index and site, so that all words end up describing the same failure without a lock.
struct Status {
  static constexpr int kPieceBits = 5;
  static constexpr int kPieces = 16;
  /// Of the place in serial order: the position within a task.
  static constexpr int kStepBits = 24;
  static constexpr Word kClear = ~Word{0};

  /// The first half holds the index's lower 32 bits and the site's lower 8, and the second half the rest.
  Word pieces[kPieces];
  Word stalled;
};

}  // namespace lcd::codegen
