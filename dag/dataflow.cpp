#include "dag/dataflow.h"

#include <bit>
#include <tuple>

#include "dag/fusion.h"

namespace lcd::dag {
namespace {

/// A record's last word, with room for what the passes find out about it.
struct Header {
  std::uint32_t formula : 16;
  /// One more than the first array that keeps the result.
  std::uint32_t output : 13;
  /// Stops counting at 2.
  std::uint32_t uses : 2;
  std::uint32_t absorbed : 1;
};

class Fuser {
 public:
  Fuser(Records records, Dataflow& result) : records_(records), result_(result), formulas_(result.formulas) {}

  void run(std::span<const Output> outputs) {
    forEachChange(outputs, [&](int array, std::uint32_t, Ref ref) {
      if (!isNode(ref)) return;
      Header header = headerOf(ref);
      header.uses = 2;
      if (!header.output) header.output = array + 1;
      setHeader(ref, header);
    });
    countUses();
    findNodes();
    result_.nodes.reserve(roots_.size());
    result_.graph.offsets.reserve(roots_.size() + 1);
    result_.graph.inputs.reserve(records_.size());
    for (auto root = roots_.rbegin(); root != roots_.rend(); ++root) addNode(*root);
    forEachChange(outputs, [&](int array, std::uint32_t index, Ref ref) { addOutput(array, index, translate(ref)); });
  }

 private:
  /// A record that becomes a node, and which of its operands is a fold that it absorbs.
  struct Root {
    Ref record;
    std::int32_t foldedOperand;
  };
  static constexpr int kNoFold = -1;
  static constexpr int kIsFold = -2;

  [[nodiscard]] Header headerOf(Ref record) const { return std::bit_cast<Header>(records_[record]); }
  void setHeader(Ref record, Header header) { records_[record] = std::bit_cast<std::uint32_t>(header); }
  [[nodiscard]] const FormulaShape& shapeOf(Ref record) const { return formulas_[headerOf(record).formula]; }
  [[nodiscard]] std::span<const Ref> operandsOf(Ref record) const {
    const FormulaShape& shape = shapeOf(record);
    return records_.subspan(record - shape.checks - shape.operands.size(), shape.operands.size());
  }
  /// A built node's number takes the place of its header.
  [[nodiscard]] Ref translate(Ref ref) const { return isNode(ref) ? records_[ref] : ref; }

  void forEachChange(std::span<const Output> outputs, auto visit) const {
    for (const auto& [array, contents] : outputs)
      for (std::uint32_t index = 0; index < contents.size(); ++index)
        if (contents[index] != result_.elements.refOf(array, index)) visit(array, index, contents[index]);
  }

  void forEachNeededRecordBackwards(auto visit) const {
    for (std::size_t end = records_.size(); end > 0;) {
      const auto record = static_cast<Ref>(end - 1);
      const auto operands = operandsOf(record);
      end = operands.data() - records_.data();
      if (headerOf(record).uses || shapeOf(record).checks) visit(record, operands);
    }
  }

  void countUses() {
    forEachNeededRecordBackwards([&](Ref, std::span<const Ref> operands) {
      for (const Ref operand : operands) {
        if (!isNode(operand)) continue;
        Header header = headerOf(operand);
        header.uses += header.uses < 2;
        setHeader(operand, header);
      }
    });
  }

  [[nodiscard]] bool isPrivateUpdate(Ref ref) const {
    return isNode(ref) && headerOf(ref).uses == 1 && shapeOf(ref).accumulates;
  }
  [[nodiscard]] bool continuesChain(Ref record, Ref previous) const {
    return isPrivateUpdate(previous) && headerOf(previous).formula == headerOf(record).formula;
  }
  void absorb(Ref record) {
    Header header = headerOf(record);
    header.absorbed = true;
    setHeader(record, header);
  }

  void findNodes() {
    forEachNeededRecordBackwards([&](Ref record, std::span<const Ref> operands) {
      const bool accumulates = shapeOf(record).accumulates;
      const bool continues = accumulates && continuesChain(record, operands[0]);
      if (continues) absorb(operands[0]);
      if (headerOf(record).absorbed) return;
      // A lone update, such as `x[j] *= inverse`, can finish another fold like any other formula.
      const auto fold = std::ranges::find_if(operands, [&](Ref operand) { return isPrivateUpdate(operand); });
      if (!continues && fold != operands.end()) {
        absorb(*fold);
        roots_.push_back({record, static_cast<std::int32_t>(fold - operands.begin())});
      } else {
        roots_.push_back({record, accumulates ? kIsFold : kNoFold});
      }
    });
  }

  /// Gathers the terms of the chain that ends in `last`, and gives the value that it starts from.
  Ref collectChain(Ref last) {
    chain_.assign(1, last);
    // An earlier record that has not become a node was absorbed.
    for (Ref link = operandsOf(last)[0]; isNode(link) && !built_[link]; link = operandsOf(link)[0])
      chain_.push_back(link);
    terms_.clear();
    for (auto link = chain_.rbegin(); link != chain_.rend(); ++link)
      for (const Ref operand : operandsOf(*link).subspan(1)) terms_.push_back(translate(operand));
    return translate(operandsOf(chain_.back())[0]);
  }

