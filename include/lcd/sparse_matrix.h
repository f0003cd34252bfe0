#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

namespace lcd {

// Functions compiled into the library leave these constraints to the matrix types: compilers disagree on the symbol
// names of constrained templates, and a program built with g++ must link against a library built with clang.

template <class T>
concept ComplexMatrixValue = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

template <class T>
concept MatrixValue = std::same_as<T, float> || std::same_as<T, double> || ComplexMatrixValue<T>;

template <class I>
concept MatrixIndex = std::same_as<I, std::int32_t> || std::same_as<I, std::int64_t>;

enum class Storage { Csr, Csc };
enum class Triangle { Lower, Upper };
/// Whether a triangle has the matrix's own diagonal, or ones whatever is stored there.
enum class Diagonal { Stored, Unit };

/// A compressed sparse matrix in host memory, with indices that count from 0.
///
/// A *segment* is a row under CSR and a column under CSC; segment s holds the entries from `offsets[s]` up to
/// `offsets[s + 1]`. A matrix is *canonical* when the indices of each segment strictly increase. Every matrix that lcd
/// reads or generates is canonical CSR.
template <MatrixValue T = double, MatrixIndex I = std::int32_t>
struct SparseMatrix {
  using ValueType = T;
  using IndexType = I;

  I rows = 0;
  I cols = 0;
  Storage storage = Storage::Csr;
  std::vector<I> offsets{0};
  std::vector<I> indices;
  std::vector<T> values;

  [[nodiscard]] I segments() const { return storage == Storage::Csr ? rows : cols; }
  /// The bound on `indices`: the number of columns under CSR, of rows under CSC.
  [[nodiscard]] I indexLimit() const { return storage == Storage::Csr ? cols : rows; }
  [[nodiscard]] I entries() const { return static_cast<I>(indices.size()); }

  bool operator==(const SparseMatrix&) const = default;
};

/// Where a matrix has entries, in host memory that is not owned.
template <MatrixIndex I>
struct PatternView {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Storage storage = Storage::Csr;
  std::span<const I> offsets;
  std::span<const I> indices;

  [[nodiscard]] std::span<const I> segment(std::int64_t s) const {
    return indices.subspan(offsets[s], offsets[s + 1] - offsets[s]);
  }
};

template <class T, class I>
[[nodiscard]] PatternView<I> patternOf(const SparseMatrix<T, I>& matrix) {
  return {matrix.rows, matrix.cols, matrix.storage, matrix.offsets, matrix.indices};
}

/// A matrix whose source decides its types: complex only if the values are, 64-bit only if the entries need it.
using AnyMatrix =
    std::variant<SparseMatrix<double, std::int32_t>, SparseMatrix<double, std::int64_t>,
                 SparseMatrix<std::complex<double>, std::int32_t>, SparseMatrix<std::complex<double>, std::int64_t>>;

/// Vectors of one length, stored one after another (column-major).
template <MatrixValue T = double>
struct DenseMatrix {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::vector<T> values;

  bool operator==(const DenseMatrix&) const = default;
};

}  // namespace lcd
