#pragma once

#include <limits>

#include "bench/problem.h"

namespace lcd::bench {

/// Both sides of a complex system are the real one's times this, so its solution is real too.
template <class T>
constexpr T phaseOf() {
  if constexpr (ComplexMatrixValue<T>) return T(0.6, 0.8);
  return T(1);
}

/// `Problem::typed` and its vectors on a device.
template <class T, class I>
struct TypedSolve {
  TypedSolve(const SparseMatrix<T, I>& host, const Problem& problem, const Device& device)
      : matrix(device, host), b(device, rightHandSide(problem)), x(device, b.size()) {}

  static std::vector<T> rightHandSide(const Problem& problem) {
    std::vector<T> values(problem.input.begin(), problem.input.end());
    for (T& value : values) value *= phaseOf<T>();
    return values;
  }

  DeviceMatrix<T, I> matrix;
  DeviceArray<T> b;
  DeviceArray<T> x;
};

/// A setting whose routine is `plan(solve)`, for a `TypedSolve` of the problem, and whose output is that one's x.
Setting typedSetting(std::string name, const Problem& problem, Operands& operands, auto plan) {
  const auto settingFor = [&]<class T, class I>(const SparseMatrix<T, I>& host) {
    const auto solve = std::make_shared<TypedSolve<T, I>>(host, problem, operands.device);
    const auto poison = std::make_shared<DeviceArray<T>>(
        operands.device, std::vector(solve->x.size(), T(std::numeric_limits<float>::quiet_NaN())));
    return Setting{name, [=, &operands] {
                     Routine routine = plan(*solve);
                     routine.prepare = [=, &operands] {
                       operands.device.copy(solve->x.data(), poison->data(), poison->size() * sizeof(T));
                     };
                     routine.collect = [=, &operands] {
                       Vector output;
                       // An imaginary part is an error too.
                       for (const T value : solve->x.toHost())
                         output.push_back(static_cast<double>(std::real(value)) + std::imag(value));
                       operands.output.assign(output);
                     };
                     return routine;
                   }};
  };
  return std::visit(settingFor, *problem.typed);
}

}  // namespace lcd::bench
