#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <complex>
#include <functional>

#include "cli/report.h"
#include "lcd/plan.h"
#include "lcd/sparse_matrix.h"

namespace lcd::cli {

class Stopwatch {
 public:
  [[nodiscard]] double microseconds() const {
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

Report::Facts factsOfSchedule(const PlanBase& plan, const Device& device);

/// The schedule, the time since `planning` started, and the warm time of `enqueue`, which it calls several times.
/// Throws the plan's failure.
Report::Facts measure(const PlanBase& plan, const Device& device, const Stopwatch& planning,
                      const std::function<void()>& enqueue);

/// The larger, or NaN if either is.
inline double worseOf(double a, double b) { return std::isnan(a) || a > b ? a : b; }

inline constexpr auto kIsFinite = [](std::complex<double> value) {
  return std::isfinite(value.real()) && std::isfinite(value.imag());
};

template <class T, class I>
std::int64_t rowOfEntry(const SparseMatrix<T, I>& csr, std::int64_t entry) {
  return std::ranges::upper_bound(csr.offsets, entry) - csr.offsets.begin() - 1;
}

/// A result that is not finite is a numerical failure, unless an input was not finite either: then it is noted.
template <class T>
void checkFinite(const std::vector<T>& result, const std::function<std::int64_t(std::int64_t)>& rowOfElement,
                 std::initializer_list<std::span<const T>> inputs, Report::Facts& facts) {
  const auto bad = std::ranges::find_if_not(result, kIsFinite);
  if (bad == result.end()) return;
  if (std::ranges::all_of(inputs, [](std::span<const T> input) { return std::ranges::all_of(input, kIsFinite); }))
    throw LoopFailure("overflow: the result is not finite at row", rowOfElement(bad - result.begin()), {});
  facts.emplace_back("warning", "the input holds NaN or infinity, and so does the result");
}

}  // namespace lcd::cli
