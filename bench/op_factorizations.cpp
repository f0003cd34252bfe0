#include <algorithm>

#include "bench/backward_error.h"
#include "bench/op.h"
#include "lcd/factorization.h"
#include "lcd/matrix_operations.h"

namespace lcd::bench {
namespace {

/// A pivot row this many times longer than the current one is searched: walking a dense row would be quadratic.
constexpr std::int64_t kSeekRatio = 16;

Problem withValuesAsInput(Problem problem) {
  problem.input = problem.matrix.values;
  return problem;
}

Problem makeIlu0(Subject& subject) {
  return withValuesAsInput({.matrix = subject.matrix(), .normalized = subject.isNormalized()});
}

Problem makeIc0(Subject& subject) {
  return withValuesAsInput({.matrix = triangleOf(normalized(symmetrized(subject.original())), Triangle::Lower),
                            .triangle = Triangle::Lower,
                            .normalized = true});
}

template <Factorization kKind>
Routine plan(const Problem&, const MatrixView<>& matrix, Operands& operands, const Options& options) {
  const Factorizer<> factorizer(matrix, kKind, options);
  return routineOf(factorizer.plan(),
                   [factorizer, &operands] { factorizer.factorize({}, operands.input, operands.output); });
}

/// The first position in `row` whose column is at least `col`.
int positionOf(const Matrix& a, int row, int col) {
  const auto first = a.indices.begin();
  return static_cast<int>(std::lower_bound(first + a.offsets[row], first + a.offsets[row + 1], col) - first);
}

/// The positions from `first` up to `last` in one row.
struct Run {
  int first;
  int last;
};

/// Calls `visit(p, q)` for the positions in the two runs that share a column. Walks the shorter and seeks in the
/// longer.
void forEachSharedColumn(const Matrix& a, Run left, Run right, const auto& visit) {
  const bool swapped = left.last - left.first > right.last - right.first;
  if (swapped) std::swap(left, right);
  const int* columns = a.indices.data();
  for (int p = left.first, q = right.first; p < left.last && q < right.last; ++p) {
    if (columns[q] < columns[p])
      q = static_cast<int>(std::lower_bound(columns + q, columns + right.last, columns[p]) - columns);
    if (q == right.last || columns[q] != columns[p]) continue;
    visit(swapped ? q : p, swapped ? p : q);
    ++q;
  }
}

/// What the textbook loops keep: where each diagonal is, and where the current row has each column, or -1.
struct SerialWorkspace {
  explicit SerialWorkspace(const Matrix& a) : diagonal(a.rows), marker(a.rows, -1) {
    for (int row = 0; row < a.rows; ++row) diagonal[row] = positionOf(a, row, row);
  }
  std::vector<int> diagonal;
  std::vector<int> marker;
};

void eliminateIlu0Row(const Matrix& a, const SerialWorkspace& workspace, int row, double* lu) {
  for (int p = a.offsets[row]; p < workspace.diagonal[row]; ++p) {
    const int k = a.indices[p];
    const double factor = lu[p] /= lu[workspace.diagonal[k]];
    const Run pivotRow{workspace.diagonal[k] + 1, a.offsets[k + 1]};
    if (pivotRow.last - pivotRow.first > kSeekRatio * (a.offsets[row + 1] - a.offsets[row])) {
      forEachSharedColumn(a, {p + 1, a.offsets[row + 1]}, pivotRow,
                          [&](int target, int q) { lu[target] -= factor * lu[q]; });
      continue;
    }
    for (int q = pivotRow.first; q < pivotRow.last; ++q)
      if (const int target = workspace.marker[a.indices[q]]; target >= 0) lu[target] -= factor * lu[q];
  }
}

void eliminateIc0Row(const Matrix& a, const SerialWorkspace& workspace, int row, double* l) {
  for (int p = a.offsets[row]; p < a.offsets[row + 1]; ++p) {
    const int k = a.indices[p];
    double sum = l[p];
    for (int q = a.offsets[k]; q < workspace.diagonal[k]; ++q)
      if (const int own = workspace.marker[a.indices[q]]; own >= 0) sum -= l[own] * l[q];
    l[p] = k == row ? std::sqrt(sum) : sum / l[workspace.diagonal[k]];
  }
}

template <auto kEliminateRow>
void factorizeSerially(const Matrix& a, SerialWorkspace& workspace, double* factors) {
  for (int row = 0; row < a.rows; ++row) {
    for (int p = a.offsets[row]; p < a.offsets[row + 1]; ++p) workspace.marker[a.indices[p]] = p;
    kEliminateRow(a, workspace, row, factors);
    for (int p = a.offsets[row]; p < a.offsets[row + 1]; ++p) workspace.marker[a.indices[p]] = -1;
  }
}

template <auto kEliminateRow>
Setting serial(const Problem& problem, Operands& operands) {
  return {"serial loop", [&a = problem.matrix, &operands] {
            const auto factorize = [&, workspace = std::make_shared<SerialWorkspace>(a)] {
              factorizeSerially<kEliminateRow>(a, *workspace, operands.output.data());
            };
            return Routine{.run = factorize,
                           .prepare = [&] { operands.setOutputTo(operands.input); },
                           .bytes = 2 * sizeof(int) * a.rows};
          }};
}

/// Of L U = A on the pattern.
double ilu0Error(const Problem& problem, const Routine&, std::span<const double> lu) {
  const Matrix& a = problem.matrix;
  return worstRow(a, [&](int row) {
    const int first = a.offsets[row];
    const int last = a.offsets[row + 1];
    std::vector<Equation> equations(a.values.begin() + first, a.values.begin() + last);
    for (int p = first; p < last; ++p) {
      const int k = a.indices[p];
      if (k >= row) {
        equations[p - first].addTerm(lu[p]);
        continue;
      }
      forEachSharedColumn(a, {p, last}, {positionOf(a, k, k), a.offsets[k + 1]},
                          [&](int target, int q) { equations[target - first].addTerm(lu[p] * lu[q]); });
    }
    double worst = 0;
    for (const Equation& equation : equations) worst = worseOf(worst, equation.error());
    return worst;
  });
}

/// Of L L^T = A on the pattern.
double ic0Error(const Problem& problem, const Routine&, std::span<const double> l) {
  const Matrix& a = problem.matrix;
  return worstRow(a, [&](int row) {
    double worst = 0;
    for (int p = a.offsets[row]; p < a.offsets[row + 1]; ++p) {
      const int k = a.indices[p];
      Equation equation(a.values[p]);
      forEachSharedColumn(a, {a.offsets[row], p + 1}, {a.offsets[k], a.offsets[k + 1]},
                          [&](int own, int q) { equation.addTerm(l[own] * l[q]); });
      worst = worseOf(worst, equation.error());
    }
    return worst;
  });
}

double work(const Matrix& a) { return a.entries() * (1 + a.entries() / (4.0 * a.rows)); }

Problem applicationOf(const Matrix& a, bool normalized) {
  return {.matrix = a, .normalized = normalized, .input = randomVector(a.rows, 1), .factors = serialIlu0(a)};
}

/// Normalises a matrix whose own ILU0 breaks down or overflows.
Problem makeApply(Subject& subject) {
  Problem problem = applicationOf(subject.matrix(), subject.isNormalized());
  Vector x(problem.input.size());
  applySerially(problem.factors, problem.input.data(), x.data());
  if (std::ranges::all_of(x, [](double value) { return std::isfinite(value); })) return problem;
  return applicationOf(normalized(subject.original()), true);
}

Routine planApply(const Problem&, const MatrixView<>& matrix, Operands& operands, const Options& options) {
  Preconditioning kind = Factorization::Ilu0;
  kind.expected_factorizations = 1;
  const Preconditioner<> ilu(matrix, kind, options);
  return {.run = [ilu, &operands] { ilu.apply(operands.input, operands.output); },
          .factors = [ilu] { return ilu.factors(); },
          .bytes = ilu.plan().bytes(),
          .plan = ilu.plan()};
}

Setting serialApply(const Problem& problem, Operands& operands) {
  return serialLoop([&] { applySerially(problem.factors, operands.input.data(), operands.output.data()); });
}

/// Of L U x = b, against |L| |U| |x| + |b|. A routine's own factors are checked too.
double applyError(const Problem& problem, const Routine& routine, std::span<const double> x) {
  const Matrix own = routine.factors ? routine.factors() : Matrix();
  const Matrix& lu = routine.factors ? own : problem.factors;
  const std::vector<Equation> minusUx = equationsOf(lu, [&](int row) {
    Equation sum(0);
    for (int p = positionOf(lu, row, row); p < lu.offsets[row + 1]; ++p) sum.addTerm(lu.values[p] * x[lu.indices[p]]);
    return sum;
  });
  const double error = worstRow(lu, [&](int row) {
    Equation equation(problem.input[row]);
    for (int p = lu.offsets[row]; p < lu.offsets[row + 1] && lu.indices[p] <= row; ++p) {
      const double l = lu.indices[p] == row ? 1 : lu.values[p];
      const Equation& sum = minusUx[lu.indices[p]];
      equation.addTerm(-l * sum.residual(), std::abs(l) * sum.scale());
    }
    return equation.error();
  });
  return routine.factors ? worseOf(error, ilu0Error(problem, routine, own.values)) : error;
}

}  // namespace

Matrix serialIlu0(Matrix a) {
  SerialWorkspace workspace(a);
  factorizeSerially<eliminateIlu0Row>(a, workspace, a.values.data());
  return a;
}

void applySerially(const Matrix& lu, const double* b, double* x) {
  for (int row = 0; row < lu.rows; ++row) {
    double sum = b[row];
    for (int p = lu.offsets[row]; lu.indices[p] < row; ++p) sum -= lu.values[p] * x[lu.indices[p]];
    x[row] = sum;
  }
  for (int row = lu.rows - 1; row >= 0; --row) {
    double sum = x[row];
    int p = lu.offsets[row + 1] - 1;
    for (; lu.indices[p] > row; --p) sum -= lu.values[p] * x[lu.indices[p]];
    x[row] = sum / lu.values[p];
  }
}

std::vector<Op> factorizationOps() {
  return {{.name = "ilu0",
           .make = makeIlu0,
           .plan = plan<Factorization::Ilu0>,
           .vendor = VendorRoutine::Ilu0,
           .serial = serial<eliminateIlu0Row>,
           .error = ilu0Error,
           .work = work},
          {.name = "ic0",
           .make = makeIc0,
           .plan = plan<Factorization::Ic0>,
           .vendor = VendorRoutine::Ic0,
           .serial = serial<eliminateIc0Row>,
           .error = ic0Error,
           .work = work},
          {.name = "apply",
           .make = makeApply,
           .plan = planApply,
           .vendor = VendorRoutine::ApplyIlu0,
           .serial = serialApply,
           .error = applyError,
           .work = work}};
}

}  // namespace lcd::bench
