// Interval arithmetic on a nest's bounds and indices, once the sizes are known.

#include <llvm/Support/CheckedArithmetic.h>
#include <llvm/Support/SaveAndRestore.h>
#include <mlir/Interfaces/InferIntRangeInterface.h>

#include <cmath>
#include <numeric>

#include "analysis/depth_limit.h"
#include "analysis/nests.h"

namespace lcd::analysis {
namespace {

using Known = llvm::function_ref<std::optional<std::int64_t>(Value)>;
using Range = mlir::ConstantIntRanges;

constexpr std::int64_t kNarrowLimit = (std::int64_t{1} << 31) - (1 << 16);
/// So that a failure's place in serial order fits in a word.
constexpr std::int64_t kMaxTasks = std::int64_t{1} << 38;
/// For an index that is read from an array: as costly as a long stride.
constexpr double kUnknownStride = 10;

Range between(std::int64_t least, std::int64_t most) {
  return Range::fromSigned(llvm::APInt(64, least, true), llvm::APInt(64, most, true));
}
std::int64_t least(const Range& range) { return range.smin().getSExtValue(); }
std::int64_t most(const Range& range) { return range.smax().getSExtValue(); }

class Ranges {
 public:
  /// With `trustSubscripts`, a tensor's element stands for its offset, whether it is in range or not.
  Ranges(Known known, bool trustSubscripts) : known_(known), trustSubscripts_(trustSubscripts) {}

  void set(Value value, const Range& range) { ranges_.insert_or_assign(value, range); }
  Range of(Value value) {
    if (const auto found = ranges_.find(value); found != ranges_.end()) return found->second;
    const llvm::SaveAndRestore deeper(depth_, depth_ + 1);
    Range range = infer(value);
    set(value, range);
    return range;
  }
  std::optional<std::int64_t> exact(Value value) {
    const Range range = of(value);
    return least(range) == most(range) ? std::optional(least(range)) : std::nullopt;
  }

 private:
  Range infer(Value value) {
    Range range = Range::maxRange(value.getType().getIntOrFloatBitWidth());
    if (const auto constant = known_(value)) return between(*constant, *constant);
    if (depth_ > kMaxFormulaDepth) return range;
    if (auto loop = scf::getForInductionVarOwner(value))
      return between(0, std::max<std::int64_t>(most(of(loop.getUpperBound())), 1) - 1);
    if (auto element = value.getDefiningOp<ir::ElementOp>())
      return trustSubscripts_ || isWithinExtents(element) ? of(element.getOffset()) : range;
    auto op = value.getDefiningOp<mlir::InferIntRangeInterface>();
    if (!op || !llvm::all_of(op->getOperandTypes(), [](Type type) { return type.isInteger(); })) return range;
    const auto operands =
        llvm::map_to_vector(op->getOperands(), [&](Value v) { return mlir::IntegerValueRange(of(v)); });
    op.inferResultRangesFromOptional(operands, [&](Value, const mlir::IntegerValueRange& result) {
      if (!result.isUninitialized()) range = result.getValue();
    });
    return range;
  }

  bool isWithinExtents(ir::ElementOp element) {
    const auto first = exact(element.getFirst());
    for (auto [subscript, extent] : llvm::zip(element.getSubscripts(), element.getExtents())) {
      const Range range = of(subscript);
      if (!first || least(range) < *first || most(range) - *first >= least(of(extent))) return false;
    }
    return true;
  }

