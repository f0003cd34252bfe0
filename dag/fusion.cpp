#include "dag/fusion.h"

#include <fmt/format.h>

#include <optional>

#include "dag/record_uses.h"

namespace lcd::dag {
namespace {

/// What tells kinds apart here.
struct KindKey {
  int finish = -1;
  int fold = -1;
  int foldedOperand = 0;
  int output = -1;
  bool operator==(const KindKey&) const = default;
};

struct Extent {
  std::size_t nodes = 0;
  std::size_t inputs = 0;
};

/// The nodes of consecutive roots. They are counted first, and written once every part knows where it starts.
struct alignas(64) Part {
  struct Kind {
    KindKey key;
    bool sharesTerms = false;
    std::uint8_t number = 0;
  };
  struct Node {
    Ref record;
    /// Within the part.
    std::uint32_t number;
    std::uint32_t terms;
    std::uint16_t kind;
    /// Of its record, whose header is lost before the node is written.
    std::uint8_t moreTerms;
  };

  std::uint32_t kindOf(const KindKey& key) {
    const auto known = static_cast<std::uint32_t>(std::ranges::find(kinds, key, &Kind::key) - kinds.begin());
    if (known == kinds.size()) kinds.push_back({key});
    return known;
  }

  std::vector<Kind> kinds;
  Buffer<Node> nodes;
  Extent start;
  Extent size;
};

class Fuser {
 public:
  Fuser(Records& records, Dataflow& result, std::span<const int> outputs)
      : records_(records), reader_(records, result.formulas), result_(result), outputs_(outputs) {}

  void run() {
    const std::vector<Records::Block> blocks = records_.join();
    markOutputs();
    const std::vector<Buffer<Root>> roots = findRoots(records_, reader_, blocks);
    std::vector<Part> parts(roots.size());
    forEachIndex(parts.size(), 1, [&](std::size_t part) { count(roots[part], parts[part]); });
    place(parts);
    // From here on a node's number takes the place of its record's header.
    forEachIndex(parts.size(), 1, [&](std::size_t part) {
      for (const Part::Node& node : parts[part].nodes)
        *records_.wordAt(node.record) = parts[part].start.nodes + node.number;
    });
    forEachIndex(parts.size(), 1, [&](std::size_t part) { fill(parts[part]); });
    for (const int array : outputs_) assignOutputs(array);
  }

 private:
  [[nodiscard]] Ref translate(Ref ref) const { return isNode(ref) ? *records_.wordAt(ref) : ref; }

  /// Calls `visit(index, ref)` for the elements from `begin` to `end` that the phase changes.
  void forEachChange(int array, std::size_t begin, std::size_t end, const auto& visit) const {
    const Ref first = result_.elements.refOf(array, 0);
    records_.finalContents().forEachChange(first + begin, first + end,
                                           [&](Ref element, Ref ref) { visit(element - first, ref); });
  }
  /// The same for all, in parallel.
  void forEachChange(int array, const auto& visit) const {
    partsOf(array).forEach(
        [&](std::size_t, std::size_t begin, std::size_t end) { forEachChange(array, begin, end, visit); });
  }
  [[nodiscard]] Parts partsOf(int array) const { return {result_.elements.arrays()[array].size, kLightGrain / 2}; }

  void markOutputs() const {
    for (std::size_t position = outputs_.size(); position-- > 0;) {
      forEachChange(outputs_[position], [&](std::uint32_t, Ref ref) {
        if (!isNode(ref)) return;
        std::atomic_ref(reader_.headerOf(ref).farUses)
            .store(RecordHeader::kFirstOutput + position, std::memory_order_relaxed);
      });
    }
  }

  /// Folds all but the last few terms in nodes of their own, made by `append(key, head, terms, count)`, and gives the
  /// result that the rest start from.
  Ref shorten(int fold, Ref start, std::span<const Ref>& terms, std::size_t& count, const auto& append) const {
    constexpr std::size_t kPiece = Dataflow::kMaxTerms / 4;
    if (count <= Dataflow::kMaxTerms) return start;
    const std::size_t arity = terms.size() / count;
    const FormulaShape& shape = result_.formulas[fold];
    const std::array identity{append({.finish = shape.identity}, {}, {}, 0)};
    std::vector<Ref> pieces;
    for (; count > kPiece; count -= kPiece, terms = terms.subspan(kPiece * arity))
      pieces.push_back(append({.fold = fold}, identity, terms.first(kPiece * arity), kPiece));
    std::span<const Ref> rest = pieces;
    std::size_t restCount = pieces.size();
    const std::array head{shorten(shape.join, start, rest, restCount, append)};
    return append({.fold = shape.join}, head, rest, restCount);
  }

