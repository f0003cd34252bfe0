// Runs the lesson in kaczmarz.h.

#include "demos/kaczmarz.h"

using namespace demos;

int main(int argc, char** argv) {
  Demo demo("Runs one Kaczmarz sweep for A x = b.");
  return demo.run(argc, argv, [&](const Matrix& A) {
    const Vector b = randomVector(A.rows);
    const DeviceVector deviceB(demo.device(), b);
    Vector x0(A.rows);
    const auto plan = parallel(kaczmarzSweep, demo.configured({})).plan(A.offsets, A.indices, A.values, b, x0);
    demo.compare(
        "Kaczmarz sweep", plan, x0, [&](DeviceVector& x) { plan.run({}, deviceB, x); },
        [&](Vector& x) { kaczmarzSweepSerially(A, b, x); });
  });
}
