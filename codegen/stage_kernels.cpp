// The rest of staging's update: the products of rows, the bound on what their rounding can do, and the final gather.
//
// Rounding leaves each computed row's equation with a residual of about its norm, where each column counts as large as
// it can be beside the solution. A merge adds rows' equations together, so going back through the merges gives a bound
// on the residual of the loop's own rows. *Growth* is that bound over the row's norm.

#include "codegen/generators.h"
#include "codegen/numbers.h"
#include "codegen/signals.h"
#include "dag/stage_layout.h"

namespace lcd::codegen {
namespace {

using dag::RowWord;
using dag::StageRow;

/// The fields of a record of 32-bit numbers.
template <class Record>
struct RecordAt {
  Val operator[](std::uint32_t Record::* member) const {
    const Record probe{};
    const auto offset = reinterpret_cast<const char*>(&(probe.*member)) - reinterpret_cast<const char*>(&probe);
    Emitter& e = *address.emitter;
    return e.load(e.integer(32), e.at(address, e.i64(offset), 1), Memory::ReadOnly);
  }
  Val address;
};

class StageEmitter {
 public:
  StageEmitter(Emitter& emitter, const StageVariant& variant)
      : e(emitter), variant_(variant), type_(frontend::mlirType(e.b.getContext(), variant.type)) {}

  void run(StageTask task) {
    const Val first = e.word(KernelWord::First);
    const int team = task == StageTask::Gather ? 1 : lanes_;
    e.shareAmongTeams(e.word(KernelWord::End) - first, variant_.threads, team, [&](Val offset) {
      const Val item = (first + offset).as(32);
      switch (task) {
        case StageTask::Multiply: return multiply(item);
        case StageTask::WeighSeeds: return weighSeed(item);
        case StageTask::MeasureRows: return measureRow(item);
        case StageTask::Unwind: return unwind(item);
        case StageTask::Judge: return judge(item);
        default:
          return e.store(value(index(StageWord::StreamValues, item)), e.at(e.pointer(StageWord::Stream), item, type_));
      }
    });
  }

 private:
  RecordAt<RowWord> word(Val number) { return {e.at(e.pointer(StageWord::Words), number, sizeof(RowWord))}; }
  RecordAt<StageRow> row(Val number) { return {e.at(e.pointer(StageWord::Rows), number, sizeof(StageRow))}; }
  Val index(StageWord array, Val position) {
    return e.load(e.integer(32), e.pointer(array), position, Memory::ReadOnly);
  }
  Val value(Val number) { return e.load(type_, e.pointer(StageWord::Values), number); }
  Val real(double number) { return e.wrap(frontend::numberConstant(e.b, real_, number)); }
  Val bound(Val number) { return e.at(e.pointer(StageWord::Bounds), number, real_); }
  Val weight(Val seed) { return e.at(e.pointer(StageWord::Weights), seed, real_); }
  Val sumOfLanes(const Variable& part) { return reduceLanes(e, analysis::Combiner::Sum, part.get(), e.i32(lanes_)); }
  Val hasBit(Val mask, Val bit) { return (mask >> bit & 1) != 0; }
  Val valueNumber(Val firstValue, Val mask, Val bit) {
    return firstValue + e.intrinsic("llvm.ctpop.i32", e.integer(32), {mask & ((e.i32(1) << bit) - 1)});
  }
  void forEachBit(llvm::function_ref<void(Val)> body) { e.loop(lane_, e.i32(RowWord::kBits), e.i32(lanes_), body); }

  /// The mask and the first value of a row's word with this index. The mask is zero if there is none.
  std::pair<Val, Val> findWord(Val number, Val wanted) {
    const Val end = row(number)[&StageRow::endWord];
    const Variable low = e.variable(row(number)[&StageRow::firstWord]);
    const Variable high = e.variable(end);
    e.loopWhile([&] { return low.get() < high.get(); },
                [&] {
                  const Val middle = (low.get() + high.get()) >> 1;
                  const Val isBefore = word(middle)[&RowWord::index] < wanted;
                  low.set(e.select(isBefore, middle + 1, low.get()));
                  high.set(e.select(isBefore, high.get(), middle));
                });
    const auto found = word(e.select(low.get() < end, low.get(), e.i32(0)));
    const Val matches = (low.get() < end) & (found[&RowWord::index] == wanted);
    return {e.select(matches, found[&RowWord::mask], e.i32(0)), found[&RowWord::firstValue]};
  }

