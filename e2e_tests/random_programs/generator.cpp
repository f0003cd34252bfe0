#include "e2e_tests/random_programs/generator.h"

#include <functional>

#include "e2e_tests/random_programs/program_builder.h"

namespace lcd::test::random {
namespace {

using enum Statement::Kind;

constexpr int kDeepestNest = 4;
const ArrayName kSolution{"x"};

class Generator : public ProgramBuilder {
 public:
  Generator(Dice& dice, const RandomPattern& pattern) : ProgramBuilder(dice), hasDuplicates_(pattern.hasDuplicates) {
    program_.types = dice.oneOf<ScalarTypes>({{},
                                              {},
                                              {},
                                              {},
                                              {.wideIndices = true},
                                              {.single = true},
                                              {.complex = true},
                                              {.single = true, .complex = true, .wideIndices = true}});
    features_ = {program_.types.complex, pattern.hasDiagonal, dice.percent(50), dice.percent(15)};
    spareStatements_ = onlyLinear_ ? 0 : dice.oneOf({0, 1, 2, 3, 5, 8});
    scope_.readOnlyIntegers = {kRowCount};
    features_.dynamic &= !onlyLinear_;
    declareSharedState();
    const std::vector<Expr> carried = scope_.variables;
    for (int left = dice.oneOf({1, 1, 1, 1, 1, 2, 2, 3}); left > 0; --left)
      dice.percent(15) ? hostLoop() : mappedLoop();
    for (const Expr& scalar : carried) keep(scalar);
    block_->insert(block_->begin(), scratchArrays_.begin(), scratchArrays_.end());
  }

 private:
  // Arbitrary statements.

  void update(const Expr& target, Op op) {
    if (target.type == Type::Int)
      return assign(target, any_.whole(dice_.percent(50)), op == Op::Multiply || op == Op::Divide ? Op::Add : op);
    if (op == Op::Multiply) return assign(target, number(1) + number(0.125) * any_.value(1), op);
    if (op == Op::Divide) return assign(target, any_.divisor(), op);
    assign(target, op == Op::Min || op == Op::Max ? any_.value(1) : make(Op::Multiply, {any_.factor(), any_.value(1)}),
           op);
  }

  Op reduction() {
    if (onlyLinear_) return dice_.oneOf({Op::Add, Op::Subtract});
    return dice_.oneOf({Op::Add, Op::Add, Op::Subtract, Op::Subtract, Op::Multiply, Op::Min, Op::Max});
  }

  void write(const Expr& target) {
    if (dice_.percent(55)) return update(target, dice_.percent(90) ? reduction() : Op::Divide);
    assign(target, target.type == Type::Int ? any_.whole(dice_.percent(50), 2) : any_.value());
  }

  /// Stores `value`, so that what computed it is not dead code.
  void keep(const Expr& value) {
    const Expr target = any_.element();
    Expr stored = value;
    if (target.type != value.type)
      stored = value.type == Type::Int ? make(Op::ToValue, {value}) * number(0.0625)
                                       : make(Op::ToInt, {value * number(7.25)});
    assign(target, stored, dice_.percent(50) ? std::optional(Op::Add) : std::nullopt);
  }

  Expr newVariable() {
    const Expr start = dice_.percent(25)   ? any_.whole(dice_.percent(30))
                       : dice_.percent(25) ? number(0)
                                           : any_.value(1);
    return scope_.variables.emplace_back(declare("v", start));
  }

  Expr steering() { return any_.condition(features_.dynamic && dice_.percent(60)); }

  void statement() {
    const auto body = [&] { statement(), maybeMore(); };
    switch (dice_.below(scope_.depth < kDeepestNest ? 20 : 10)) {
      case 0:
        if (scope_.loop.empty() || scope_.loop == kHostLoop) return write(any_.target());
        return when(any_.condition(), [&] { add({Continue}); });
      case 1:
        // A mapped loop cannot be left.
        if (scope_.loop != kInnerLoop) return write(any_.target());
        return when(steering(), [&] { maybeMore(), add({Break}); });
      case 2:
        return add({.kind = Require,
                    .operands = {make(Op::Or, {any_.condition(dice_.percent(80)), any_.condition(true)}),
                                 any_.whole(false, 0)},
                    .label = fresh(Type::Int, "check").name});
      case 10:
      case 11: return when(any_.condition(), body);
      case 12: return when(any_.condition(), body, body);
      case 13:
      case 14: return overRow(any_.index(Extent::Rows), kInnerLoop, [&](const Expr&) { body(); });
      case 15: {
        const Expr held = newVariable();
        body();
        return keep(held);
      }
      case 16:
      case 17: return idiom(any_.index(Extent::Rows));
      default: return write(any_.target());
    }
  }

