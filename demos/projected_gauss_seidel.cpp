// Runs the lesson in projected_gauss_seidel.h.

#include "demos/projected_gauss_seidel.h"

using namespace demos;

int main(int argc, char** argv) {
  Demo demo("Runs one projected Gauss-Seidel sweep.");
  return demo.run(argc, argv, [&](const Matrix& A) {
    const Vector diagonal = diagonalOf(A);
    const Vector b = randomVector(A.rows);
    const DeviceVector deviceB(demo.device(), b);
    Vector x0(A.rows, kUpper / 2);
    const auto plan = parallel(projectedSweep, demo.configured({}))
                          .plan(A.offsets, A.indices, A.values, diagonal, b, x0, kLower, kUpper);
    demo.compare(
        "Projected Gauss-Seidel sweep", plan, x0, [&](DeviceVector& x) { plan.run({}, deviceB, x, kLower, kUpper); },
        [&](Vector& x) { projectedSweepSerially(A, diagonal, b, x); });
  });
}
