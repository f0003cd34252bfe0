// lcd-plot: draws the speed-ups in lcd-bench's JSON, matrix by matrix. See docs/benchmark.md.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "lcd/error.h"
#include "plots/svg.h"

namespace lcd::bench {
namespace {

using namespace plots;

constexpr double kLineHeight = 16;
constexpr double kNamesWidth = 170;
constexpr double kPanelWidth = 210;
constexpr double kPanelGap = 24;
constexpr std::size_t kPanelsAcross = 4;

/// Keeps the order in which keys came.
template <class Value>
using Listed = nlohmann::ordered_map<std::string, Value>;
/// By matrix. NaN is a failure.
using Speedups = std::map<std::string, double>;

struct Panel {
  std::string baseline;
  Listed<Speedups> variants;
};

class Plot {
 public:
  void read(const std::string& path) {
    std::ifstream file(path);
    if (!file) throw InputError("cannot read " + path);
    try {
      for (const auto& row : nlohmann::json::parse(file)) add(row);
    } catch (const nlohmann::json::exception& error) {
      throw InputError(fmt::format("{} is not what lcd-bench --json writes: {}", path, error.what()));
    }
  }

  void save(const std::string& path) const {
    if (panels_.empty()) throw InputError("there are no rows to draw");
    std::size_t legendLines = 0;
    for (const auto& [op, panel] : panels_) legendLines = std::max(legendLines, panel.variants.size());
    const double headHeight = kLineHeight * (2.0 + legendLines);
    const double bandHeight = headHeight + bodyHeight() + 3 * kLineHeight;
    const std::size_t bands = (panels_.size() + kPanelsAcross - 1) / kPanelsAcross;
    const std::size_t across = (panels_.size() + bands - 1) / bands;
    Svg svg({kNamesWidth + std::max<std::size_t>(across, 2) * (kPanelWidth + kPanelGap),
             2.5 * kLineHeight + bands * bandHeight});
    svg.text({8, kLineHeight}, fmt::format("Baseline time over lcd time on {}. Right of the dark line, lcd is faster.",
                                           fmt::join(devices_, " and ")));
    std::size_t index = 0;
    for (const auto& [op, panel] : panels_) {
      const std::size_t band = index / across;
      const Point corner{kNamesWidth + index % across * (kPanelWidth + kPanelGap),
                         2.5 * kLineHeight + band * bandHeight};
      if (index++ % across == 0)
        forEachLine(corner.y + headHeight, [&](double y, const std::string& name, const std::vector<std::string>&) {
          svg.text({kNamesWidth - 8, y}, name, Anchor::End);
        });
      drawPanel(svg, op, panel, corner, corner.y + headHeight);
    }
    svg.save(path);
  }

 private:
  void add(const nlohmann::json& row) {
    if (row.contains("excluded") && row.at("excluded").is_string()) return;
    const std::string matrix = row.at("matrix");
    std::vector<std::string>& names = sets_[row.at("set")];
    if (std::ranges::count(names, matrix) == 0) names.push_back(matrix);
    devices_.insert(row.at("device"));
    Panel& panel = panels_[row.at("op")];
    double& speedup = panel.variants[row.at("variant")][matrix] = NAN;
    if (!(row.at("speedup") > 0)) return;
    panel.baseline = row.at("baseline");
    speedup = row.at("speedup");
    least_ = std::min(least_, speedup);
    most_ = std::max(most_, speedup);
  }

  /// Calls `visit(y, label, matrices)` for each matrix, and after each set for its mean. Gives the y where they end.
  double forEachLine(
      double y, const std::function<void(double, const std::string&, const std::vector<std::string>&)>& visit) const {
    for (const auto& [set, names] : sets_) {
      for (const std::string& name : names) visit((y += kLineHeight) - kLineHeight / 2, name, {name});
      visit(y + kLineHeight / 2, "MEAN, " + set, names);
      y += 1.5 * kLineHeight;
    }
    return y - kLineHeight / 2;
  }
  [[nodiscard]] double bodyHeight() const {
    return forEachLine(0, [](const auto&...) {});
  }

  void drawPanel(Svg& svg, const std::string& op, const Panel& panel, Point corner, double top) const {
    const Axis axis(Axis::Scale::Logarithmic, least_ / 1.3, most_ * 1.3, corner.x, corner.x + kPanelWidth);
    svg.text(corner, op);
    svg.text({corner.x, corner.y + kLineHeight}, "against " + panel.baseline);
    axis.drawAsX(svg, top, top + bodyHeight());
    svg.line({{axis(1), top}, {axis(1), top + bodyHeight()}}, kInk);
    bool shaded = false;
    forEachLine(top, [&](double y, const std::string&, const std::vector<std::string>& matrices) {
      shaded = !shaded;
      svg.box({corner.x, y - kLineHeight / 2}, {kPanelWidth, kLineHeight}, kInk,
              matrices.size() > 1 ? 0.18
              : shaded            ? 0.04
                                  : 0);
    });
    std::size_t series = 0;
    for (const auto& [variant, speedups] : panel.variants) {
      const std::string_view color = kColors[series++ % kColors.size()];
      if (panel.variants.size() > 1)
        svg.text({corner.x, corner.y + kLineHeight * (1 + series)}, variant, Anchor::Start, color);
      forEachLine(top, [&](double y, const std::string&, const std::vector<std::string>& matrices) {
        double logarithms = 0;
        int count = 0;
        for (const std::string& matrix : matrices) {
          if (!speedups.contains(matrix)) continue;
          logarithms += std::log(speedups.at(matrix));
          ++count;
        }
        if (std::isnan(logarithms))
          svg.text({corner.x + 2, y}, "failed", Anchor::Start, color);
        else if (count > 0)
          svg.dot({axis(std::exp(logarithms / count)), y}, color);
      });
    }
  }

  Listed<std::vector<std::string>> sets_;
  Listed<Panel> panels_;
  std::set<std::string> devices_;
  double least_ = 1;
  double most_ = 1;
};

}  // namespace
}  // namespace lcd::bench

int main(int argc, char** argv) try {
  if (argc < 3 || !std::string_view(argv[1]).ends_with(".svg"))
    throw lcd::InputError("usage: lcd-plot OUT.svg RUN.json...");
  lcd::bench::Plot plot;
  for (int i = 2; i < argc; ++i) plot.read(argv[i]);
  plot.save(argv[1]);
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 2;
}
