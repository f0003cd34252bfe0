#pragma once

// Matrices with known answers, and the means to check them.

#include <algorithm>
#include <complex>
#include <limits>
#include <numeric>
#include <vector>

#include "e2e_tests/harness.h"
#include "lcd/matrix_operations.h"
#include "lcd/triangular_solver.h"

namespace lcd::test::examples {

using Vector = std::vector<double>;
using Matrix = SparseMatrix<>;

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInf = std::numeric_limits<double>::infinity();

/// Builds CSR from rows of (column, value) entries, in the order given.
template <class T = double, class I = std::int32_t>
SparseMatrix<T, I> fromEntries(std::size_t cols, const std::vector<std::vector<std::pair<I, T>>>& rows) {
  SparseMatrix<T, I> a{.rows = static_cast<I>(rows.size()), .cols = static_cast<I>(cols)};
  for (const auto& row : rows) {
    for (const auto& [column, value] : row) {
      a.indices.push_back(column);
      a.values.push_back(value);
    }
    a.offsets.push_back(a.entries());
  }
  return a;
}

/// Builds CSR from dense rows, whose zeros are not stored.
template <class T = double, class I = std::int32_t>
SparseMatrix<T, I> fromRows(const std::vector<std::vector<T>>& rows) {
  std::vector<std::vector<std::pair<I, T>>> entries(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    for (std::size_t j = 0; j < rows[i].size(); ++j)
      if (rows[i][j] != T{}) entries[i].emplace_back(j, rows[i][j]);
  return fromEntries<T, I>(rows.front().size(), entries);
}

/// The same matrix, with each segment reversed and then every entry stored twice, as a quarter and three quarters.
inline Matrix scrambled(const Matrix& a) {
  Matrix result{.rows = a.rows, .cols = a.cols, .storage = a.storage};
  for (int s = 0; s < a.segments(); ++s) {
    for (const double share : {0.25, 0.75}) {
      for (int p = a.offsets[s + 1] - 1; p >= a.offsets[s]; --p) {
        result.indices.push_back(a.indices[p]);
        result.values.push_back(share * a.values[p]);
      }
    }
    result.offsets.push_back(result.entries());
  }
  return result;
}

/// `baseLower()` times `kBaseX` is `kBaseB`.
template <class T = double, class I = std::int32_t>
SparseMatrix<T, I> baseLower() {
  return fromRows<T, I>({{2, 0, 0}, {1, 4, 0}, {3, -2, 8}});
}
inline const Vector kBaseB{2, 9, 23};
inline const Vector kBaseX{1, 2, 3};

/// `unsymmetric()` times ones is `kUnsymmetricB`.
template <class T = double, class I = std::int32_t>
SparseMatrix<T, I> unsymmetric() {
  return fromRows<T, I>({{4, 2, 2, 4}, {2, 5, 3, 0}, {-2, 1, 4, 0}, {1, 0, 0, 5}});
}
inline const Vector kUnsymmetricB{12, 10, 3, 6};

/// Ones on the diagonal and -1 below it, so that a b of ones gives x[i] = i + 1.
inline Matrix chain(int n) {
  Matrix a{.rows = n, .cols = n, .offsets = std::vector<int>(n + 1)};
  a.indices.resize(2 * n - 1);
  a.values.resize(2 * n - 1);
  for (int p = 0; p < 2 * n - 1; ++p) {
    a.indices[p] = p / 2;
    a.values[p] = p % 2 == 0 ? 1 : -1;
  }
  for (int i = 0; i < n; ++i) a.offsets[i + 1] = 2 * i + 1;
  return a;
}

template <class T = double>
std::vector<T> oneUpTo(std::size_t n) {
  std::vector<T> x(n);
  std::iota(x.begin(), x.end(), 1);
  return x;
}

/// The identity with a last row and column of ones, and n in the corner.
inline Matrix arrow(int n) {
  std::vector<std::vector<std::pair<int, double>>> rows(n);
  for (int i = 0; i < n - 1; ++i) {
    rows[i] = {{i, 1}, {n - 1, 1}};
    rows.back().emplace_back(i, 1);
  }
  rows.back().emplace_back(n - 1, n);
  return fromEntries(n, rows);
}

template <class T>
std::vector<T> times(double factor, std::vector<T> values) {
  for (T& value : values) value *= factor;
  return values;
}

/// Solves into a host vector that starts as NaN.
template <class T, class I>
std::vector<T> solved(const TriangularSolver<T, I>& solver, const std::vector<T>& b) {
  std::vector<T> x(b.size(), T(kNan));
  solver.solve(b, x);
  return x;
}

/// Equal but for rounding, against the largest expected magnitude. On failure it names the first difference only.
template <class T = double>
testing::AssertionResult near(const std::vector<T>& actual, const std::vector<std::type_identity_t<T>>& expected,
                              double roundings = 16) {
  if (actual.size() != expected.size())
    return testing::AssertionFailure() << "there are " << actual.size() << " values, not " << expected.size();
  double scale = 0;
  for (const T value : expected) scale = std::max<double>(scale, std::abs(value));
  const double tolerance = roundings * scale * std::numeric_limits<decltype(std::abs(T{}))>::epsilon();
  for (std::size_t i = 0; i < actual.size(); ++i)
    if (!(std::abs(actual[i] - expected[i]) <= tolerance))
      return testing::AssertionFailure() << "element " << i << " is " << actual[i] << ", not " << expected[i];
  return testing::AssertionSuccess();
}

/// Calls `check<T, I>()` for every value type, with each index width twice.
void inEveryType(const auto& check) {
  check.template operator()<float, std::int32_t>();
  check.template operator()<double, std::int64_t>();
  check.template operator()<std::complex<float>, std::int64_t>();
  check.template operator()<std::complex<double>, std::int32_t>();
}

void inEachStorage(const auto& check) {
  for (const Storage storage : {Storage::Csr, Storage::Csc}) {
    SCOPED_TRACE(storage == Storage::Csr ? "CSR" : "CSC");
    check(storage);
  }
}

class SolverTest : public OnEveryTarget {
 protected:
  /// Calls `check(options, storage)` for CSR and CSC in every form and mode.
  static void inEveryVariant(const auto& check) {
    inEveryFormAndMode(
        [&](const Options& options) { inEachStorage([&](Storage storage) { check(options, storage); }); });
  }
};

}  // namespace lcd::test::examples
