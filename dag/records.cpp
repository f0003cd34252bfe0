#include "dag/records.h"

#include <fmt/format.h>

#include <array>

namespace lcd::dag {

const std::uint32_t* Contents::blankPage() {
  static constexpr std::array<std::uint32_t, kPageWords> kBlank{};
  return kBlank.data();
}

void Contents::setPage(std::size_t page, const std::uint32_t* entries) {
  pages_[page] = entries;
  const std::size_t element = kElementBit | page * kPageWords;
  const std::size_t first = hull_.size ? std::min<std::size_t>(hull_.first, element) : element;
  const std::size_t end = std::max(std::size_t{hull_.first} + hull_.size, element + kPageWords);
  hull_ = {static_cast<Ref>(first), static_cast<std::uint32_t>(end - first)};
}

Records::Records(std::size_t ranges, Ref endOfElements, std::size_t estimate, std::size_t limit)
    : ranges_(ranges), slabWords_(estimate / ranges + 2 * kBlockWords), blockAddresses_(limit / kBlockWords) {
  forEachIndex(ranges, kLightGrain * kPageWords / ((endOfElements & ~kElementBit) + 1) + 1,
               [&](std::size_t range) { ranges_[range].contents = Contents(endOfElements); });
}

std::uint32_t* Records::take(Range& range, std::size_t words) const {
  if (range.unused.size() < words)
    range.unused = range.slabs.emplace_back(range.slabs.empty() ? slabWords_ : range.slabs.back().size() * 3 / 2);
  return std::exchange(range.unused, range.unused.subspan(words)).data();
}

Ref Records::openBlock(std::size_t range) {
  const std::size_t block = blocks_++;
  if (block >= blockAddresses_.size())
    throw TooLarge(fmt::format("its graph would take over {} MB", blockAddresses_.size() * kBlockWords >> 18));
  blockAddresses_[block] = take(ranges_[range], kBlockWords);
  const auto first = static_cast<Ref>(block * kBlockWords);
  ranges_[range].blocks.push_back({first, first, static_cast<std::uint32_t>(range)});
  return first;
}

std::uint32_t* Records::addPage(std::size_t range, std::size_t page) {
  std::uint32_t* entries = take(ranges_[range], kPageWords);
  std::fill_n(entries, kPageWords, 0);
  ranges_[range].contents.setPage(page, entries);
  ranges_[range].ownPages.emplace_back(page, entries);
  return entries;
}

std::size_t Records::writtenBound() const {
  return kPageWords *
         std::ranges::count_if(finalContents().pages_, [](auto* page) { return page != Contents::blankPage(); });
}

void Records::inherit(Range& range, const Contents& before) {
  range.contents = before;
  forEachIndex(range.ownPages.size(), 4 * kLightGrain / kPageWords, [&](std::size_t k) {
    const auto [page, entries] = range.ownPages[k];
    const Ref first = kElementBit | page * kPageWords;
    for (std::uint32_t offset = 0; offset < kPageWords; ++offset) {
      const Ref element = first + offset;
      if (const Ref held = entries[offset] ^ element; !isNode(held)) entries[offset] = before.of(held) ^ element;
    }
  });
  for (const auto& [page, entries] : range.ownPages) range.contents.setPage(page, entries);
}

std::vector<Records::Block> Records::join() {
  std::vector<Block> blocks;
  for (std::size_t range = 0; range < ranges_.size(); ++range) {
    if (range > 0) inherit(ranges_[range], contentsBefore(range));
    blocks.insert(blocks.end(), ranges_[range].blocks.begin(), ranges_[range].blocks.end());
  }
  return blocks;
}

}  // namespace lcd::dag
