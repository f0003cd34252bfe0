#pragma once

#include <algorithm>

#include "cli/command_line.h"
#include "cli/report.h"
#include "lcd/matrix_operations.h"

namespace lcd::cli {

using Complex = std::complex<double>;

/// The files that a request names.
struct Inputs {
  /// After --max-n and --normalize. It is complex if any of the inputs is.
  AnyMatrix matrix;
  /// With an element for each row of the matrix.
  std::optional<DenseMatrix<Complex>> rhs;
  /// With an element for each column of the matrix.
  std::optional<DenseMatrix<Complex>> x0;
  /// The matrix's name and size, which start every report.
  Report::Facts facts;
};

Inputs readInputs(const Request& request);

/// Vectors of `Inputs`, in the type of its matrix.
template <class T>
std::vector<T> valuesAs(const DenseMatrix<Complex>& vectors) {
  if constexpr (std::same_as<T, Complex>) {
    return vectors.values;
  } else {
    std::vector<T> values(vectors.values.size());
    std::ranges::transform(vectors.values, values.begin(), [](Complex value) { return value.real(); });
    return values;
  }
}

/// The given right-hand sides, or else the one whose solution is all ones.
template <class T, class I>
std::vector<T> rhsFor(const SparseMatrix<T, I>& a, const Inputs& inputs) {
  return inputs.rhs ? valuesAs<T>(*inputs.rhs) : multiply(a, std::vector<T>(a.cols, 1));
}

/// The given start, or else zero.
template <class T, class I>
std::vector<T> startFor(const SparseMatrix<T, I>& a, const Inputs& inputs) {
  return inputs.x0 ? valuesAs<T>(*inputs.x0) : std::vector<T>(a.cols);
}

/// The request's options on its device, which must be present. `runs` is what the command itself will run.
Options optionsFor(const Request& request, std::int64_t runs);

inline std::string nameOf(Storage storage) { return storage == Storage::Csr ? "csr" : "csc"; }

}  // namespace lcd::cli