  void maybeMore() {
    while (spareStatements_ > 0 && dice_.percent(45)) --spareStatements_, statement();
  }

  // Idioms, each for one row.

  /// Runs `body` for the entries of a row on one side of the diagonal, or for all.
  void overNeighbours(const Expr& i, bool independent, const Action& body) {
    const std::string& label = independent && dice_.percent(70) ? kLaneLoop : kInnerLoop;
    overRow(i, label, [&](const Expr&) {
      const Expr column = currentRow();
      const Action all = label == kLaneLoop ? body : [&] { maybeMore(), body(), maybeMore(); };
      if (dice_.percent(35)) return all();
      when(dice_.oneOf({column < i, column < i, i < column, make(Op::NotEqual, {column, i})}), all);
    });
  }

  Expr lastEntry() { return scope_.indices.at(Extent::Entries).back(); }

  ArrayName vector() {
    const ArrayName array = dice_.oneOf(scope_.arrays);
    return array.type == Type::Value && array.extent == Extent::Rows ? array : kSolution;
  }

  void combine(const Expr& target, Op op, const Expr& source) {
    const Expr weight = kCoefficients[lastEntry()];
    if (op == Op::Multiply) return assign(target, number(1) + weight * source, op);
    assign(target, op == Op::Min || op == Op::Max ? source + weight : weight * source, op);
  }

  void gather(const Expr& i) {
    const ArrayName to = vector();
    const ArrayName from = dice_.percent(80) ? to : vector();
    const Op op = reduction();
    const Expr sum = declare("sum", dice_.percent(70) ? kInput[i] : any_.value(1));
    overNeighbours(i, true, [&] { combine(sum, op, from[currentRow()]); });
    scope_.variables.push_back(sum);
    maybeMore();
    assign(to[i], dice_.percent(60) ? sum / kPivots[i] : dice_.percent(50) ? sum : sum + any_.factor() * to[i]);
  }

  void scatter(const Expr& i) {
    const ArrayName to = vector();
    const Op op = reduction();
    if (dice_.percent(60)) assign(to[i], kPivots[i], Op::Divide);
    const bool held = dice_.percent(60);
    const Expr source = held ? declare("source", vector()[i]) : to[i];
    overNeighbours(i, held && !hasDuplicates_, [&] { combine(to[currentRow()], op, source); });
  }

  void reduce(const Expr& i) {
    const bool inVariable = dice_.percent(70);
    const Expr total = inVariable ? newVariable() : any_.target();
    const Op op = reduction();
    overNeighbours(i, false, [&] { update(total, op); });
    if (inVariable) keep(total);
  }

  /// Updates row i by the rows that it names, where their columns meet, as an incomplete factorization does.
  void eliminate(const Expr& i, const std::function<void(const Expr& other, const Expr& factor)>& subtractRow) {
    overNeighbours(i, false, [&] {
      if (dice_.percent(50)) assign(kEntryValues[lastEntry()], kPivots[currentRow()], Op::Divide);
      subtractRow(currentRow(), declare("factor", kEntryValues[lastEntry()] * kCoefficients[lastEntry()]));
    });
  }

  /// Spreads a row over an array of its own that all tasks share, and usually restores that array.
  void withScratch(const Expr& i, const Expr& blank, const std::function<void(const ArrayName&)>& use) {
    const ArrayName scratch{fresh(blank.type, "scratch").name, blank.type};
    scratchArrays_.push_back({CreateArray, {scratch[kRowCount], blank}});
    const auto set = [&](const Expr& j) { assign(scratch[currentRow()], blank.type == Type::Int ? j : any_.value(1)); };
    overRow(i, kInnerLoop, set, true);
    use(scratch);
    if (dice_.percent(85)) overRow(i, kInnerLoop, [&](const Expr&) { assign(scratch[currentRow()], blank); }, true);
  }

