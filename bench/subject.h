#pragma once

#include <map>
#include <mutex>

#include "bench/problem.h"

namespace lcd::bench {

using SharedProblem = std::shared_ptr<const Problem>;

/// A loaded square matrix, from which threads make the problems of several operations.
class Subject {
 public:
  explicit Subject(Matrix matrix, bool generated = true);

  /// With its own values, unless its diagonal is incomplete.
  [[nodiscard]] const Matrix& matrix() const { return normalized_ ? *normalized_ : original_; }
  [[nodiscard]] bool isNormalized() const { return normalized_.has_value(); }
  [[nodiscard]] bool isGenerated() const { return generated_; }
  [[nodiscard]] const Matrix& original() const { return original_; }

  /// Calls `make` once for each name, so that operations share a problem.
  SharedProblem shared(const std::string& name, const std::function<Problem()>& make);

 private:
  struct Entry {
    std::mutex making;
    SharedProblem problem;
  };

  Matrix original_;
  bool generated_;
  std::optional<Matrix> normalized_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace lcd::bench
