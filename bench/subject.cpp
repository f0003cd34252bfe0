#include "bench/subject.h"

#include <algorithm>

#include "lcd/matrix_operations.h"

namespace lcd::bench {

Subject::Subject(Matrix matrix, bool generated) : original_(std::move(matrix)), generated_(generated) {
  if (std::ranges::count(diagonalOf(original_), 0.0) > 0) normalized_ = normalized(original_);
}

SharedProblem Subject::shared(const std::string& name, const std::function<Problem()>& make) {
  std::unique_lock finding(mutex_);
  Entry& entry = entries_[name];
  finding.unlock();
  const std::scoped_lock lock(entry.making);
  if (!entry.problem) entry.problem = std::make_shared<Problem>(make());
  return entry.problem;
}

}  // namespace lcd::bench
