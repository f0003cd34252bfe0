// Runs the lesson in iir_filter.h.

#include "demos/iir_filter.h"

using namespace demos;

int main(int argc, char** argv) {
  Demo demo("Filters noise, with as many samples as the matrix has rows.");
  return demo.run(argc, argv, [&](const Matrix& A) {
    const Vector x = randomVector(A.rows);
    const DeviceVector deviceX(demo.device(), x);
    const auto plan = parallel(filter, demo.configured({})).plan(kFeedforward, kFeedback, x, ofSize<double>(A.rows));
    demo.compare(
        "Recursive filter", plan, Vector(A.rows), [&](DeviceVector& y) { plan.run({}, deviceX, y); },
        [&](Vector& y) { filterSerially(x, y); });
  });
}
