// The functions of the C API that take a solver.

#include "interop/c/handle.h"

using namespace lcd::c;

namespace {

lcd_status with(lcd_solver solver, const auto& call) {
  return statusOf(solver ? solver->base : 0, [&] { call(required("solver", solver)); });
}

}  // namespace

void lcd_destroy(lcd_solver solver) { delete solver; }

lcd_status lcd_solve(lcd_solver solver, lcd_array b, lcd_array x, lcd_stream stream) {
  return with(solver, [&](const auto& state) { state.solve(streamOf(stream), b, x); });
}

lcd_status lcd_solve_many(lcd_solver solver, int64_t columns, lcd_array b, lcd_layout b_layout, lcd_array x,
                          lcd_layout x_layout, lcd_stream stream) {
  return with(solver, [&](const auto& state) {
    state.solveMany(streamOf(stream), countOf("columns", columns), b, layoutOf(b_layout), x, layoutOf(x_layout));
  });
}

lcd_status lcd_prepare_many(lcd_solver solver, int64_t columns, lcd_layout layout) {
  return with(solver, [&](const auto& state) { state.prepareMany(countOf("columns", columns), layoutOf(layout)); });
}

lcd_status lcd_iterate(lcd_solver solver, lcd_array b, lcd_array x, lcd_result* result, lcd_stream stream) {
  return with(solver, [&](const auto& state) { state.iterate(streamOf(stream), b, x, required("result", result)); });
}

lcd_status lcd_update(lcd_solver solver, lcd_array values, lcd_stream stream) {
  return with(solver, [&](const auto& state) { state.update(streamOf(stream), values); });
}

lcd_status lcd_factorize(lcd_solver factorizer, lcd_array values, lcd_array factors, lcd_stream stream) {
  return with(factorizer, [&](const auto& state) { state.factorize(streamOf(stream), values, factors); });
}

lcd_status lcd_get_factor_pattern(lcd_solver factorizer, lcd_array offsets, lcd_array indices, lcd_stream stream) {
  return with(factorizer, [&](const auto& state) { state.copyFactorPattern(streamOf(stream), offsets, indices); });
}

lcd_status lcd_wait(lcd_solver solver) {
  return with(solver, [](const auto& state) { state.wait(); });
}

lcd_status lcd_get_info(lcd_solver solver, lcd_info* info) {
  return with(solver, [&](const auto& state) { required("info", info) = state.info(); });
}
