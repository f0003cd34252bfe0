#include "dag/range_tracker.h"

namespace lcd::dag {
namespace {

/// The nodes of a graph from `first` on.
struct Piece {
  SteppedGraph part;
  std::size_t first = 0;
};

SteppedGraph joined(std::span<const Piece> pieces) {
  std::vector<std::size_t> nodes{0};
  std::vector<std::size_t> edges{0};
  for (const auto& [part, first] : pieces) {
    nodes.push_back(nodes.back() + part.graph.size() - first);
    edges.push_back(edges.back() + part.graph.inputs.size() - part.graph.offsets[first]);
  }
  if (edges.back() >= kNone) throw TooLarge("over 2^32 edges");
  SteppedGraph whole{{Buffer<std::uint32_t>(nodes.back() + 1), Buffer<Ref>(edges.back())},
                     Buffer<std::uint32_t>(edges.back())};
  whole.graph.offsets.back() = edges.back();
  forEachIndex(pieces.size(), 1, [&](std::size_t k) {
    const auto& [part, first] = pieces[k];
    const std::uint32_t skipped = part.graph.offsets[first];
    for (std::size_t node = first; node < part.graph.size(); ++node)
      whole.graph.offsets[nodes[k] + node - first] = edges[k] + part.graph.offsets[node] - skipped;
    std::ranges::copy(std::span(part.graph.inputs).subspan(skipped), whole.graph.inputs.data() + edges[k]);
    std::ranges::copy(std::span(part.steps).subspan(skipped), whole.steps.data() + edges[k]);
  });
  return whole;
}

}  // namespace

std::vector<void*> RangeTracker::shortcuts() {
  std::vector<void*> tables = edges_.shortcuts();
  for (Buffer<Ref>& writers : shared_.writers) tables.push_back(writers.data());
  return tables;
}

void RangeTracker::access(std::size_t array, std::size_t index, AccessKind kind) {
  if (kind == AccessKind::Read) {
    endOfUnsure_ = task() + 1;
    return;
  }
  Ref writer = kNone;
  std::atomic_ref(shared_.writers[array][index]).compare_exchange_strong(writer, task(), std::memory_order_relaxed);
  if (kind == AccessKind::Update || (writer != kNone && writer != task())) shared_.hasFailed = true;
}

bool RangeTracker::endTask() {
  const Ref consumer = task();
  if (std::ranges::any_of(edges_.endTask(), [&](Ref producer) { return producer > consumer; }))
    shared_.hasFailed = true;
  return !shared_.hasFailed.load(std::memory_order_relaxed);
}

std::optional<SteppedGraph> trackInRanges(std::size_t tasks, std::span<const std::size_t> arraySizes,
                                          std::size_t ranges, const std::function<void(RangeTracker&, Ref)>& inspect) {
  RangeTracker::Shared shared;
  for (const std::size_t size : arraySizes) shared.writers.push_back(filledBuffer(size, kNone));
  const Parts parts(tasks, 1, ranges);
  // For each range: its unsure tasks, tracked again once all writers are known, and then the rest.
  std::vector<Piece> pieces(2 * parts.size());
  const auto track = [&](Piece& piece, Ref begin, Ref end) {
    RangeTracker tracker(shared, tasks, begin);
    try {
      if (!shared.hasFailed) inspect(tracker, end);
    } catch (const Error&) {
      shared.hasFailed = true;
    }
    const Ref unsure = tracker.endOfUnsure() - begin;
    piece.part = std::move(tracker).graph();
    return unsure;
  };
  parts.forEach([&](std::size_t part, Ref begin, Ref end) {
    pieces[2 * part + 1].first = track(pieces[2 * part + 1], begin, end);
  });
  parts.forEach([&](std::size_t part, Ref begin, Ref /*end*/) {
    if (const std::size_t unsure = pieces[2 * part + 1].first) track(pieces[2 * part], begin, begin + unsure);
  });
  return shared.hasFailed ? std::nullopt : std::optional(joined(pieces));
}

}  // namespace lcd::dag
