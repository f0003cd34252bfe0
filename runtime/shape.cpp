#include "lcd/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "lcd/error.h"

namespace lcd {
namespace {

/// Far beyond any memory, and small enough for byte counts not to overflow.
constexpr std::int64_t kMaxSpan = std::int64_t{1} << 48;

std::int64_t product(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || result > kMaxSpan)
    throw InputError("a tensor cannot span more than 2^48 elements");
  return result;
}

std::vector<std::int64_t> denseStrides(std::span<const std::int64_t> extents, Order order) {
  std::vector<std::int64_t> strides(extents.size());
  std::int64_t stride = 1;
  for (std::size_t k = 0; k < extents.size(); ++k) {
    const std::size_t dimension = order == Order::ColumnMajor ? k : extents.size() - 1 - k;
    strides[dimension] = stride;
    stride = product(stride, std::max<std::int64_t>(extents[dimension], 1));
  }
  return strides;
}

}  // namespace

Shape::Shape(std::span<const std::int64_t> extents, Order order, std::int64_t first)
    : Shape(extents, denseStrides(extents, order), first) {}

Shape::Shape(std::span<const std::int64_t> extents, std::span<const std::int64_t> strides, std::int64_t first)
    : rank_(static_cast<int>(extents.size())), words_{first} {
  if (rank_ < 1 || rank_ > kMaxRank || strides.size() != extents.size())
    throw InputError(fmt::format("a tensor has 1 to {} extents and as many strides, not {} and {}", kMaxRank, rank_,
                                 strides.size()));
  if (first != 0 && first != 1) throw InputError(fmt::format("subscripts start at 0 or 1, not {}", first));
  std::ranges::copy(strides, std::ranges::copy(extents, words_.begin() + 1).out);
  const auto refuse = [&](const char* why) {
    throw InputError(fmt::format("a tensor cannot be {}: {}", describe(words()), why));
  };
  if (std::ranges::min(extents) < 0) refuse("an extent is negative");
  if (std::ranges::min(strides) < 1) refuse("a stride is not positive");

  std::vector<int> byStride(rank_);
  std::iota(byStride.begin(), byStride.end(), 0);
  std::ranges::sort(byStride, {}, [&](int dimension) { return strides[dimension]; });
  std::int64_t spanned = 1;
  for (const int dimension : byStride) {
    if (extents[dimension] < 2) continue;
    if (strides[dimension] < spanned) refuse("its dimensions overlap");
    spanned += product(strides[dimension], extents[dimension] - 1);
  }
}

int Shape::wordOfExtent(int rank, int dimension) {
  if (dimension < 0 || dimension >= rank)
    throw InputError(fmt::format("a tensor of rank {} has no dimension {} (counting from 0)", rank, dimension));
  return 1 + dimension;
}

std::string Shape::describe(std::span<const std::int64_t> words) {
  const std::size_t rank = words.size() / 2;
  return fmt::format("{} with strides {}, counted from {}", fmt::join(words.subspan(1, rank), " x "),
                     fmt::join(words.subspan(1 + rank), ", "), words[0]);
}

std::size_t Shape::size() const {
  const auto extents = words().subspan(1, rank_);
  return std::accumulate(extents.begin(), extents.end(), std::size_t{1}, std::multiplies());
}

std::size_t Shape::span() const {
  std::size_t last = 0;
  for (int dimension = 0; dimension < rank_; ++dimension) last += (extent(dimension) - 1) * stride(dimension);
  return size() == 0 ? 0 : last + 1;
}

void Shape::checkSubscript(int dimension, std::int64_t subscript) const {
  if (subscript < first() || subscript - first() >= extent(dimension))
    throw InputError(fmt::format("index {} is out of range for dimension {}, which has {} elements counted from {}",
                                 subscript, dimension, extent(dimension), first()));
}

std::size_t Shape::offsetOf(std::span<const std::int64_t> subscripts) const {
  std::size_t offset = 0;
  for (int dimension = 0; const std::int64_t subscript : subscripts) {
    checkSubscript(dimension, subscript);
    offset += (subscript - first()) * stride(dimension++);
  }
  return offset;
}

std::size_t Shape::narrow(int dimension, const Slice& slice) {
  const std::int64_t limit = first() + extent(dimension);
  const std::int64_t begin = slice.begin.value_or(first());
  const std::int64_t end = slice.end.value_or(limit);
  if (begin < first() || end < begin || end > limit || slice.step < 1)
    throw InputError(
        fmt::format("dimension {} has no slice from {} to {} in steps of {}: it runs from {} to {}, and "
                    "a step is positive",
                    dimension, begin, end, slice.step, first(), limit));
  const std::size_t moved = (begin - first()) * stride(dimension);
  const std::int64_t count = begin == end ? 0 : (end - begin - 1) / slice.step + 1;
  words_[1 + dimension] = count;
  if (count > 1) words_[1 + rank_ + dimension] *= slice.step;
  return moved;
}

std::size_t Shape::fix(int dimension, std::int64_t subscript) {
  checkSubscript(dimension, subscript);
  const std::size_t moved = (subscript - first()) * stride(dimension);
  for (const int word : {1 + rank_ + dimension, 1 + dimension}) std::shift_left(words_.begin() + word, words_.end(), 1);
  --rank_;
  return moved;
}

void Shape::swap(int dimension, int other) {
  const int a = wordOfExtent(rank_, dimension);
  const int b = wordOfExtent(rank_, other);
  for (const int list : {0, rank_}) std::swap(words_[list + a], words_[list + b]);
}

void Shape::checkFits(std::size_t elements) const {
  if (elements < span())
    throw InputError(
        fmt::format("a tensor of {} needs {} elements, but its memory has {}", describe(words()), span(), elements));
}

void Shape::checkDense() const {
  if (span() != size())
    throw InputError(fmt::format("a tensor of {} has gaps, so it cannot stand for a plain array", describe(words())));
}

}  // namespace lcd