  Known known_;
  bool trustSubscripts_;
  llvm::DenseMap<Value, Range> ranges_;
  int depth_ = 0;
};

/// How far the accesses move with one iteration of each level, on a scale on which only short steps differ much.
std::vector<double> stridesOf(const Nest& nest, Known known) {
  const auto at = [&](Operation* stepped) {
    Ranges ranges(known, true);
    for (Operation* level : nest.levels)
      ranges.set(ir::iterationOf(level), between(level == stepped, level == stepped));
    nest.levels.back()->walk([&](scf::ForOp inner) {
      if (inner != nest.levels.back()) ranges.set(inner.getInductionVar(), between(0, 0));
    });
    return ranges;
  };
  Ranges origin = at(nullptr);
  std::vector<double> costs;
  for (Operation* level : nest.levels) {
    Ranges moved = at(level);
    double& cost = costs.emplace_back();
    for (Operation* access : nest.accesses) {
      const auto from = origin.exact(access->getOperand(1));
      const auto to = moved.exact(access->getOperand(1));
      const double step = from && to ? std::abs(static_cast<double>(*to) - static_cast<double>(*from)) : -1;
      cost += (ir::isWrite(access) ? 1.5 : 1) * (step < 0 ? kUnknownStride : std::log2(1 + step));
    }
  }
  return costs;
}

void measureInnerLoops(const Nest& nest, Ranges& ranges, std::int64_t largestArray, dag::NestShape& shape) {
  const std::int64_t mean = largestArray / std::max<std::int64_t>(shape.tasks, 1);
  bool varies = false;
  for (Operation* op : nest.body) {
    if (!ir::containsAny<scf::ForOp, scf::WhileOp>(op)) continue;
    shape.hasInnerLoops = true;
    const auto trips = isa<scf::ForOp>(op) ? ranges.exact(ir::controlOf(op)) : std::nullopt;
    const bool isShared = nest.sharedLoops.contains(op);
    const bool nests = ir::contains(op, [&](Operation* in) { return in != op && nest.sharedLoops.contains(in); });
    shape.innerTrips = std::max(shape.innerTrips, nests ? std::max(trips.value_or(1), mean) : trips.value_or(mean));
    shape.sharedDepth = std::max(shape.sharedDepth, isShared + nests);
    varies |= isShared && !trips;
  }
  shape.mayDeferTasks =
      varies && nest.sharedLoops.size() == 1 && llvm::none_of(headOf(nest, nest.body).drop_back(), writesSharedArray);
}

}  // namespace

std::optional<dag::NestShape> measure(const Nest& nest, std::int64_t count, Known known) {
  using enum dag::NestShape::Kind;
  dag::NestShape shape{.kind = nest.carries.empty() ? Map : nest.scanSlice.empty() ? Reduction : Scan};
  Ranges ranges(known, false);
  ranges.set(ir::iterationOf(nest.levels.front()), between(0, std::max<std::int64_t>(count, 1) - 1));
  for (Operation* level : nest.levels) {
    const auto extent = level == nest.levels.front() ? count : ranges.exact(ir::controlOf(level));
    if (!extent) return std::nullopt;
    shape.extents.push_back(std::max<std::int64_t>(*extent, 0));
    shape.tasks = llvm::checkedMul(shape.tasks, shape.extents.back()).value_or(kMaxTasks);
  }
  if (shape.tasks >= kMaxTasks) return std::nullopt;

  // Indices into a local array stay checked.
  const auto sizeOf = [&](Value array) { return ir::isLocal(array) ? 0 : *known(array); };
  std::int64_t largestArray = 0;
  for (Operation* access : nest.accesses) {
    const Value array = access->getOperand(0);
    const std::int64_t size = sizeOf(array);
    const Range index = ranges.of(access->getOperand(1));
    shape.inRange.push_back(least(index) >= 0 && most(index) < size);
    largestArray = std::max(largestArray, size);
    const bool isCell = llvm::any_of(nest.carries, [&](Carry carry) { return carry.store == access; });
    if (isCell && !shape.inRange.back() && shape.tasks > 0) return std::nullopt;
    if (llvm::is_contained(nest.body, access))
      shape.bytes += static_cast<int>(bytesOf(frontend::scalarType(ir::elementOf(array))));
  }
  shape.narrow = std::max(shape.tasks, largestArray) < kNarrowLimit;
  for (const Nest* neighbour : {nest.previous, nest.next})
    for (Operation* access : neighbour ? neighbour->accesses : SmallVector<Operation*>())
      shape.narrow &= sizeOf(access->getOperand(0)) < kNarrowLimit;

  const std::vector<double> strides = stridesOf(nest, known);
  shape.order.resize(strides.size());
  std::iota(shape.order.begin(), shape.order.end(), 0);
  std::ranges::sort(shape.order, {}, [&](int level) { return std::pair(-strides[level], level); });

  const auto fieldsOf = [](const std::vector<Carry>& carries) {
    return static_cast<int>(carries.size() + std::ranges::count_if(carries, &Carry::hasTag));
  };
  shape.mostFields = shape.fields = fieldsOf(nest.carries);
  for (const auto& [loop, reductions] : nest.sharedLoops)
    shape.mostFields = std::max(shape.mostFields, fieldsOf(reductions));
  measureInnerLoops(nest, ranges, largestArray, shape);
  shape.takesPrevious = nest.previous && shape.tasks > 0;
  shape.takesNext = nest.next && shape.tasks > 0;
  return shape;
}

}  // namespace lcd::analysis
