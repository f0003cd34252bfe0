#include "lcd/triangular_solver.h"

#include "lcd/detail/transposition.h"
#include "solvers/checked_pattern.h"
#include "solvers/instantiation.h"
#include "solvers/strided_columns.h"
#include "solvers/substitution.h"

namespace lcd {

using namespace solvers;

namespace {

/// A direct scatter is inspected on the host, and its tasks take turns at each row. A gather over the transposed
/// pattern needs neither, and can take many columns side by side. Packing turns a scatter into a gather by itself.
bool prefersGather(Options options) {
  constexpr std::int64_t kFewRuns = 100;
  const bool isDirect = options.form == Form::Direct;
  const bool runsSeldom = options.expected_runs && *options.expected_runs <= kFewRuns;
  if (isDirect) options.form = Form::Auto;
  return leavesGpuFree(options) && (isDirect || runsSeldom || options.expected_columns > 1);
}

}  // namespace

template <MatrixValue T, MatrixIndex I>
struct TriangularSolver<T, I>::State {
  State(SolvePlan<T> plan, const Device& device, std::size_t rows) : plan(std::move(plan)), columns(device, rows) {}

  SolvePlan<T> plan;
  StridedColumns<T> columns;
};

template <MatrixValue T, MatrixIndex I>
TriangularSolver<T, I>::TriangularSolver(const MatrixView<T, I>& matrix, TriangularSystem system, Options options,
                                         Stream stream) {
  const Device device = deviceOf(options);
  const CheckedPattern<I> pattern(matrix, device, stream, system.diagonal);
  pattern.requireSquare("a triangular solve");
  if (system.diagonal == Diagonal::Stored) pattern.requireDiagonal("store one, or ask for a unit diagonal");

  options = loopOptions(std::move(options), {"offsets", "indices", "positions", "values", "b", "x"});
  std::optional<detail::TransposedPattern<I>> transposed;
  if (scatters(matrix.storage, system) && prefersGather(options))
    transposed = detail::transposeOnGpu(device, stream, pattern.offsets(), pattern.indices());
  const Storage storage = !transposed ? matrix.storage : matrix.storage == Storage::Csr ? Storage::Csc : Storage::Csr;
  if (scatters(storage, system)) {
    // Lanes may share a column only if no two of its entries update the same row.
    if (pattern.isCanonical())
      options.function_props = canonicalPattern();
    else
      options.thread_map.clear();
  }
  const auto solve = parallelOnce(
      [&](const Pattern<I>& offsets, const Pattern<I>& indices, const Pattern<I>& positions, const Fixed<T>& values,
          const In<T>& b, const Out<T>& x) {
        substitute<T, I>({offsets, indices, values, transposed ? std::optional(positions) : std::nullopt}, storage,
                         system, x, &b);
      },
      std::move(options), storage, transposed.has_value(), system.triangle, system.diagonal, system.operation);
  const auto plan = [&](ArrayView<const I> offsets, ArrayView<const I> indices, ArrayView<const I> positions) {
    return solve.plan(stream, offsets, indices, positions, matrix.values, ofSize<const T>(matrix.rows),
                      ofSize<T>(matrix.rows));
  };
  state_ = std::make_shared<State>(transposed ? plan(transposed->offsets, transposed->indices, transposed->positions)
                                              : plan(pattern.offsets(), pattern.indices(), {}),
                                   device, matrix.rows);
}

template <MatrixValue T, MatrixIndex I>
void TriangularSolver<T, I>::solve(Stream stream, ArrayView<const T> b, ArrayView<T> x) const {
  state_->plan.run(stream, b, x);
}

template <MatrixValue T, MatrixIndex I>
void TriangularSolver<T, I>::solve(Stream stream, std::size_t columns, ArrayView<const T> b, Layout bLayout,
                                   ArrayView<T> x, Layout xLayout) const {
  state_->columns.solve(state_->plan, stream, columns, b, bLayout, x, xLayout);
}

template <MatrixValue T, MatrixIndex I>
void TriangularSolver<T, I>::prepare(std::size_t columns, Layout layout) const {
  state_->plan.reserveColumns(columns);
  state_->columns.prepare(layout.row_stride);
}

template <MatrixValue T, MatrixIndex I>
void TriangularSolver<T, I>::update(Stream stream, ArrayView<const T> values) const {
  state_->plan.update(stream, values);
}

template <MatrixValue T, MatrixIndex I>
const PlanBase& TriangularSolver<T, I>::plan() const {
  return state_->plan;
}

template <MatrixValue T, MatrixIndex I>
std::size_t TriangularSolver<T, I>::bytes() const {
  return state_->plan.bytes() + state_->columns.bytes();
}

LCD_INSTANTIATE_SOLVER(TriangularSolver)

}  // namespace lcd
