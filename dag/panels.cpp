#include "dag/panels.h"

#include <tbb/enumerable_thread_specific.h>

#include <atomic>
#include <bit>

namespace lcd::dag {
namespace {

/// A hop is cut into runs of nodes of about this many panels, which are laid out in parallel.
constexpr std::size_t kPanelsPerRun = 24;
constexpr std::size_t kFewestTermsOfLane = 4;

/// Gives each input and output its `PanelAddress`.
class Addresses {
 public:
  Addresses(const Network& network, const ElementSpace& elements, Panels& panels)
      : elements_(elements), panels_(panels), slotOf_(network.size(), kNone) {
    std::vector<std::uint32_t> isInput(elements.arrays().size());
    forEachIndex(network.size(), grainFor(network.size(), network.inputs.size()), [&](std::size_t node) {
      for (const Ref input : network.inputsOf(node)) {
        if (input == kNone) continue;
        const std::atomic_ref mark(isNode(input) ? slotOf_[input] : isInput[elements.arrayOf(input)]);
        if (mark.load(std::memory_order_relaxed) != 1) mark.store(1, std::memory_order_relaxed);
      }
    });
    for (std::uint32_t& slot : slotOf_)
      if (slot != kNone) slot = panels.slots++;
    for (int array = 0; array < std::ssize(isInput); ++array)
      if (isInput[array]) panels.inputArrays.push_back(array);
    for (const Ref output : network.outputs)
      if (output != kNone && !std::ranges::count(panels.outputArrays, elements.arrayOf(output)))
        panels.outputArrays.push_back(elements.arrayOf(output));
    std::ranges::sort(panels.outputArrays);

    firstKey_.assign(PanelAddress::kMaxArrays + 2, panels.slots);
    firstKey_[0] = 0;
    for (std::size_t k = 1; const int array : panels.inputArrays) {
      const std::size_t end = firstKey_[k] + elements.arrays()[array].size;
      std::fill(firstKey_.begin() + static_cast<std::ptrdiff_t>(++k), firstKey_.end(), end);
    }
  }

  [[nodiscard]] std::uint32_t ofInput(Ref ref) const {
    return isNode(ref) ? slotOf_[ref] : ref == kNone ? PanelAddress::kOne : ofElement(ref, panels_.inputArrays);
  }
  [[nodiscard]] std::uint32_t ofOutput(Ref ref) const {
    return ref == kNone ? kNone : ofElement(ref, panels_.outputArrays);
  }
  /// Numbers the addresses of inputs without gaps.
  [[nodiscard]] std::size_t keyOf(std::uint32_t address) const {
    return firstKey_[address >> PanelAddress::kArrayShift] + (address & PanelAddress::kIndexMask);
  }
  [[nodiscard]] std::size_t keys() const { return keyOf(PanelAddress::kOne) + 1; }

 private:
  [[nodiscard]] std::uint32_t ofElement(Ref ref, const std::vector<int>& arrays) const {
    const auto array = std::ranges::find_if(arrays, [&](int candidate) { return elements_.holds(candidate, ref); });
    return (array - arrays.begin() + 1) << PanelAddress::kArrayShift | elements_.indexIn(*array, ref);
  }

  const ElementSpace& elements_;
  const Panels& panels_;
  std::vector<std::uint32_t> slotOf_;
  std::vector<std::size_t> firstKey_;
};

/// Lays out a run of nodes of one hop, as if it were the only one.
class RunPacker {
 public:
  /// `placeOf` has a zero for each key, and is left so.
  RunPacker(const Network& network, const Addresses& addresses, const PanelShape& shape, std::size_t termsOfLane,
            std::vector<std::uint16_t>& placeOf)
      : network_(network), addresses_(addresses), shape_(shape), termsOfLane_(termsOfLane), placeOf_(placeOf) {}

  Panels pack(std::span<const Ref> nodes) && {
    const int widest = std::countr_zero<unsigned>(shape_.lanes);
    for (const Ref node : groupBy(nodes, widest + 1, [&](Ref n) { return widest - logWidthOf(n); }).items) {
      if (tryToAdd(node)) continue;
      closePanel();
      tryToAdd(node);
    }
    closePanel();
    return std::move(out_);
  }

 private:
  [[nodiscard]] std::size_t termsOf(Ref node) const { return network_.inputsOf(node).size(); }
  [[nodiscard]] int logWidthOf(Ref node) const {
    int logWidth = 0;
    while (2 << logWidth <= shape_.lanes && termsOf(node) > termsOfLane_ << logWidth) ++logWidth;
    return logWidth;
  }
  std::uint16_t& placeOf(std::uint32_t address) { return placeOf_[addresses_.keyOf(address)]; }

