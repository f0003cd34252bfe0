#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace lcd::plots {

struct Point {
  double x;
  double y;
};

enum class Anchor { Start, Middle, End };

inline constexpr std::string_view kInk = "#222222";
inline constexpr std::string_view kGrid = "#dddddd";
/// Told apart with any kind of colour vision.
inline constexpr std::array<std::string_view, 7> kColors{"#0072b2", "#e69f00", "#009e73", "#d55e00",
                                                         "#cc79a7", "#56b4e9", "#777777"};

/// A drawing on white, in pixels from the top left.
class Svg {
 public:
  explicit Svg(Point size) : size_(size) {}

  void line(const std::vector<Point>& points, std::string_view color, double width = 1);
  void box(Point corner, Point size, std::string_view color, double opacity = 1);
  void dot(Point centre, std::string_view color);
  /// Centred on `at` vertically.
  void text(Point at, std::string_view words, Anchor anchor = Anchor::Start, std::string_view color = kInk);
  /// Replaces the file, whole or not at all.
  void save(const std::string& path) const;

 private:
  Point size_;
  std::string body_;
};

/// Maps values to pixels.
class Axis {
 public:
  enum class Scale { Linear, Logarithmic };

  /// Covers `least` to `most`. On a logarithmic scale both must be positive.
  Axis(Scale scale, double least, double most, double firstPixel, double lastPixel);

  [[nodiscard]] double operator()(double value) const;
  /// Draws labelled grid lines across a horizontal axis, or along a vertical one, from pixel `from` to the labels.
  void drawAsX(Svg& svg, double from, double labels) const;
  void drawAsY(Svg& svg, double from, double labels) const;

 private:
  [[nodiscard]] double transformed(double value) const;
  /// Round values. On a linear scale they are whole numbers.
  [[nodiscard]] std::vector<double> ticks() const;

  Scale scale_;
  double least_;
  double most_;
  double firstPixel_;
  double lastPixel_;
};

}  // namespace lcd::plots