  /// Each lane looks a source up, and then all of them add each source to their own column.
  void multiply(Val number) {
    const auto target = word(number);
    const auto made = row(target[&RowWord::row]);
    const Val firstSource = made[&StageRow::firstSource];
    const Val rows = made[&StageRow::endSource] - firstSource + 1;
    e.loop(e.i32(0), e.i32(RowWord::kBits), e.i32(lanes_), [&](Val firstBit) {
      const Val bit = (firstBit + lane_) & (RowWord::kBits - 1);
      const Variable total = e.variable(e.constant(type_, 0));
      e.loop(e.i32(0), rows, e.i32(lanes_), [&](Val batch) {
        // The last of the rows is the previous one, with a factor of one.
        const Val k = e.min(batch + lane_, rows - 1);
        const Val isSource = k < rows - 1;
        const Val source = index(StageWord::Sources, firstSource + e.min(k, rows - 2));
        const auto [mask, firstValue] =
            findWord(e.select(isSource, source, made[&StageRow::previous]), target[&RowWord::index]);
        const Val factor =
            e.select(isSource, made[&StageRow::firstFactor] + k, e.i32(static_cast<int>(dag::KnownValue::One)));
        e.loop(e.i32(0), e.min(rows - batch, e.i32(lanes_)), e.i32(1), [&](Val other) {
          const auto fromOther = [&](Val own) {
            return e.target().exchange(e, own, e.make<arith::XOrIOp>(lane_, other));
          };
          const Val columns = fromOther(mask);
          const Val at = e.select(hasBit(columns, bit), valueNumber(fromOther(firstValue), columns, bit),
                                  e.i32(static_cast<int>(dag::KnownValue::Zero)));
          addTo(total, times(value(fromOther(factor)), value(at)));
        });
      });
      e.when((lane_ < RowWord::kBits) & hasBit(target[&RowWord::mask], bit), [&] {
        const Val at = valueNumber(target[&RowWord::firstValue], target[&RowWord::mask], bit);
        e.store(total.get(), e.at(e.pointer(StageWord::Values), at, type_));
      });
    });
  }

  /// One, for the node itself, plus the magnitudes of the row's coefficients: of the seeds too, if `weighsSeeds`.
  Val norm(Val number, bool weighsSeeds) {
    const Variable part = e.variable(real(0));
    e.loop(row(number)[&StageRow::firstWord], row(number)[&StageRow::endWord], e.i32(1), [&](Val position) {
      const auto columns = word(position);
      const Val isCarried = columns[&RowWord::index] >= e.word(StageWord::FirstCarriedWord).as(32);
      forEachBit([&](Val bit) {
        e.when(hasBit(columns[&RowWord::mask], bit), [&] {
          const Val size = magnitude(value(valueNumber(columns[&RowWord::firstValue], columns[&RowWord::mask], bit)));
          const auto addSeed = [&] {
            if (weighsSeeds)
              addTo(part, times(size, e.load(real_, weight(columns[&RowWord::index] * RowWord::kBits + bit))));
          };
          e.when(isCarried, [&] { addTo(part, size); }, addSeed);
        });
      });
    });
    return plus(real(1), sumOfLanes(part));
  }

  /// A seed is its node less the carried part of the row, which bounds it.
  void weighSeed(Val seed) {
    using enum detail::Operator;
    const Val number = index(StageWord::RowOfSeed, seed);
    const Val scale = magnitude(value(word(row(number)[&StageRow::firstWord])[&RowWord::firstValue]));
    const Val quotient = calculate(norm(number, false), Divide, scale);
    // Nearer to the ends of the range, a coefficient could underflow where its term does not.
    const double limit = isSinglePrecision(variant_.type) ? 1e18 : 1e150;
    const Val isInRange = calculate(scale, Less, real(limit)) & calculate(real(1 / limit), Less, scale);
    const Val result =
        e.select(calculate(scale, Equal, real(0)), real(0), e.select(isInRange, quotient, real(INFINITY)));
    e.when(lane_ == 0, [&] { e.store(result, weight(seed)); });
  }

  void measureRow(Val number) {
    const Val result = norm(number, true);
    e.when(lane_ == 0, [&] { e.store(result, bound(number)); });
  }

  void unwind(Val number) {
    const auto made = row(number);
    const Val firstSource = made[&StageRow::firstSource];
    const Variable part = e.variable(real(0));
    e.loop(lane_, made[&StageRow::endSource] - firstSource, e.i32(lanes_), [&](Val k) {
      const Val factor = magnitude(value(made[&StageRow::firstFactor] + k));
      addTo(part, times(factor, e.load(real_, bound(index(StageWord::Sources, firstSource + k)))));
    });
    const Val added = plus(sumOfLanes(part), e.load(real_, bound(number)));
    const Val previous = bound(made[&StageRow::previous]);
    e.when(lane_ == 0, [&] { e.store(plus(e.load(real_, previous), added), previous); });
  }

  /// As integers, magnitudes keep their order, and NaNs come last.
  void judge(Val number) {
    const Val growth = calculate(e.load(real_, bound(number)), detail::Operator::Divide, norm(number, false));
    const Val bits = e.toWords(magnitude(growth))[0];
    const Val worst = e.pointer(StageWord::Growth);
    e.when((lane_ == 0) & e.load(e.integer(64), worst, Memory::Relaxed).below(bits),
           [&] { e.atomic(mlir::LLVM::AtomicBinOp::umax, worst, bits); });
  }

  Emitter& e;
  const StageVariant& variant_;
  Type type_;
  Type real_ = e.b.getF64Type();
  int lanes_ = e.target().lanes();
  Val lane_ = e.target().thread(e) & (lanes_ - 1);
};

}  // namespace

std::string generateStageKernel(const frontend::Program& program, const StageVariant& variant) {
  Emitter e(program.context(), targetInfo(variant.target), kNamedWords, variant.threads);
  for (const int task : llvm::seq(static_cast<int>(StageTask::Count)))
    e.when(e.word(StageWord::Task) == task, [&] { StageEmitter(e, variant).run(StageTask(task)); });
  return e.finish();
}

}  // namespace lcd::codegen