  void markedElimination(const Expr& i) {
    withScratch(i, integer(-1), [&](const ArrayName& marker) {
      eliminate(i, [&](const Expr& other, const Expr& factor) {
        overRow(other, kInnerLoop, [&](const Expr& k) {
          const Expr at = declare("at", marker[currentRow()]);
          when(integer(-1) < at, [&] { assign(kEntryValues[at], factor * kEntryValues[k], Op::Subtract); });
        });
      });
    });
  }

  void mergedElimination(const Expr& i) {
    eliminate(i, [&](const Expr& other, const Expr& factor) {
      const Expr p = declare("p", kOffsets[i]);
      const Expr q = declare("q", kOffsets[other]);
      loopWhile(make(Op::And, {p < kOffsets[i + 1], q < kOffsets[other + 1]}), [&] {
        when(make(Op::Equal, {kColumns[p], kColumns[q]}),
             [&] { assign(kEntryValues[p], factor * kEntryValues[q], Op::Subtract); });
        when(
            kColumns[p] < kColumns[q], [&] { assign(p, integer(1), Op::Add); },
            [&] { assign(q, integer(1), Op::Add); });
      });
    });
  }

  void denseRow(const Expr& i) {
    withScratch(i, number(0), [&](const ArrayName& dense) {
      const Expr sum = declare("sum", any_.value(0));
      overNeighbours(any_.index(Extent::Rows), true, [&] { combine(sum, Op::Add, dense[currentRow()]); });
      keep(sum);
    });
  }

  void search(const Expr& i) {
    const Expr p = declare("p", kOffsets[i]);
    const Expr inRow = p < kOffsets[i + 1];
    const Expr more =
        features_.dynamic ? vector()[kColumns[p]] < any_.value(0) : kColumns[p] < any_.index(Extent::Rows);
    loopWhile(dice_.percent(70) ? make(Op::And, {inRow, more}) : inRow, [&] {
      visit(declare("at", p));
      assign(p, integer(1), Op::Add);
      statement();
    });
    when(inRow, [&] { visit(p), write(any_.element()); });
  }

  void localArray(const Expr& i) {
    const Type type = dice_.percent(80) ? Type::Value : Type::Int;
    const ArrayName local = create({fresh(type, "local").name, type, Extent::Slots},
                                   type == Type::Int ? any_.whole(false, 0) : any_.value(0));
    scope_.arrays.push_back(local);
    loop(kInnerLoop, integer(0), integer(kLocalSize), [&](const Expr& k) {
      scope_.indices[Extent::Slots].push_back(k);
      write(local[k]);
      maybeMore();
    });
    if (dice_.percent(60)) overNeighbours(i, false, [&] { write(local[any_.index(Extent::Slots)]); });
    const Expr chosen = local[any_.index(Extent::Slots)];
    scope_.arrays.pop_back();
    keep(chosen);
  }

  /// Without an index array, the analysis alone can find the dependences.
  void stencil(const Expr& i) {
    const ArrayName to = vector();
    const int offset = dice_.oneOf({-3, -1, -1, 1, 2});
    const Expr other = i + offset;
    when(offset < 0 ? integer(-1) < other : other < kRowCount, [&] {
      if (dice_.percent(70)) return assign(to[i], kInput[i] + any_.factor() * vector()[other]);
      update(to[other], reduction());
    });
  }

  void converge() {
    const Expr v = declare("v", any_.value(1));
    loopWhile(number(0.171875) < make(Op::Abs, {v}), [&] { assign(v, number(0.5), Op::Multiply), maybeMore(); });
    keep(v);
  }

  /// A recurrence of first or second order, whose input need not be linear.
  void filter(const Expr& i) {
    const ArrayName to = vector();
    const Expr input = dice_.percent(50) ? kInput[i] : make(Op::Abs, {kInput[i]}) * variable(Type::Value, "alpha");
    const auto earlier = [&](int distance) { return to[make(Op::Max, {i - distance, integer(0)})] / kPivots[i]; };
    assign(to[i], dice_.percent(50) ? input + earlier(1) : number(0.25) * (earlier(1) - earlier(2)) + input);
  }

