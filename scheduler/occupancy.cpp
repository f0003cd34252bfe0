#include "scheduler/occupancy.h"

#include <utility>

#include "dag/packed_layout.h"

namespace lcd::scheduler {
namespace {

// Of 32-bit registers, a full block leaves each thread 64. Spilling a few is cheaper than halving the block.
constexpr int kRegistersOfFullBlock = 70;
constexpr int kRegistersOfHalfBlock = 150;
constexpr int kRegistersOfControl = 34;
/// For the head, the sum and the division of values that take two words.
constexpr int kRegistersOfWideValues = 36;
/// A fold that starts from another node, as the end of a split one does, holds that value until its terms are summed.
constexpr int kRegistersOfLateStart = 16;

int registersOf(const dag::NodeKind& kind, const dag::CellSizes& cells, int terms) {
  int perTerm = 0;
  for (const dag::OperandSource& source : kind.term)
    perTerm += source.nodes ? 1 + 2 * cells.slotWords : cells.coefficientBytes / 4;
  const bool startsLate = kind.sharesTerms && kind.head[kind.foldedOperand].nodes;
  return kRegistersOfControl + (cells.slotWords > 1 ? kRegistersOfWideValues : 0) +
         (startsLate ? kRegistersOfLateStart : 0) + perTerm * (dag::kUsualTail + (kind.sharesTerms ? terms : 0));
}

bool fitsIn(int registers, const dag::Dataflow& dataflow, int terms) {
  const dag::CellSizes cells(dataflow);
  return std::ranges::all_of(dataflow.kinds,
                             [&](const dag::NodeKind& kind) { return registersOf(kind, cells, terms) <= registers; });
}

}  // namespace

int halfBlock(const DeviceFacts& device) { return std::max(device.max_threads_per_block / 2, device.lanes); }

int maxTileCapacity(const DeviceFacts& device, const dag::Dataflow& dataflow) {
  return (device.shared_bytes_per_block - dag::kTicketBytes) / (dag::CellSizes(dataflow).slotWords * 8);
}

int residentThreads(const DeviceFacts& device, const dag::Dataflow& dataflow, int terms) {
  return fitsIn(kRegistersOfFullBlock, dataflow, terms) ? device.max_threads_per_block : halfBlock(device);
}

bool spillsInAnyBlock(const dag::Dataflow& dataflow, int terms) {
  return !fitsIn(kRegistersOfHalfBlock, dataflow, terms);
}

int launchBound(const DeviceFacts& device, const dag::Dataflow& dataflow, const Schedule& schedule, std::size_t tiles) {
  if (schedule.threads_per_block > halfBlock(device)) return device.max_threads_per_block;
  return std::cmp_less_equal(tiles, device.multiprocessors)
             ? halfBlock(device)
             : residentThreads(device, dataflow, termsInFlight(schedule));
}

}  // namespace lcd::scheduler
