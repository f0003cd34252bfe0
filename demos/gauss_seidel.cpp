// Runs the lesson in gauss_seidel.h.

#include "demos/gauss_seidel.h"

using namespace demos;

namespace {

Matrix withoutDiagonal(const Matrix& A) {
  Matrix rest{A.rows, A.cols};
  for (int i = 0; i < A.rows; ++i) {
    for (int j = A.offsets[i]; j < A.offsets[i + 1]; ++j) {
      if (A.indices[j] == i) continue;
      rest.indices.push_back(A.indices[j]);
      rest.values.push_back(A.values[j]);
    }
    rest.offsets.push_back(rest.entries());
  }
  return rest;
}

}  // namespace

int main(int argc, char** argv) {
  Demo demo("Runs Gauss-Seidel sweeps in natural order.");
  std::optional<int> sweeps = 5;
  demo.addVariants("--variant", "simple", "full");
  demo.addNumber("--iterations", sweeps, "Sweeps to run");
  return demo.run(argc, argv, [&](const Matrix& A) {
    const Matrix rest = withoutDiagonal(A);
    const Vector diagonal = diagonalOf(A);
    const Vector b = randomVector(A.rows);
    const DeviceVector deviceB(demo.device(), b);
    Vector x0(A.rows);

    const auto sweepSerially = [&](Vector& x) {
      for (int sweep = 0; sweep < *sweeps; ++sweep) {
        for (int i = 0; i < A.rows; ++i) {
          double sum = b[i];
          for (int j = rest.offsets[i]; j < rest.offsets[i + 1]; ++j) sum -= rest.values[j] * x[rest.indices[j]];
          x[i] = sum / diagonal[i];
        }
      }
    };
    const auto show = [&](const char* title, const auto& plan) {
      demo.compare(title, plan, x0, [&](DeviceVector& x) { plan.run({}, deviceB, x); }, sweepSerially);
    };

    const Options options = demo.configured({.block_map = "i"});
    if (demo.wants("simple"))
      show("Gauss-Seidel, diagonal apart",
           parallel(sweepSimple, options).plan(rest.offsets, rest.indices, rest.values, diagonal, b, x0, *sweeps));
    if (demo.wants("full"))
      show("Gauss-Seidel, diagonal inside the matrix",
           parallel(sweepFull, options).plan(A.offsets, A.indices, A.values, b, x0, *sweeps));
  });
}
