#pragma once

// Lesson 8: a recursive (IIR) filter.
//
// There is no matrix here, and no index array. Each output needs the one before it, so the graph is a single chain: all
// that lcd can exploit is that the loop is linear in the values that it carries.

#include <algorithm>
#include <array>

#include "demos/demo.h"

namespace demos {

using namespace lcd;

/// A low-pass section with a double zero at -1, poles at 0.7 +- 0.3i, and a gain of 1.
inline constexpr std::array kFeedforward{0.045, 0.09, 0.045};
/// Element k weighs the output k + 1 steps back.
inline constexpr std::array kFeedback{1.4, -0.58};

inline void filter(Fixed<double> feedforward, Fixed<double> feedback, In<double> x, Out<double> y) {
  loop("t", 0, x.size(), [&](Int t) {
    Var sum = 0.0;
    loop("k", 0, min(feedforward.size(), t + 1), [&](Int k) { sum += feedforward[k] * x[t - k]; });
    loop("k", 0, min(feedback.size(), t), [&](Int k) { sum += feedback[k] * y[t - 1 - k]; });
    y[t] = sum;
  });
}

inline void filterSerially(std::span<const double> x, std::span<double> y) {
  for (std::size_t t = 0; t < x.size(); ++t) {
    double sum = 0;
    for (std::size_t k = 0; k < std::min(kFeedforward.size(), t + 1); ++k) sum += kFeedforward[k] * x[t - k];
    for (std::size_t k = 0; k < std::min(kFeedback.size(), t); ++k) sum += kFeedback[k] * y[t - 1 - k];
    y[t] = sum;
  }
}

}  // namespace demos
