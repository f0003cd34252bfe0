#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace lcd {

/// Which subscript steps through memory: the last one, or the first.
enum class Order : std::uint8_t { RowMajor, ColumnMajor };

/// A number for each dimension, as in `{nx, ny, nz}`. Too few or too many do not compile.
template <int kRank>
struct PerDimension : std::array<std::int64_t, kRank> {
  template <std::integral... I>
    requires(sizeof...(I) == kRank)
  PerDimension(I... numbers) : std::array<std::int64_t, kRank>{static_cast<std::int64_t>(numbers)...} {}
};

/// The subscripts `begin`, `begin + step`, ... below `end`. By default, all of a dimension.
struct Slice {
  std::optional<std::int64_t> begin;
  std::optional<std::int64_t> end;
  std::int64_t step = 1;
};
inline constexpr Slice kAll;

/// Where the elements of a tensor are. No two share a place. What is wrong is an `InputError`.
class Shape {
 public:
  static constexpr int kMaxRank = 7;

  /// `first` is the first subscript of every dimension: 0 or 1.
  Shape(std::span<const std::int64_t> extents, Order order, std::int64_t first);
  Shape(std::span<const std::int64_t> extents, std::span<const std::int64_t> strides, std::int64_t first);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] std::int64_t first() const { return words_[0]; }
  [[nodiscard]] std::int64_t extent(int dimension) const { return words_[wordOfExtent(rank_, dimension)]; }
  [[nodiscard]] std::int64_t stride(int dimension) const { return words_[wordOfExtent(rank_, dimension) + rank_]; }
  [[nodiscard]] std::size_t size() const;
  /// The places from the first element to the last, gaps included.
  [[nodiscard]] std::size_t span() const;
  [[nodiscard]] std::size_t offsetOf(std::span<const std::int64_t> subscripts) const;

  /// These change the shape, and give how far its first element has moved.
  std::size_t narrow(int dimension, const Slice& slice);
  std::size_t fix(int dimension, std::int64_t subscript);
  void swap(int dimension, int other);

  /// Throws unless an array of that size holds the span, or for `checkDense`, unless there are no gaps.
  void checkFits(std::size_t elements) const;
  void checkDense() const;

  /// The first subscript, the extents and the strides, as compiled loops take them.
  [[nodiscard]] std::span<const std::int64_t> words() const { return std::span(words_).first(1 + 2 * rank_); }
  static int wordOfExtent(int rank, int dimension);
  /// As in "4 x 5 with strides 5, 1, counted from 0".
  static std::string describe(std::span<const std::int64_t> words);

 private:
  void checkSubscript(int dimension, std::int64_t subscript) const;

  int rank_;
  std::array<std::int64_t, 1 + 2 * kMaxRank> words_{};
};

}  // namespace lcd
