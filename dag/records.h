#pragma once

// What the dataflow inspector leaves. For each formula that the loop evaluates there is a record: its operands, its
// check's index if it has one, and its number. A `Ref` to an earlier result is the position of that number.

#include <atomic>
#include <deque>

#include "dag/graph.h"

namespace lcd::dag {

/// Records lie in blocks, which threads draw as they need them. No record spans two.
constexpr int kBlockShift = 12;
constexpr std::uint32_t kBlockWords = 1U << kBlockShift;
constexpr int kPageShift = 10;
constexpr std::uint32_t kPageWords = 1U << kPageShift;

/// A record's last word. The inspector writes the first two bytes. Each of the others has its own writers, so that
/// threads need no locks.
struct RecordHeader {
  static constexpr std::size_t kMaxFormulas = 256;
  static constexpr int kMostMoreTerms = 255;
  static constexpr std::uint8_t kAbsorbed = 3;
  static constexpr std::uint8_t kFirstOutput = 3;

  std::uint8_t formula;
  /// Updates in a row whose partial results nothing else can see share a record, which lists all their terms.
  std::uint8_t moreTerms;
  /// Uses by records of its own block, up to 2. Its only user may put `kAbsorbed` here.
  std::uint8_t nearUses;
  /// Uses by other blocks, up to 2; or `kFirstOutput` plus the position of the first output that keeps the result.
  std::uint8_t farUses;
};

/// The `Ref` that each element holds, in pages. An entry is XORed with the element's own `Ref`, so that one blank page
/// serves for all elements that have not been written.
class Contents {
 public:
  /// `end` is the `Ref` after the last element that can be written.
  explicit Contents(Ref end) : pages_(((end & ~kElementBit) >> kPageShift) + 2, blankPage()) {}

  [[nodiscard]] Ref of(Ref element) const { return pageOf(element)[element % kPageWords] ^ element; }
  /// Calls `visit(element, ref)` for the elements from `begin` to `end` that do not hold themselves.
  void forEachChange(Ref begin, Ref end, const auto& visit) const {
    for (Ref pageEnd = begin; begin < end; begin = pageEnd) {
      pageEnd = begin + std::min(end - begin, kPageWords - begin % kPageWords);
      const std::uint32_t* page = pageOf(begin);
      if (page == blankPage()) continue;
      for (Ref element = begin; element < pageEnd; ++element)
        if (const std::uint32_t entry = page[element % kPageWords]) visit(element, entry ^ element);
    }
  }
  /// The elements outside it hold themselves. It lets a pass skip most coefficients at the cost of one comparison.
  struct Hull {
    [[nodiscard]] bool holds(Ref ref) const { return ref - first < size; }
    Ref first = 0;
    std::uint32_t size = 0;
  };
  [[nodiscard]] Hull hull() const { return hull_; }
  [[nodiscard]] const std::uint32_t* const* pages() const { return pages_.data(); }
  [[nodiscard]] static const std::uint32_t* blankPage();

 private:
  friend class Records;
  [[nodiscard]] const std::uint32_t* pageOf(Ref element) const {
    return pages_[std::min<std::size_t>((element & ~kElementBit) >> kPageShift, pages_.size() - 1)];
  }

  void setPage(std::size_t page, const std::uint32_t* entries);

  Buffer<const std::uint32_t*> pages_;
  Hull hull_;
};

/// Ranges of tasks are recorded side by side. Each starts from blank contents, so in its records an element stands for
/// whatever the ranges before it left there.
class Records {
 public:
  struct Block {
    Ref first;
    Ref end;
    std::uint32_t range;
  };

  /// Takes at most `limit` words, and expects about `estimate`.
  Records(std::size_t ranges, Ref endOfElements, std::size_t estimate, std::size_t limit);

  // For the thread that records a range.
  /// Gives the block's first position.
  Ref openBlock(std::size_t range);
  void closeBlock(std::size_t range, Ref end) { ranges_[range].blocks.back().end = end; }
  /// Makes a blank page of the range's contents writable.
  std::uint32_t* addPage(std::size_t range, std::size_t page);
  [[nodiscard]] std::uint32_t* const* blockAddresses() const { return blockAddresses_.data(); }

  /// Once all are recorded, makes each range's contents include those before it, and gives the blocks in serial order.
  std::vector<Block> join();

  [[nodiscard]] std::uint32_t* wordAt(Ref position) const {
    return blockAddresses_[position >> kBlockShift] + position % kBlockWords;
  }
  [[nodiscard]] const Contents& contentsAfter(std::size_t range) const { return ranges_[range].contents; }
  [[nodiscard]] const Contents& contentsBefore(std::size_t range) const {
    return range ? contentsAfter(range - 1) : untouched_;
  }
  /// No fewer than the elements that were written.
  [[nodiscard]] std::size_t writtenBound() const;
  [[nodiscard]] const Contents& finalContents() const { return ranges_.back().contents; }

 private:
  struct Range {
    Contents contents{0};
    std::vector<Block> blocks;
    std::vector<std::pair<std::size_t, std::uint32_t*>> ownPages;
    std::deque<Buffer<std::uint32_t>> slabs;
    std::span<std::uint32_t> unused;
  };
  std::uint32_t* take(Range& range, std::size_t words) const;
  static void inherit(Range& range, const Contents& before);

  std::vector<Range> ranges_;
  Contents untouched_{0};
  std::size_t slabWords_;
  Buffer<std::uint32_t*> blockAddresses_;
  std::atomic<std::size_t> blocks_ = 0;
};

}  // namespace lcd::dag
