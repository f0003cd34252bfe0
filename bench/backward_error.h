#pragma once

#include <cmath>

#include "bench/problem.h"

namespace lcd::bench {

/// Gathers the componentwise error of one equation, `target = sum of terms`.
class Equation {
 public:
  explicit Equation(double target) : residual_(target), scale_(std::abs(target)) {}
  void addTerm(double term) { addTerm(term, std::abs(term)); }
  /// A term that is itself a sum, whose parts' magnitudes add up to `magnitude`.
  void addTerm(double term, double magnitude) {
    residual_ -= term;
    scale_ += magnitude;
  }
  [[nodiscard]] double residual() const { return residual_; }
  [[nodiscard]] double scale() const { return scale_; }
  [[nodiscard]] double error() const { return residual_ == 0 ? 0 : std::abs(residual_) / scale_; }

 private:
  double residual_;
  double scale_;
};

/// The larger error, where NaN is the largest.
inline double worseOf(double a, double b) { return std::isnan(a) || a > b ? a : b; }
/// The worst of `errorOf(row)`, on all cores.
double worstRow(const Matrix& matrix, const std::function<double(int)>& errorOf);
/// `equationOf(row)` for every row, on all cores.
std::vector<Equation> equationsOf(const Matrix& matrix, const std::function<Equation(int)>& equationOf);

}  // namespace lcd::bench
