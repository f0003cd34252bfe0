#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lcd/matrix_view.h"

namespace lcd::bench {

/// What every path works on, in host memory or in the device's.
struct Operands {
  MatrixView<> matrix;
  /// The same pattern, counted from 1.
  ArrayView<const int> fortranOffsets, fortranIndices;
  ArrayView<const double> b;
  ArrayView<double> x;
};

/// ILU0 through one interface, as its users would call it.
class Path {
 public:
  explicit Path(std::string name) : name(std::move(name)) {}
  Path(const Path&) = delete;
  Path& operator=(const Path&) = delete;
  virtual ~Path() = default;

  virtual void setUp() = 0;
  virtual void refresh() = 0;
  virtual void apply() = 0;
  virtual void tearDown() = 0;

  const std::string name;
};

/// The first two are the C++ call. Eigen and PETSc are left out on device arrays.
std::vector<std::unique_ptr<Path>> pathsFor(const Operands& operands);
std::unique_ptr<Path> petscPath(const Operands& operands);

}  // namespace lcd::bench
