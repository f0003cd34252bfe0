#include "cli/pictures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "plots/svg.h"

namespace lcd::cli {
namespace {

using namespace plots;
using Scale = Axis::Scale;

constexpr double kLineHeight = 18;
constexpr double kMargin = 70;
constexpr double kSide = 384;
constexpr std::int64_t kMostCells = 128;

/// Gives the y below them.
double drawCaptions(Svg& svg, const std::vector<std::string>& captions) {
  double y = 0;
  for (const std::string& caption : captions) svg.text({12, y += kLineHeight}, caption);
  return y + kLineHeight;
}

template <class I>
void drawPattern(Svg& svg, Point corner, const PatternView<I>& pattern, Triangle triangle) {
  const std::int64_t size = std::max<std::int64_t>({pattern.rows, pattern.cols, 1});
  const std::int64_t cells = std::min(size, kMostCells);
  std::vector<double> counts(cells * cells);
  for (std::int64_t row = 0; row < pattern.rows; ++row)
    for (const std::int64_t col : pattern.segment(row)) ++counts[row * cells / size * cells + col * cells / size];
  const double most = std::ranges::max(counts);
  const double width = kSide / static_cast<double>(cells);
  svg.box(corner, {kSide, kSide}, kGrid, 0.25);
  for (std::int64_t row = 0; row < cells; ++row) {
    for (std::int64_t col = 0; col < cells; ++col) {
      const double count = counts[row * cells + col];
      const bool orders = triangle == Triangle::Lower ? col <= row : col >= row;
      if (count > 0)
        svg.box({corner.x + col * width, corner.y + row * width}, {width, width},
                orders ? kColors.front() : kColors.back(), 0.3 + 0.7 * std::log1p(count) / std::log1p(most));
    }
  }
}

/// How many rows each level of a substitution with that triangle has.
template <class I>
std::vector<double> levelWidths(const PatternView<I>& pattern, Triangle triangle) {
  const bool lower = triangle == Triangle::Lower;
  std::vector<std::size_t> levels(pattern.rows);
  std::vector<double> widths;
  for (std::int64_t k = 0; k < pattern.rows; ++k) {
    const std::int64_t row = lower ? k : pattern.rows - 1 - k;
    for (const std::int64_t col : pattern.segment(row))
      if (lower ? col < row : col > row && col < pattern.rows) levels[row] = std::max(levels[row], levels[col] + 1);
    if (levels[row] == widths.size()) widths.push_back(0);
    ++widths[levels[row]];
  }
  return widths;
}

void drawBars(Svg& svg, Point corner, const std::vector<double>& widths, std::string_view unit) {
  const double bottom = corner.y + kSide;
  const Axis x(Scale::Linear, 0, static_cast<double>(widths.size()), corner.x, corner.x + kSide);
  const Axis y(Scale::Logarithmic, 0.7, 1.3 * (widths.empty() ? 1 : std::ranges::max(widths)), bottom, corner.y);
  x.drawAsX(svg, corner.y, bottom);
  y.drawAsY(svg, corner.x + kSide, corner.x);
  // Where levels outnumber pixels, a bar is the mean of several.
  const std::size_t bars = std::min(widths.size(), static_cast<std::size_t>(kSide / 2));
  for (std::size_t bar = 0; bar < bars; ++bar) {
    const std::size_t first = bar * widths.size() / bars;
    const std::size_t last = (bar + 1) * widths.size() / bars;
    const double top =
        y(std::reduce(widths.begin() + first, widths.begin() + last) / static_cast<double>(last - first));
    svg.box({corner.x + kSide * bar / bars, top}, {kSide / bars, bottom - top}, kColors.front());
  }
  svg.text({corner.x + kSide / 2, bottom + 2 * kLineHeight}, unit, Anchor::Middle);
}

/// A bar for each tile, across the levels that it holds.
void drawTiles(Svg& svg, Point corner, const std::vector<Placement::Tile>& tiles) {
  const double bottom = corner.y + kSide;
  const auto levels = static_cast<double>(std::ranges::max(tiles, {}, &Placement::Tile::last_level).last_level + 1);
  const Axis x(Scale::Linear, 0, levels, corner.x, corner.x + kSide);
  const Axis y(Scale::Linear, 0, static_cast<double>(tiles.size()), corner.y, bottom);
  x.drawAsX(svg, corner.y, bottom);
  y.drawAsY(svg, corner.x + kSide, corner.x);
  // Where tiles outnumber pixels, a bar stands for the first of several.
  const std::size_t bars = std::min(tiles.size(), static_cast<std::size_t>(kSide));
  for (std::size_t bar = 0; bar < bars; ++bar) {
    const Placement::Tile& tile = tiles[bar * tiles.size() / bars];
    const double left = x(static_cast<double>(tile.first_level));
    const double width = std::max(x(static_cast<double>(tile.last_level + 1)) - left, 1.0);
    svg.box({left, corner.y + kSide * bar / bars}, {width, kSide / bars}, kColors[bar % 2 == 0 ? 0 : 5]);
  }
  svg.text({corner.x + kSide / 2, bottom + 2 * kLineHeight}, "level", Anchor::Middle);
}

}  // namespace

void drawConvergence(const std::string& path, const std::string& matrix, const SolveResult& result, double tolerance) {
  constexpr double kWidth = 1.5 * kSide;
  const std::vector<std::string> captions{
      matrix,
      fmt::format("{}, preconditioner {}: {} after {} iterations", nameOf(result.method), nameOf(result.preconditioner),
                  describe(result.outcome), result.iterations),
      fmt::format("Relative residual: the line is the method's estimate, and the dot the true one, {:.1e}",
                  result.relative_residual)};
  Svg svg({kWidth + 2 * kMargin, kSide + (captions.size() + 4) * kLineHeight});
  const double top = drawCaptions(svg, captions);

  // A residual of zero, or one that is not finite, sits on the edge.
  const auto shown = [](double residual) { return std::isnan(residual) ? 1e20 : std::clamp(residual, 1e-20, 1e20); };
  const auto [least, most] = std::ranges::minmax(result.history, {}, shown);
  const double truth = shown(result.relative_residual);
  const Axis x(Scale::Linear, 0, static_cast<double>(result.iterations), kMargin, kMargin + kWidth);
  const Axis y(Scale::Logarithmic, std::min({shown(least), shown(tolerance), truth}) / 3,
               std::max({shown(most), shown(tolerance), truth}) * 3, top + kSide, top);
  x.drawAsX(svg, top, top + kSide);
  y.drawAsY(svg, kMargin + kWidth, kMargin);
  svg.text({kMargin + kWidth / 2, top + kSide + 2 * kLineHeight}, "iteration", Anchor::Middle);
  svg.line({{kMargin, y(shown(tolerance))}, {kMargin + kWidth, y(shown(tolerance))}}, kColors[2]);
  svg.text({kMargin + kWidth + 8, y(shown(tolerance))}, "tolerance", Anchor::Start, kColors[2]);
  std::vector<Point> curve;
  curve.reserve(result.history.size());
  for (const double residual : result.history)
    curve.push_back({x(static_cast<double>(curve.size())), y(shown(residual))});
  svg.line(curve, kColors[0], 1.5);
  svg.dot({curve.back().x, y(truth)}, kColors[3]);
  svg.save(path);
}

template <class I>
void drawStructure(const std::string& path, const PatternView<I>& pattern, Triangle triangle,
                   const Placement& placement, const std::vector<std::string>& captions) {
  constexpr double kRow = kSide + 4 * kLineHeight;
  const auto& [tiles, sums] = placement;
  Svg svg({2 * kSide + 2.5 * kMargin, (tiles.empty() ? 1 : 2) * kRow + (captions.size() + 1) * kLineHeight});
  const double top = drawCaptions(svg, captions) + kLineHeight;
  const auto panel = [&](int row, int column, const std::string& title) {
    const Point corner{kMargin + column * (kSide + kMargin), top + row * kRow};
    svg.text({corner.x, corner.y - kLineHeight * 3 / 4}, title);
    return corner;
  };
  const std::vector<double> widths = levelWidths(pattern, triangle);
  drawPattern(svg, panel(0, 0, "Pattern; the blue triangle orders the rows"), pattern, triangle);
  drawBars(svg, panel(0, 1, fmt::format("Rows in each of its {} levels", widths.size())), widths, "level");
  if (!tiles.empty()) {
    const std::int64_t most = std::ranges::max(tiles, {}, &Placement::Tile::values).values;
    drawTiles(svg, panel(1, 0, fmt::format("Tiles: {}, of up to {} values", tiles.size(), most)), tiles);
  }
  if (!sums.empty())
    drawBars(svg, panel(1, 1, "Stages: the sums after each wait"), {sums.begin(), sums.end()}, "waits");
  svg.save(path);
}

template void drawStructure(const std::string&, const PatternView<std::int32_t>&, Triangle, const Placement&,
                            const std::vector<std::string>&);
template void drawStructure(const std::string&, const PatternView<std::int64_t>&, Triangle, const Placement&,
                            const std::vector<std::string>&);

}  // namespace lcd::cli
