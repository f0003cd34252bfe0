// A triangular solve written as a serial loop, which lcd runs in parallel.

#include <lcd/parallel.h>

#include <cstdio>
#include <vector>

using namespace lcd;

int main() {
  auto solve = parallel([](Indices Ap, Indices Ai, Fixed<double> Ax, In<double> b, Out<double> x) {
    loop("i", 0, x.size(), [&](Int i) {
      Var sum = b[i];
      loop("j", Ap[i], Ap[i + 1] - 1, [&](Int j) { sum -= Ax[j] * x[Ai[j]]; });
      x[i] = sum / Ax[Ap[i + 1] - 1];
    });
  });

  const std::vector<int> Ap{0, 1, 3, 5}, Ai{0, 0, 1, 1, 2};
  const std::vector<double> Ax{2, 1, 4, 3, 8}, b{2, 9, 30};
  std::vector<double> x(3);
  solve(Ap, Ai, Ax, b, x);
  std::printf("x = %g %g %g\n", x[0], x[1], x[2]);
  return x == std::vector<double>{1, 2, 3} ? 0 : 1;
}
