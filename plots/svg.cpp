#include "plots/svg.h"

#include <fmt/format.h>

#include <cmath>

#include "lcd/output_file.h"

namespace lcd::plots {
namespace {

constexpr double kMostTicks = 8;
constexpr double kLabelGap = 6;

/// Bytes beyond printable ASCII are replaced, since a file's name need not be valid in XML.
std::string escaped(std::string_view words) {
  std::string text;
  for (const char c : words) {
    if (c == '&' || c == '<' || c == '>')
      text += fmt::format("&#{};", int{c});
    else
      text += c >= ' ' && c <= '~' ? c : '?';
  }
  return text;
}

std::string labelOf(double tick) {
  return tick >= 1e6 || tick < 0.01 ? fmt::format(fmt::runtime(tick > 0 && tick < 1 ? "{:.0e}" : "{:.3g}"), tick)
                                    : fmt::format("{:g}", tick);
}

}  // namespace

void Svg::line(const std::vector<Point>& points, std::string_view color, double width) {
  body_ += "<polyline points='";
  for (const auto& [x, y] : points) body_ += fmt::format("{:.1f},{:.1f} ", x, y);
  body_ += fmt::format("' fill='none' stroke='{}' stroke-width='{}'/>\n", color, width);
}

void Svg::box(Point corner, Point size, std::string_view color, double opacity) {
  body_ += fmt::format("<rect x='{:.5g}' y='{:.5g}' width='{:.5g}' height='{:.5g}' fill='{}' opacity='{:.2g}'/>\n",
                       corner.x, corner.y, size.x, size.y, color, opacity);
}

void Svg::dot(Point centre, std::string_view color) {
  body_ +=
      fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3.5' fill='{}' opacity='0.85'/>\n", centre.x, centre.y, color);
}

void Svg::text(Point at, std::string_view words, Anchor anchor, std::string_view color) {
  constexpr std::array kAnchors{"start", "middle", "end"};
  body_ += fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' fill='{}'>{}</text>\n", at.x, at.y + 4,
                       kAnchors.at(static_cast<std::size_t>(anchor)), color, escaped(words));
}

void Svg::save(const std::string& path) const {
  OutputFile file(path);
  file.write(fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' font-family='sans-serif' "
      "font-size='12'>\n<rect width='{0}' height='{1}' fill='white'/>\n{2}</svg>\n",
      size_.x, size_.y, body_));
  file.commit();
}

Axis::Axis(Scale scale, double least, double most, double firstPixel, double lastPixel)
    : scale_(scale), least_(least), most_(most), firstPixel_(firstPixel), lastPixel_(lastPixel) {
  if (most_ <= least_) most_ = scale == Scale::Linear ? least_ + 1 : least_ * 10;
}

double Axis::transformed(double value) const { return scale_ == Scale::Linear ? value : std::log10(value); }

double Axis::operator()(double value) const {
  return std::lerp(firstPixel_, lastPixel_,
                   (transformed(value) - transformed(least_)) / (transformed(most_) - transformed(least_)));
}

std::vector<double> Axis::ticks() const {
  const double first = transformed(least_);
  const double last = transformed(most_);
  double step = 1;
  for (int round = 0; (last - first) / step > kMostTicks; ++round) step *= round % 3 == 1 ? 2.5 : 2;
  const bool subdivided = scale_ == Scale::Logarithmic && 3 * (last - first) < kMostTicks;
  std::vector<double> ticks;
  for (auto k = static_cast<long>(std::floor(first / step)); k * step <= last; ++k)
    for (const double factor : subdivided ? std::vector{1., 2., 5.} : std::vector{1.})
      ticks.push_back(factor * (scale_ == Scale::Linear ? k * step : std::pow(10, k * step)));
  std::erase_if(ticks, [&](double tick) { return tick < least_ || tick > most_; });
  return ticks;
}

void Axis::drawAsX(Svg& svg, double from, double labels) const {
  for (const double tick : ticks()) {
    svg.line({{(*this)(tick), from}, {(*this)(tick), labels}}, kGrid);
    svg.text({(*this)(tick), labels + 2 * kLabelGap}, labelOf(tick), Anchor::Middle);
  }
}

void Axis::drawAsY(Svg& svg, double from, double labels) const {
  for (const double tick : ticks()) {
    svg.line({{from, (*this)(tick)}, {labels, (*this)(tick)}}, kGrid);
    svg.text({labels - kLabelGap, (*this)(tick)}, labelOf(tick), Anchor::End);
  }
}

}  // namespace lcd::plots