  Ref append(std::uint8_t kind, std::span<const Ref> head, std::span<const Ref> terms, std::size_t count,
             std::int32_t checkIndex = 0) {
    for (const auto part : {head, terms})
      for (const Ref input : part) result_.graph.inputs.push_back(input);
    result_.graph.closeNode();
    result_.kinds[kind].sharesTerms |= count > kMaxTail;
    result_.nodes.push_back({kNone, checkIndex, static_cast<std::uint16_t>(count), kind});
    return static_cast<Ref>(result_.nodes.size() - 1);
  }

  /// Folds all but the last few terms in nodes of their own, and gives the result that the rest start from.
  Ref shorten(int fold, Ref start, std::span<const Ref>& terms, std::size_t& count) {
    constexpr std::size_t kPiece = Dataflow::kMaxTerms / 4;
    if (count <= Dataflow::kMaxTerms) return start;
    const std::size_t arity = terms.size() / count;
    const FormulaShape& shape = formulas_[fold];
    const std::array identity{append(result_.numberOf({.finish = shape.identity}), {}, {}, 0)};
    std::vector<Ref> pieces;
    for (; count > kPiece; count -= kPiece, terms = terms.subspan(kPiece * arity))
      pieces.push_back(append(result_.numberOf({.fold = fold}), identity, terms.first(kPiece * arity), kPiece));
    std::span<const Ref> rest = pieces;
    std::size_t restCount = pieces.size();
    const std::array head{shorten(shape.join, start, rest, restCount)};
    return append(result_.numberOf({.fold = shape.join}), head, rest, restCount);
  }

  void addNode(Root root) {
    const Header header = headerOf(root.record);
    const auto operands = operandsOf(root.record);
    const bool isFold = root.foldedOperand == kIsFold;
    NodeKind kind{isFold ? -1 : static_cast<int>(header.formula), -1, std::max(root.foldedOperand, 0),
                  header.output - 1};
    head_.clear();
    for (const Ref operand : operands.first(isFold ? 1 : operands.size())) head_.push_back(translate(operand));
    std::span<const Ref> terms;
    std::size_t count = 0;
    if (root.foldedOperand != kNoFold) {
      const Ref last = isFold ? root.record : operands[root.foldedOperand];
      kind.fold = headerOf(last).formula;
      const Ref start = collectChain(last);
      terms = terms_;
      count = chain_.size();
      head_[kind.foldedOperand] = shorten(kind.fold, start, terms, count);
    }
    const auto checkIndex = static_cast<std::int32_t>(shapeOf(root.record).checks ? records_[root.record - 1] : 0);
    records_[root.record] = append(result_.numberOf(std::move(kind)), head_, terms, count, checkIndex);
    built_[root.record] = true;
  }

  /// A node stores its result to one element. Any other element that gets it, or gets an old value, needs a copy.
  void addOutput(int array, std::uint32_t index, Ref ref) {
    if (!isNode(ref) || result_.kinds[result_.nodes[ref].kind].output != array ||
        result_.nodes[ref].outputIndex != kNone) {
      const int from = isNode(ref) ? -1 : result_.elements.arrayOf(ref);
      ref = append(result_.copyKind(result_.elements.arrays()[array].type, from, array), std::array{ref}, {}, 0);
    }
    result_.nodes[ref].outputIndex = index;
  }

  Records records_;
  Dataflow& result_;
  const std::vector<FormulaShape>& formulas_;
  std::vector<bool> built_ = std::vector<bool>(records_.size());
  std::vector<Root> roots_;
  std::vector<Ref> chain_;
  std::vector<Ref> head_;
  std::vector<Ref> terms_;
};

}  // namespace

std::uint8_t Dataflow::numberOf(NodeKind kind) {
  const auto identity = [](const NodeKind& k) {
    return std::tie(k.finish, k.fold, k.foldedOperand, k.output, k.copiedArray);
  };
  const auto known = std::ranges::find(kinds, identity(kind), identity);
  if (known != kinds.end()) return static_cast<std::uint8_t>(known - kinds.begin());
  if (kinds.size() == kMaxKinds) throw TooLarge("over 256 kinds of computation in one phase");
  kind.head.resize(kind.finish < 0 ? 1 : formulas[kind.finish].operands.size());
  kind.term.resize(kind.fold < 0 ? 0 : formulas[kind.fold].operands.size() - 1);
  kinds.push_back(std::move(kind));
  return static_cast<std::uint8_t>(kinds.size() - 1);
}

std::uint8_t Dataflow::copyKind(ScalarType type, int from, int to) {
  const auto copy = std::ranges::find_if(formulas, [&](auto& shape) { return shape.copies && shape.result == type; });
  return numberOf({.finish = static_cast<int>(copy - formulas.begin()), .output = to, .copiedArray = from});
}

Dataflow buildDataflow(Records records, std::vector<FormulaShape> formulas, ElementSpace elements,
                       std::span<const Output> outputs) {
  Dataflow dataflow{std::move(formulas), std::move(elements)};
  Fuser(records, dataflow).run(outputs);
  assignSources(dataflow);
  return dataflow;
}

}  // namespace lcd::dag