  void idiom(const Expr& i) {
    if (onlyLinear_) return dice_.percent(50) ? gather(i) : dice_.percent(50) ? scatter(i) : filter(i);
    switch (dice_.below(20)) {
      case 0:
      case 1:
      case 2: return scatter(i);
      case 3:
      case 4: return reduce(i);
      case 5: return markedElimination(i);
      case 6: return mergedElimination(i);
      case 7: return denseRow(i);
      case 8: return search(i);
      case 9:
      case 10: return localArray(i);
      case 11: return stencil(i);
      case 12: return features_.dynamic ? converge() : stencil(i);
      case 13:
      case 14:
      case 15: return write(any_.element()), statement();
      default: return gather(i);
    }
  }

  // The outline of the function.

  void declareSharedState() {
    scope_.arrays = {kSolution};
    for (const ArrayName& array : {ArrayName{"y"}, kEntryValues, ArrayName{"count", Type::Int}})
      if (dice_.percent(30)) scope_.arrays.push_back(array);
    if (dice_.percent(25)) scope_.arrays.push_back(create({"w"}, dice_.percent(60) ? number(0) : any_.factor()));
    if (dice_.percent(15)) scope_.arrays.push_back(create({"level", Type::Int}, integer(dice_.between(-1, 1))));
    while (dice_.percent(20)) newVariable();
  }

  void mappedLoop() {
    if (onlySubstitutions_) return substitution();
    if (dice_.percent(8)) dice_.percent(50) ? statement() : void(newVariable());
    const Expr begin = dice_.percent(80)                    ? integer(0)
                       : scope_.readOnlyIntegers.size() > 1 ? scope_.readOnlyIntegers.back()
                                                            : integer(1);
    loop(kMappedLoop, begin, kRowCount, [&](const Expr& i) {
      const Expr row = dice_.percent(90) ? i : declare("row", ArrayName{"perm", Type::Int}[i]);
      scope_.indices[Extent::Rows].push_back(row);
      scope_.depth = 1;
      maybeMore();
      idiom(row);
      maybeMore();
    });
    if (dice_.percent(10)) statement();
  }

  /// Each task writes its own element and reads earlier ones, which the analysis can prove without an inspector.
  void substitution() {
    const bool forward = dice_.percent(60);
    const Expr i = fresh(Type::Int, kMappedLoop);
    Block body = nested([&] {
      scope_.indices[Extent::Rows].push_back(i);
      const ArrayName x = vector();
      const Expr sum = declare("sum", kInput[i]);
      const Op op = reduction();
      overRow(i, kLaneLoop, [&](const Expr&) {
        const auto term = [&] { combine(sum, op, x[currentRow()]); };
        dice_.percent(75) ? when(forward ? currentRow() < i : i < currentRow(), term) : term();
      });
      scope_.variables = {sum};
      if (dice_.percent(30)) when(any_.condition(), [&] { write(sum); });
      assign(x[i], sum / any_.divisor());
    });
    const Expr margin = integer(dice_.oneOf({0, 0, 0, 2}));
    add({Loop,
         forward ? std::vector{i, margin, kRowCount, integer(1)}
                 : std::vector{i, kRowCount - 1, margin - 1, integer(-1)},
         std::move(body),
         {},
         kMappedLoop});
  }

  void hostLoop() {
    loop(kHostLoop, integer(0), integer(dice_.between(2, 3)), [&](const Expr& sweep) {
      if (dice_.percent(70)) scope_.readOnlyIntegers.push_back(sweep);
      mappedLoop();
      if (dice_.percent(25)) when(sweep < integer(1), [&] { mappedLoop(); });
    });
  }

  bool hasDuplicates_;
  bool onlySubstitutions_ = dice_.percent(10);
  /// Mostly linear in the carried values, so that it can be staged.
  bool onlyLinear_ = dice_.percent(22);
  Block scratchArrays_;
  int spareStatements_ = 0;
};

}  // namespace

Program randomProgram(Dice& dice, const RandomPattern& pattern) { return Generator(dice, pattern).program(); }

}  // namespace lcd::test::random