  bool tryToAdd(Ref node) {
    const std::size_t threads = std::size_t{1} * shape_.lanes * shape_.warps;
    const int logWidth = logWidthOf(node);
    const bool sharesChunk = nodes_.empty() || logWidth == logWidthOf(nodes_.back());
    const std::size_t lanes = (sharesChunk ? lanes_ : roundedUp(lanes_, shape_.lanes)) + (1U << logWidth);
    if (lanes > threads) return false;
    const std::size_t known = operands_.size();
    for (const Ref input : network_.inputsOf(node))
      if (const std::uint32_t address = addresses_.ofInput(input); !std::exchange(placeOf(address), 1))
        operands_.push_back(address);
    if (nodes_.empty()) room_ = std::min(roundedUp(operands_.size() + 1, threads * kOperandsInFlight), shape_.operands);
    if (operands_.size() >= room_) {
      for (; operands_.size() > known; operands_.pop_back()) placeOf(operands_.back()) = 0;
      return false;
    }
    nodes_.push_back(node);
    lanes_ = lanes;
    return true;
  }
  static std::size_t roundedUp(std::size_t count, std::size_t unit) { return (count + unit - 1) / unit * unit; }

  [[nodiscard]] Ref latestInputOf(Ref node) const {
    Ref latest = kNone;
    for (const Ref input : network_.inputsOf(node))
      if (isNode(input) && (latest == kNone || network_.hops[input] >= network_.hops[latest])) latest = input;
    return latest;
  }
  /// One thread waits for this before all of them poll, or the blocks that wait would crowd out those that work.
  [[nodiscard]] std::uint32_t gate() const {
    Ref node = std::ranges::max(nodes_, {}, [&](Ref n) { return network_.hops[n]; });
    for (int step = 0; step < 2 && node != kNone; ++step) node = latestInputOf(node);
    return node == kNone ? PanelAddress::kZero : addresses_.ofInput(node);
  }

  void closePanel() {
    const auto firstOperand = static_cast<std::uint32_t>(out_.operands.size());
    out_.operands.push_back(gate());
    std::ranges::sort(operands_);
    for (const std::uint32_t address : operands_) {
      placeOf(address) = out_.operands.size() - firstOperand;
      out_.operands.push_back(address);
    }
    out_.mostOperands = std::max(out_.mostOperands, operands_.size() + 1);
    std::ranges::sort(nodes_, std::greater(), [&](Ref node) { return std::pair(termsOf(node), ~node); });
    std::span<const Ref> rest = nodes_;
    for (int warp = 0; warp < shape_.warps; ++warp) rest = addChunk(rest, firstOperand);
    for (const std::uint32_t address : operands_) placeOf(address) = 0;
    operands_.clear();
    nodes_.clear();
    lanes_ = 0;
  }

  /// Takes the first few of `nodes`, which are longest first, and gives the rest.
  std::span<const Ref> addChunk(std::span<const Ref> nodes, std::uint32_t firstOperand) {
    const std::size_t lanes = shape_.lanes;
    const int logWidth = nodes.empty() ? 0 : logWidthOf(nodes[0]);
    const std::size_t pairs = nodes.empty() ? 0 : roundedUp(termsOf(nodes[0]), 2U << logWidth) >> (logWidth + 1);
    const std::size_t firstTerm = out_.places.size();
    const std::size_t firstResult = out_.results.size();
    out_.chunks.push_back({firstOperand, static_cast<std::uint32_t>(firstTerm / 2),
                           static_cast<std::uint32_t>(firstResult),
                           PanelChunk::kOperands.with(operands_.size() + 1) | PanelChunk::kPairs.with(pairs) |
                               PanelChunk::kLogWidth.with(logWidth) | PanelChunk::kBusy.with(!nodes.empty())});
    if (nodes.empty()) return nodes;
    out_.places.resize(firstTerm + 2 * pairs * lanes, 0);
    out_.coefficients.resize(out_.places.size(), static_cast<std::uint32_t>(KnownValue::Zero));
    out_.results.resize(firstResult + lanes);
    const std::size_t rows = std::min(nodes.size(), lanes >> logWidth);
    for (std::size_t row = 0; row < rows; ++row) {
      const Ref node = nodes[row];
      out_.results[firstResult + (row << logWidth)] = {addresses_.ofInput(node),
                                                       addresses_.ofOutput(network_.outputs[node])};
      for (std::size_t term = 0; term < termsOf(node); ++term) {
        const std::size_t step = term >> logWidth;
        const std::size_t lane = (row << logWidth) + (term - (step << logWidth));
        const std::size_t at = firstTerm + (step / 2 * lanes + lane) * 2 + step % 2;
        out_.places[at] = placeOf(addresses_.ofInput(network_.inputsOf(node)[term]));
        out_.coefficients[at] = network_.coefficients[network_.offsets[node] + term];
      }
    }
    return nodes.subspan(rows);
  }

