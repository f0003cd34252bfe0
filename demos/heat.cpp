// Lesson: heat diffuses out of a cube whose faces are kept cold.
//
// The tensors are laid out as in Fortran. The loops are written in the other order, and threads still go through
// memory in step. The temperatures reach the device once; only the peak comes back.

#include <cmath>
#include <cstdio>
#include <numbers>

#include "lcd/tensor.h"

using namespace lcd;

namespace {

constexpr int kSide = 65;
constexpr int kSteps = 200;
constexpr double kRate = 0.15;

void diffuse(In<double, 3> u, Out<double, 3> next, Out<double> peak, Var<double> rate) {
  peak[0] = 0;
  loop("i", 2, u.extent(0), [&](Int i) {
    loop("j", 2, u.extent(1), [&](Int j) {
      loop("k", 2, u.extent(2), [&](Int k) {
        const Var around =
            u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1);
        const Var temperature = u(i, j, k) + rate * (around - 6 * u(i, j, k));
        next(i, j, k) = temperature;
        peak[0] = max(peak[0], temperature);
      });
    });
  });
}

}  // namespace

int main() try {
  Tensor<double, 3> u({kSide, kSide, kSide}, Order::ColumnMajor, 1);
  Tensor<double, 3> next({kSide, kSide, kSide}, Order::ColumnMajor, 1);
  Tensor<double, 1> peak({1});

  // Half a sine wave along each axis keeps its shape, and shrinks by a known factor in every step.
  const double angle = std::numbers::pi / (kSide - 1);
  const auto wave = [&](int i) { return std::sin(angle * (i - 1)); };
  const TensorView<double, 3> start = u.onHost();
  for (int k = 2; k < kSide; ++k)
    for (int j = 2; j < kSide; ++j)
      for (int i = 2; i < kSide; ++i) start(i, j, k) = wave(i) * wave(j) * wave(k);

  const auto plan = parallel(diffuse).plan(u, next, peak, kRate);
  for (int step = 0; step < kSteps; ++step) {
    plan.run({}, u, next, peak, kRate);
    std::swap(u, next);
  }
  plan.wait();

  const double exact = std::pow(1 - 6 * kRate * (1 - std::cos(angle)), kSteps);
  std::printf("%s\npeak after %d steps: %.12f, in theory %.12f\n", toString(plan.schedule()).c_str(), kSteps, peak(0),
              exact);
  return std::abs(peak(0) - exact) < 1e-11 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
