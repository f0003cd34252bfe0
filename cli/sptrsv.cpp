#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/measurement.h"
#include "lcd/matrix_market.h"
#include "lcd/matrix_operations.h"

namespace lcd::cli {
namespace {

template <class T, class I>
double worstBackwardError(const SparseMatrix<T, I>& a, const DenseMatrix<T>& x, std::span<const T> b) {
  double worst = 0;
  for (std::int64_t column = 0; column < x.cols; ++column) {
    const std::int64_t first = column * x.rows;
    worst = worseOf(worst, backwardError(a, std::span(x.values).subspan(first, x.rows), b.subspan(first, x.rows)));
  }
  return worst;
}

template <class T, class I>
Report solve(const SparseMatrix<T, I>& a, const Inputs& inputs, const Request& request) {
  const std::int64_t columns = inputs.rhs ? inputs.rhs->cols : 1;
  const Options options = optionsFor(request, columns);
  const Device& device = *options.device;
  const SparseMatrix<T, I> triangle = triangleOf(a, request.system.triangle, request.system.diagonal);
  const SparseMatrix<T, I> applied = request.system.operation == Operation::None ? triangle : transposed(triangle);
  const std::vector<T> b = rhsFor(applied, inputs);
  const DeviceArray<T> deviceB(device, b);
  DeviceArray<T> deviceX(device, b.size());
  const Layout layout = Layout::columnMajor(a.rows);

  Report report{inputs.facts};
  report.facts.emplace_back("right_hand_sides", columns);
  DenseMatrix<T> x{a.rows, columns};
  for (const Storage storage : request.storages) {
    const SparseMatrix<T, I> stored = withStorage(triangle, storage);
    const Stopwatch planning;
    const TriangularSolver<T, I> solver(stored, request.system, options);
    Report::Facts run = measure(solver.plan(), device, planning,
                                [&] { solver.solve(Stream(), columns, deviceB, layout, deviceX, layout); });
    run.insert(run.begin(), {"storage", nameOf(storage)});
    x.values = deviceX.toHost();
    run.emplace_back("backward_error", worstBackwardError<T>(applied, x, b));
    const std::span<const T> givenB = inputs.rhs ? b : std::span<const T>();
    checkFinite<T>(x.values, [&](std::int64_t element) { return element % a.rows; }, {triangle.values, givenB}, run);
    report.runs.push_back(std::move(run));
  }
  if (request.output) writeDenseMatrix(*request.output, x);
  return report;
}

}  // namespace

Report sptrsv(const Request& request) {
  const Inputs inputs = readInputs(request);
  return std::visit([&](const auto& a) { return solve(a, inputs, request); }, inputs.matrix);
}

}  // namespace lcd::cli