  [[nodiscard]] std::size_t headSize(const KindKey& key) const {
    return key.finish < 0 ? 1 : reader_.shapeOf(key.finish).operands;
  }
  [[nodiscard]] std::size_t termSize(const KindKey& key) const {
    return key.fold < 0 ? 0 : reader_.shapeOf(key.fold).operands - 1;
  }

  /// Gives the root's kind and its number of terms.
  [[nodiscard]] std::pair<KindKey, std::size_t> describe(Root root) const {
    const RecordHeader header = reader_.headerOf(root.record);
    const bool isFold = root.foldedOperand == Root::kIsFold;
    KindKey key{
        isFold ? -1 : header.formula, -1, std::max(root.foldedOperand, 0),
        header.farUses < RecordHeader::kFirstOutput ? -1 : outputs_[header.farUses - RecordHeader::kFirstOutput]};
    if (root.foldedOperand == Root::kNoFold) return {key, 0};
    Ref link = isFold ? root.record : reader_.operandsOf(root.record, reader_.shapeOf(key.finish))[key.foldedOperand];
    key.fold = reader_.headerOf(link).formula;
    std::size_t terms = 0;
    do {
      const int moreTerms = reader_.headerOf(link).moreTerms;
      terms += 1 + moreTerms;
      link = reader_.operandsOf(link, reader_.shapeOf(key.fold, moreTerms))[0];
    } while (isNode(link) && reader_.headerOf(link).nearUses == RecordHeader::kAbsorbed);
    return {key, terms};
  }

  void count(std::span<const Root> roots, Part& part) const {
    const auto add = [&](const KindKey& key, std::size_t terms) {
      const std::uint32_t kind = part.kindOf(key);
      if (terms > kUsualTail && !part.kinds[kind].sharesTerms) part.kinds[kind].sharesTerms = true;
      ++part.size.nodes;
      part.size.inputs += headSize(key) + terms * termSize(key);
      return kind;
    };
    const auto addPiece = [&](const KindKey& key, std::span<const Ref>, std::span<const Ref>, std::size_t terms) {
      add(key, terms);
      return Ref{};
    };
    part.nodes.reserve(roots.size());
    for (auto root = roots.rbegin(); root != roots.rend(); ++root) {
      const RecordHeader header = reader_.headerOf(root->record);
      if (header.nearUses == RecordHeader::kAbsorbed) continue;
      const auto [key, terms] = describe(*root);
      std::size_t kept = terms;
      std::span<const Ref> unread;
      shorten(key.fold, Ref{}, unread, kept, addPiece);
      const auto number = static_cast<std::uint32_t>(part.size.nodes);
      part.nodes.push_back({root->record, number, static_cast<std::uint32_t>(terms),
                            static_cast<std::uint16_t>(add(key, kept)), header.moreTerms});
    }
  }

  void place(std::span<Part> parts) {
    Extent total;
    for (Part& part : parts) {
      part.start = total;
      total = {total.nodes + part.size.nodes, total.inputs + part.size.inputs};
      for (auto& [key, sharesTerms, number] : part.kinds) {
        number = result_.numberOf({key.finish, key.fold, key.foldedOperand, key.output});
        result_.kinds[number].sharesTerms |= sharesTerms;
      }
    }
    if (total.nodes >= kElementBit || total.inputs >= kNone) throw TooLarge("over 2^32 edges or 2^31 tasks");
    // With room for copies, which only costs addresses.
    const std::size_t copies = records_.writtenBound();
    const auto resize = [&](auto& buffer, std::size_t size) {
      buffer.reserve(size + copies);
      buffer.resize(size);
    };
    resize(result_.nodes, total.nodes);
    resize(result_.graph.offsets, total.nodes + 1);
    resize(result_.graph.inputs, total.inputs);
  }

  struct Link {
    Ref record;
    std::uint8_t moreTerms;
  };

  /// Writes the terms of the chain that ends in `link` in front of `end`, and gives the value that it starts from.
  Ref collectChain(Link link, int fold, std::size_t terms, Ref* end) const {
    while (true) {
      const std::span<const Ref> operands = reader_.operandsOf(link.record, reader_.shapeOf(fold, link.moreTerms));
      for (std::size_t k = operands.size(); --k > 0;) *--end = translate(operands[k]);
      terms -= 1 + link.moreTerms;
      if (terms == 0) return translate(operands[0]);
      link = {operands[0], reader_.headerOf(operands[0]).moreTerms};
    }
  }

