// Any offsets and indices give an InputError, a LoopFailure, or what the serial loop gives. Half of the inputs run on
// the simulator, which checks each access of the generated code.

#include <fuzzer/FuzzedDataProvider.h>

#include "fuzz/check.h"
#include "lcd/factorization.h"
#include "lcd/gauss_seidel.h"
#include "lcd/matrix_operations.h"
#include "lcd/parallel.h"
#include "lcd/triangular_solver.h"

namespace lcd::fuzz {
namespace {

using Vector = std::vector<double>;

/// A sound pattern with a diagonal, in any order and with duplicates, and then a few of its numbers replaced.
SparseMatrix<> takeMatrix(FuzzedDataProvider& input) {
  const int n = input.ConsumeIntegralInRange(0, 12);
  SparseMatrix<> a{.rows = n, .cols = n, .storage = input.ConsumeBool() ? Storage::Csc : Storage::Csr};
  for (int segment = 0; segment < n; ++segment) {
    const int length = input.ConsumeIntegralInRange(1, 5);
    const int diagonal = input.ConsumeIntegralInRange(0, length - 1);
    for (int k = 0; k < length; ++k) {
      a.indices.push_back(k == diagonal ? segment : input.ConsumeIntegralInRange(0, n - 1));
      a.values.push_back(a.indices.back() == segment ? 64 : -1);
    }
    a.offsets.push_back(a.entries());
  }
  for (int damages = input.ConsumeIntegralInRange(0, 3); damages > 0; --damages) {
    const int wrong = input.ConsumeBool() ? input.ConsumeIntegral<int>() : input.ConsumeIntegralInRange(-2, 62);
    std::vector<int>& array = input.ConsumeBool() ? a.offsets : a.indices;
    const auto position = input.ConsumeIntegralInRange<std::size_t>(0, array.size() + 2);
    if (position < array.size())
      array[position] = wrong;
    else if (position == array.size())
      array.resize(array.size() / 2);
    else
      (position % 2 ? a.rows : a.cols) = wrong;
  }
  return a;
}

Options takeOptions(FuzzedDataProvider& input) {
  return {.execution_mode = input.PickValueInArray({ExecutionMode::Auto, ExecutionMode::SyncFree}),
          .form = input.PickValueInArray({Form::Auto, Form::Direct, Form::Packed}),
          .expected_runs = input.PickValueInArray({1, 10'000}),
          .device = Device(input.ConsumeBool() ? Target::Sim32 : Target::Cpu)};
}

bool isSound(const SparseMatrix<>& a) try {
  validate(a);
  return a.rows == a.cols && std::ranges::count(diagonalOf(a), 0) == 0;
} catch (const InputError&) {
  return false;
}

/// A solver accepts every sound matrix, and no other that has a bad offset or index.
void checkSolvers(const SparseMatrix<>& a, const Options& options, int which) {
  const Device& device = *options.device;
  const DeviceArray offsets(device, a.offsets), indices(device, a.indices);
  const MatrixView<> view(a.rows, a.cols, a.storage, offsets, indices, a.values);
  const Vector b(std::clamp(a.rows, 0, 64), 1);
  Vector x(b.size());
  try {
    if (which == 0) TriangularSolver(view, {}, options).solve(b, x);
    if (which == 1) GaussSeidel(view, {}, options).sweep(b, x);
    if (which == 2) Preconditioner(view, Factorization::Ilu0, options).apply(b, x);
  } catch (const InputError& error) {
    const bool sweepsColumns = which == 1 && a.storage == Storage::Csc;
    return check(!isSound(a) || sweepsColumns, error.what());
  } catch (const LoopFailure&) {
    return;
  }
  if (a.rows == 0) return;
  validate(a);
  SparseMatrix<> canonical = withStorage(a, Storage::Csr);
  canonicalize(canonical);
  if (which < 2) check(backwardError(triangleOf(canonical, Triangle::Lower), x, b) < 1e-12, "the triangle is solved");
}

/// A user's own loop has no such check in front of it.
void checkLoop(const SparseMatrix<>& a, const Options& options) {
  Vector wanted(8, 1), x = wanted;
  try {
    for (std::size_t i = 0; i + 1 < a.offsets.size(); ++i)
      for (int j = a.offsets[i]; j < a.offsets[i + 1]; ++j) wanted.at(i) += wanted.at(a.indices.at(j));
  } catch (const std::out_of_range&) {
    wanted.clear();
  }
  const auto sums = [](Indices offsets, Indices indices, Out<double> y) {
    loop("i", 0, offsets.size() - 1,
         [&](Int i) { loop("j", offsets[i], offsets[i + 1], [&](Int j) { y[i] += y[indices[j]]; }); });
  };
  try {
    parallel(sums, options)(a.offsets, a.indices, x);
  } catch (const InputError&) {
    x.clear();
  }
  check(std::ranges::equal(x, wanted, [](double p, double q) { return std::abs(p - q) <= 1e-12 * q; }),
        "the loop fails, or not, as the serial one does");
}

}  // namespace
}  // namespace lcd::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace lcd::fuzz;
  FuzzedDataProvider input(data, size);
  const int which = input.ConsumeIntegralInRange(0, 3);
  const lcd::Options options = takeOptions(input);
  const lcd::SparseMatrix<> a = takeMatrix(input);
  which == 3 ? checkLoop(a, options) : checkSolvers(a, options, which);
  return 0;
}
