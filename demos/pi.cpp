// Lesson: pi as the integral of 4 / (1 + x^2), by a reduction and by atomics.
//
// The first loop is plain serial code. lcd sees that it only sums, so threads keep partial sums and combine them in a
// fixed order. In the second all threads queue up at one address, and the last bits may differ from run to run.

#include <cstdio>
#include <numbers>

#include "lcd/atomics.h"
#include "lcd/tensor.h"

using namespace lcd;

namespace {

Var<double> areaOfStrip(Int i, Int strips) {
  const Var x = (i + 0.5) / strips;
  return 4 / (1 + x * x) / strips;
}

void byReduction(Out<double> pi, Int strips) {
  Var sum = 0.0;
  loop("i", 0, strips, [&](Int i) { sum += areaOfStrip(i, strips); });
  pi[0] = sum;
}

void byAtomics(Out<double> pi, Int strips) {
  pi[0] = 0;
  loop("i", 0, strips, [&](Int i) { atomicAdd(pi[0], areaOfStrip(i, strips)); });
}

}  // namespace

int main() try {
  Tensor<double, 1> pi({1});
  bool right = true;
  for (const auto& [name, integrate] : {std::pair{"reduction", &byReduction}, std::pair{"atomics", &byAtomics}}) {
    parallel(integrate)(pi, 1'000'000);
    std::printf("pi by %s: %.12f\n", name, pi(0));
    right &= std::abs(pi(0) - std::numbers::pi) < 1e-10;
  }
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