  void fill(Part& part) {
    auto number = static_cast<Ref>(part.start.nodes);
    Ref* const inputs = result_.graph.inputs.data();
    Ref* next = inputs + part.start.inputs;
    const auto close = [&](std::uint32_t kind, std::size_t terms, std::int32_t checkIndex) {
      result_.nodes[number] = {kNone, checkIndex, static_cast<std::uint16_t>(terms), part.kinds[kind].number};
      result_.graph.offsets[number + 1] = next - inputs;
      return number++;
    };
    const auto addPiece = [&](const KindKey& key, std::span<const Ref> head, std::span<const Ref> terms,
                              std::size_t count) {
      next = std::ranges::copy(terms, std::ranges::copy(head, next).out).out;
      return close(part.kindOf(key), count, 0);
    };
    Buffer<Ref> longChain;
    for (const Part::Node& node : part.nodes) {
      const KindKey key = part.kinds[node.kind].key;
      const RecordReader::Shape shape = reader_.shapeOf(key.finish < 0 ? key.fold : key.finish, node.moreTerms);
      const std::span<const Ref> head = reader_.operandsOf(node.record, shape).first(headSize(key));
      std::size_t terms = node.terms;
      Ref start = kNone;
      if (key.fold >= 0) {
        const Ref last = key.finish < 0 ? node.record : head[key.foldedOperand];
        const Link link{last, key.finish < 0 ? node.moreTerms : reader_.headerOf(last).moreTerms};
        if (terms <= Dataflow::kMaxTerms) {
          start = collectChain(link, key.fold, terms, next + head.size() + terms * termSize(key));
        } else {
          longChain.resize(terms * termSize(key));
          std::span<const Ref> rest = longChain;
          start = collectChain(link, key.fold, terms, longChain.data() + longChain.size());
          start = shorten(key.fold, start, rest, terms, addPiece);
          std::ranges::copy(rest, next + head.size());
        }
      }
      for (int k = 0; k < std::ssize(head); ++k)
        *next++ = key.fold >= 0 && k == key.foldedOperand ? start : translate(head[k]);
      next += terms * termSize(key);
      close(node.kind, terms, shape.checks ? static_cast<std::int32_t>(records_.wordAt(node.record)[-1]) : 0);
    }
  }

  /// A node stores its result to one element: the first. Any other that gets it, or gets an old value, needs a copy.
  void assignOutputs(int array) {
    std::atomic<bool> needsCopies = false;
    const auto storesHere = [&](Ref ref) {
      return isNode(ref) && result_.kinds[result_.nodes[ref].kind].output == array;
    };
    forEachChange(array, [&](std::uint32_t index, Ref ref) {
      std::uint32_t other = 0;
      if (ref = translate(ref); storesHere(ref)) {
        const std::atomic_ref first(result_.nodes[ref].outputIndex);
        for (other = kNone; index < other && !first.compare_exchange_weak(other, index);) {
        }
      }
      if (other != kNone && !needsCopies) needsCopies = true;
    });
    if (!needsCopies) return;

    const ElementSpace& elements = result_.elements;
    const Parts parts = partsOf(array);
    std::vector<std::vector<std::pair<std::uint32_t, Ref>>> copies(parts.size());
    parts.forEach([&](std::size_t part, std::uint32_t begin, std::uint32_t end) {
      forEachChange(array, begin, end, [&](std::uint32_t index, Ref ref) {
        if (ref = translate(ref); !storesHere(ref) || result_.nodes[ref].outputIndex != index)
          copies[part].emplace_back(index, ref);
      });
    });
    std::vector<std::optional<std::uint8_t>> kindFrom(elements.arrays().size() + 1);
    for (const auto& ofPart : copies) {
      for (const auto& [index, ref] : ofPart) {
        const int from = isNode(ref) ? -1 : elements.arrayOf(ref);
        std::optional<std::uint8_t>& kind = kindFrom[from + 1];
        if (!kind) kind = result_.copyKind(elements.arrays()[array].type, from, array);
        result_.graph.inputs.push_back(ref);
        result_.graph.closeNode();
        result_.nodes.push_back({index, 0, 0, *kind});
      }
    }
  }

  Records& records_;
  RecordReader reader_;
  Dataflow& result_;
  std::span<const int> outputs_;
};

}  // namespace

void checkRecordable(std::span<const FormulaShape> formulas) {
  if (formulas.size() > RecordHeader::kMaxFormulas)
    throw TooLarge(fmt::format("over {} formulas in a run of mapped loops", RecordHeader::kMaxFormulas), "function");
  for (const FormulaShape& formula : formulas)
    if (formula.operands.size() + 2 > kBlockWords)
      throw TooLarge(fmt::format("a formula has {} operands", formula.operands.size()), "function");
}

Dataflow buildDataflow(Records& records, std::vector<FormulaShape> formulas, ElementSpace elements,
                       std::span<const int> outputs) {
  Dataflow dataflow{std::move(formulas), std::move(elements)};
  Fuser(records, dataflow, outputs).run();
  assignSources(dataflow);
  return dataflow;
}

}  // namespace lcd::dag
