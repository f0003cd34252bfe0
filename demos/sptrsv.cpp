// Runs the lesson in sptrsv.h.

#include "demos/sptrsv.h"

using namespace demos;

namespace {

void solveSerially(const Matrix& L, const Vector& b, Vector& x) {
  for (int i = 0; i < L.rows; ++i) {
    double sum = b[i];
    for (int j = L.offsets[i]; j < L.offsets[i + 1] - 1; ++j) sum -= L.values[j] * x[L.indices[j]];
    x[i] = sum / L.values[L.offsets[i + 1] - 1];
  }
}

}  // namespace

int main(int argc, char** argv) {
  Demo demo("Solves with the lower triangle of a matrix.");
  demo.addVariants("--storage", "csr", "csc");
  return demo.run(argc, argv, [&](const Matrix& A) {
    const Matrix L = triangleOf(A, Triangle::Lower);
    const Vector b = randomVector(L.rows);
    const DeviceVector deviceB(demo.device(), b);

    const auto show = [&](const char* title, auto function, const Matrix& stored, const Options& options) {
      // Trace and analyse once, inspect the pattern once, and then run as often as needed.
      const auto solve = parallel(function, demo.configured(options));
      const auto plan = solve.plan(stored.offsets, stored.indices, stored.values, b, ofSize<double>(L.rows), L.rows);
      demo.compare(
          title, plan, Vector(L.rows), [&](DeviceVector& x) { plan.run({}, deviceB, x); },
          [&](Vector& x) { solveSerially(L, b, x); });
    };

    // Properties are optional. These prove that a row reads only earlier rows, and are checked against the data.
    if (demo.wants("csr"))
      show("CSR solve", solveCsr, L,
           {.function_props = {triangularity(0, 1, Side::Lower), segmented_monotonically_increasing(0, 1)}});

    // The updates to a later row commute, so they can be atomic, at the price of last bits that vary from run to run.
    // Without the last two options lcd turns the scatter into a gather, which is repeatable.
    if (demo.wants("csc"))
      show("CSC solve, with atomic updates to later rows", solveCsc, withStorage(L, Storage::Csc),
           {.block_map = "i", .thread_map = "j", .form = Form::Direct, .deterministic = false});
  });
}
