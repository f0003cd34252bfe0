#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/measurement.h"
#include "lcd/matrix_market.h"
#include "lcd/matrix_operations.h"

namespace lcd::cli {
namespace {

/// |b - A x| / |b| in the 2-norm, or |b - A x| if b is zero.
template <class T, class I>
double relativeResidual(const SparseMatrix<T, I>& a, const std::vector<T>& x, const std::vector<T>& b) {
  const std::vector<T> product = multiply(a, x);
  double residual = 0;
  double norm = 0;
  for (std::size_t i = 0; i < b.size(); ++i) {
    residual = std::hypot(residual, std::abs(b[i] - product[i]));
    norm = std::hypot(norm, std::abs(b[i]));
  }
  return norm == 0 ? residual : residual / norm;
}

template <class T, class I>
Report relax(const SparseMatrix<T, I>& a, const Inputs& inputs, const Request& request) {
  const Options options = optionsFor(request, request.iterations);
  const Device& device = *options.device;
  const std::vector<T> b = rhsFor(a, inputs);
  const std::vector<T> x0 = startFor(a, inputs);
  const DeviceArray<T> deviceB(device, b);
  DeviceArray<T> deviceX(device, x0);

  const Stopwatch planning;
  const GaussSeidel<T, I> sweeper(a, request.relaxation, options);
  const auto sweep = [&] { sweeper.sweep(deviceB, deviceX); };
  Report::Facts run = measure(sweeper.plan(), device, planning, sweep);

  deviceX.assign(x0);
  for (std::int64_t iteration = 0; iteration < request.iterations; ++iteration) sweep();
  sweeper.plan().wait();
  const std::vector<T> x = deviceX.toHost();
  run.insert(run.end(), {{"iterations", request.iterations},
                         {"initial_residual", relativeResidual(a, x0, b)},
                         {"relative_residual", relativeResidual(a, x, b)},
                         {"backward_error", backwardError(a, x, b)}});
  const std::span<const T> givenB = inputs.rhs ? b : std::span<const T>();
  checkFinite<T>(x, std::identity{}, {a.values, givenB, x0}, run);
  if (request.output) writeVector(*request.output, x);
  return {inputs.facts, {run}};
}

}  // namespace

Report gaussSeidel(const Request& request) {
  const Inputs inputs = readInputs(request);
  return std::visit([&](const auto& a) { return relax(a, inputs, request); }, inputs.matrix);
}

}  // namespace lcd::cli
