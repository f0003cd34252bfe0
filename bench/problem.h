#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lcd/block_matrix.h"
#include "lcd/gauss_seidel.h"
#include "lcd/krylov.h"
#include "lcd/plan.h"
#include "lcd/triangular_solver.h"

namespace lcd::bench {

using Matrix = SparseMatrix<double, std::int32_t>;
using Vector = std::vector<double>;
using TypedMatrix = std::variant<Matrix, SparseMatrix<double, std::int64_t>, SparseMatrix<float>,
                                 SparseMatrix<std::complex<float>>, SparseMatrix<std::complex<double>>>;

/// The data of one row of a table, in host memory.
struct Problem {
  [[nodiscard]] std::size_t outputSize() const { return start.empty() ? input.size() : start.size(); }
  /// How many right-hand sides `input` holds.
  [[nodiscard]] std::size_t columns() const { return input.size() / matrix.rows; }

  /// Canonical, and just the part that the operation reads.
  Matrix matrix;
  /// Which triangle `matrix` is, if it is one.
  std::optional<Triangle> triangle;
  bool normalized = false;
  /// Right-hand sides, or the values to factorize.
  Vector input;
  /// What the output holds before each call. If this is empty, it holds NaNs.
  Vector start;
  /// The serial result, where that is the check.
  Vector expected;
  /// The ILU0 factors of `matrix`, for a baseline that applies them.
  Matrix factors;
  Sweep sweep = Sweep::Forward;
  /// For a CSC problem, the same one in CSR.
  std::shared_ptr<const Problem> csrTwin;
  /// The problem after a value update.
  std::shared_ptr<const Problem> updated;

  /// What a solve in other types is given. `matrix` is then what `operation` makes of it.
  std::optional<TypedMatrix> typed;
  Operation operation = Operation::None;

  // Of a whole solve.
  BlockShape shape;
  Method method = Method::Auto;
  double tolerance = 0;
  int mostIterations = 0;
};

/// A problem's vectors on a device. Every routine that is timed there works on the same ones.
struct Operands {
  Operands(const Device& device, const Problem& problem);

  void setOutputTo(const DeviceArray<double>& values) {
    device.copy(output.data(), values.data(), output.size() * sizeof(double));
  }

  Device device;
  DeviceArray<double> input;
  DeviceArray<double> start;
  DeviceArray<double> output;
  /// The matrix's values before and after an update, if the problem has one.
  DeviceArray<double> oldValues;
  DeviceArray<double> newValues;
};

template <class T = double, class I = std::int32_t>
struct DeviceMatrix {
  DeviceMatrix(const Device& device, const SparseMatrix<T, I>& host)
      : offsets(device, host.offsets),
        indices(device, host.indices),
        values(device, host.values),
        view(host.rows, host.cols, host.storage, offsets, indices, values) {}

  DeviceArray<I> offsets;
  DeviceArray<I> indices;
  DeviceArray<T> values;
  MatrixView<T, I> view;
};

/// An implementation that is planned and bound to its operands.
struct Routine {
  /// The call that is timed, on the default stream.
  std::function<void()> run;
  /// Not timed. A baseline that works in place copies its input here.
  std::function<void()> prepare = [] {};
  /// Not timed. A routine with an output of its own copies it to the operands' here.
  std::function<void()> collect = [] {};
  /// Takes new values of the matrix.
  std::function<void(DeviceArray<double>& values)> update;
  /// How it reads and writes several right-hand sides.
  Layout layout;
  /// The factors that it applies, if it computed its own.
  std::function<Matrix()> factors;
  /// How many its last run took, if it iterates.
  std::function<std::int64_t()> iterations;
  /// Device memory beyond the matrix and the operands.
  std::size_t bytes = 0;
  /// Only lcd has one.
  std::optional<PlanBase> plan;
  /// The one after a run, if a run may plan anew.
  std::function<std::optional<PlanBase>()> lastPlan;
};

/// One way to configure an implementation. Planning time is the time that `plan` takes.
struct Setting {
  std::string name;
  std::function<Routine()> plan;
};

}  // namespace lcd::bench
