// Runs the lesson in flow_accumulation.h.

#include "demos/flow_accumulation.h"

using namespace demos;

int main(int argc, char** argv) {
  Demo demo("Accumulates flow over a terrain whose cells are the rows of a matrix.");
  return demo.run(argc, argv, [&](const Matrix& A) {
    const Terrain terrain(A, randomVector(A.rows));
    Vector rain(A.rows, 1.0);
    const auto plan = parallel(accumulateFlow, demo.configured({})).plan(terrain.highestFirst, terrain.downhill, rain);
    demo.compare(
        "Flow accumulation", plan, rain, [&](DeviceVector& water) { plan.run({}, water); },
        [&](Vector& water) { accumulateFlowSerially(terrain, water); });
  });
}
