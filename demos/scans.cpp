// Lesson: prefix sums.
//
// Each iteration needs the one before, yet the loops run in parallel: lcd sees that all they hand on is a sum.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "lcd/parallel.h"
#include "lcd/scan.h"

using namespace lcd;

namespace {

void withVariable(Out<int> x) {
  Int sum = 0;
  loop("i", 0, x.size(), [&](Int i) {
    sum += x[i];
    x[i] = sum;
  });
}

void asRecurrence(Out<int> x) {
  loop("i", 1, x.size(), [&](Int i) { x[i] += x[i - 1]; });
}

void readyMade(Out<int> x) { exclusiveScan(x, x, Combine::Plus); }

}  // namespace

int main() try {
  const std::vector input{8, -1, 2, 9, 10, 3, 4, 1, 6, 7};
  std::vector inclusive = input;
  std::vector exclusive = input;
  std::inclusive_scan(input.begin(), input.end(), inclusive.begin());
  std::exclusive_scan(input.begin(), input.end(), exclusive.begin(), 0);

  fmt::print("{:<28}{}\n", "input", fmt::join(input, " "));
  const auto show = [&](const char* title, void (*scan)(Out<int>), const std::vector<int>& wanted) {
    std::vector x = input;
    // Naming the form makes it an error if the loop is not recognised.
    parallel(scan, {.form = Form::Parallel})(x);
    fmt::print("{:<28}{}\n", title, fmt::join(x, " "));
    return x == wanted;
  };
  return show("inclusive, with a variable", withVariable, inclusive) &&
                 show("inclusive, as a recurrence", asRecurrence, inclusive) &&
                 show("exclusive, ready-made", readyMade, exclusive)
             ? 0
             : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
