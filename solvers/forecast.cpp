#include "solvers/forecast.h"

#include <algorithm>
#include <cmath>

namespace lcd::solvers {

std::int64_t Forecast::iterationsLeft(std::int64_t iterations, double residual) {
  // A residual that stalls often drops soon after, so a few iterations cannot vouch for very many.
  constexpr std::int64_t kFarthest = 12;
  const double least = looks_.empty() ? residual : std::min(residual, looks_.back().residual);
  looks_.push_back({iterations, least});
  const auto pastHalf = std::ranges::upper_bound(looks_, iterations / 2, {}, &Look::iterations);
  if (pastHalf == looks_.begin() || !(least > tolerance_)) return 0;
  const Look& earlier = *std::prev(pastHalf);
  const double left = std::log(least / tolerance_) / std::log(earlier.residual / least) *
                      static_cast<double>(iterations - earlier.iterations);
  const std::int64_t most = std::min(kFarthest * iterations, limit_.value_or(INT64_MAX) - iterations);
  return left < static_cast<double>(most) ? static_cast<std::int64_t>(left) : most;
}

}  // namespace lcd::solvers
