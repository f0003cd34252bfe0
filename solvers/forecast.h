#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace lcd::solvers {

/// Tells from the residuals so far how long a solve will go on.
class Forecast {
 public:
  Forecast() = default;
  Forecast(double tolerance, std::optional<std::int64_t> limit) : tolerance_(tolerance), limit_(limit) {}

  /// Takes the latest residual. Gives 0 while it is too early to tell.
  std::int64_t iterationsLeft(std::int64_t iterations, double residual);

 private:
  struct Look {
    std::int64_t iterations;
    /// The least so far, since only GMRES's falls in every iteration.
    double residual;
  };

  double tolerance_ = 0;
  std::optional<std::int64_t> limit_;
  std::vector<Look> looks_;
};

}  // namespace lcd::solvers