  const Network& network_;
  const Addresses& addresses_;
  PanelShape shape_;
  std::size_t termsOfLane_;
  std::vector<std::uint16_t>& placeOf_;
  Panels out_;
  /// Of the open panel.
  std::vector<Ref> nodes_;
  std::vector<std::uint32_t> operands_;
  std::size_t lanes_ = 0;
  std::size_t room_ = 0;
};

/// A node comes just before its first reader, so that its terms are loaded while earlier hops wait.
Groups byTurn(const Network& network) {
  const auto all = upTo(network.size());
  const Groups byHop = groupBy(all, network.depth, [&](Ref node) { return network.hops[node]; });
  std::vector<std::uint32_t> turn(network.size(), kNone);
  for (const Ref node : byHop.items | std::views::reverse) {
    if (turn[node] == kNone) turn[node] = network.hops[node];
    for (const Ref input : network.inputsOf(node))
      if (isNode(input)) turn[input] = std::min(turn[input], turn[node] - 1);
  }
  return groupBy(all, network.depth, [&](Ref node) { return turn[node]; });
}

struct Run {
  std::span<const Ref> nodes;
  std::size_t termsOfLane;
};

std::vector<Run> cutIntoRuns(const Network& network, const Groups& turns, const PanelShape& shape) {
  const std::size_t threads = std::size_t{1} * shape.lanes * shape.warps;
  std::vector<Run> runs;
  for (std::size_t turn = 0; turn < turns.size(); ++turn) {
    std::size_t terms = 0;
    for (const Ref node : turns[turn]) terms += network.inputsOf(node).size();
    // A small hop is spread over more lanes, so that it takes less time on each multiprocessor.
    const std::size_t termsOfLane = std::clamp<std::size_t>(terms / (threads * shape.multiprocessors),
                                                            kFewestTermsOfLane, std::size_t{2} * shape.pairs);
    const Ref* first = turns[turn].data();
    std::size_t load = 0;
    for (const Ref& node : turns[turn]) {
      load += std::max(network.inputsOf(node).size(), termsOfLane);
      if (&node != &turns[turn].back() && load < kPanelsPerRun * threads * termsOfLane) continue;
      runs.push_back({{std::exchange(first, &node + 1), &node + 1}, termsOfLane});
      load = 0;
    }
  }
  return runs;
}

void concatenate(std::vector<Panels>& parts, Panels& whole) {
  struct Start {
    std::size_t chunk, operand, result, term;
  };
  std::vector<Start> starts(1);
  for (const Panels& part : parts) {
    const Start last = starts.back();
    starts.push_back({last.chunk + part.chunks.size(), last.operand + part.operands.size(),
                      last.result + part.results.size(), last.term + part.places.size()});
    whole.mostOperands = std::max(whole.mostOperands, part.mostOperands);
  }
  if (std::max(starts.back().term, starts.back().result) >= kElementBit) throw TooLarge("over 2^31 staged terms");
  whole.chunks.resize(starts.back().chunk);
  whole.operands.resize(starts.back().operand);
  whole.results.resize(starts.back().result);
  whole.places.resize(starts.back().term);
  whole.coefficients.resize(starts.back().term);
  forEachIndex(parts.size(), 1, [&](std::size_t k) {
    Panels part = std::move(parts[k]);
    for (PanelChunk& chunk : part.chunks) {
      chunk.firstOperand += starts[k].operand;
      chunk.firstPair += starts[k].term / 2;
      chunk.firstResult += starts[k].result;
    }
    std::ranges::copy(part.chunks, whole.chunks.data() + starts[k].chunk);
    std::ranges::copy(part.operands, whole.operands.data() + starts[k].operand);
    std::ranges::copy(part.results, whole.results.data() + starts[k].result);
    std::ranges::copy(part.places, whole.places.data() + starts[k].term);
    std::ranges::copy(part.coefficients, whole.coefficients.data() + starts[k].term);
  });
}

}  // namespace

Panels formPanels(const Network& network, const ElementSpace& elements, const PanelShape& shape) {
  Panels panels;
  const Addresses addresses(network, elements, panels);
  const Groups turns = byTurn(network);
  const std::vector<Run> runs = cutIntoRuns(network, turns, shape);
  tbb::enumerable_thread_specific<std::vector<std::uint16_t>> places(addresses.keys());
  std::vector<Panels> parts(runs.size());
  forEachIndex(runs.size(), 1, [&](std::size_t k) {
    parts[k] = RunPacker(network, addresses, shape, runs[k].termsOfLane, places.local()).pack(runs[k].nodes);
  });
  concatenate(parts, panels);
  return panels;
}

}  // namespace lcd::dag
