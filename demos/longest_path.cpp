// Runs the lesson in longest_path.h.

#include "demos/longest_path.h"

using namespace demos;

int main(int argc, char** argv) {
  Demo demo("Finds longest paths in the DAG whose edges are the entries below the diagonal.");
  return demo.run(argc, argv, [&](const Matrix& A) {
    const Matrix edges = strictTriangleOf(A, Triangle::Lower);
    const Options options = demo.configured({.function_props = {triangularity(0, 1, Side::StrictlyLower)}});
    const auto plan =
        parallel(longestPaths, options).plan(edges.offsets, edges.indices, edges.values, ofSize<double>(A.rows));
    demo.compare(
        "Longest paths", plan, Vector(A.rows), [&](DeviceVector& length) { plan.run({}, length); },
        [&](Vector& length) { longestPathsSerially(edges, length); });
  });
}
