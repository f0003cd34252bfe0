#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/measurement.h"
#include "lcd/matrix_market.h"
#include "lcd/matrix_operations.h"

namespace lcd::cli {
namespace {

/// The largest |A - L U| / (|L| |U| + |A|) over the entries of A, where incomplete factors are exact but for rounding.
/// `a` and `lower` are CSR, and `upper` is CSC.
template <class T, class I>
double errorOnPattern(const SparseMatrix<T, I>& a, const SparseMatrix<T, I>& lower, const SparseMatrix<T, I>& upper) {
  struct Segment {
    std::span<const I> indices;
    const T* values;
  };
  const auto segmentOf = [](const SparseMatrix<T, I>& m, I s) {
    return Segment{patternOf(m).segment(s), m.values.data() + m.offsets[s]};
  };
  double worst = 0;
  for (I row = 0; row < a.rows; ++row) {
    for (I p = a.offsets[row]; p < a.offsets[row + 1]; ++p) {
      Segment walked = segmentOf(lower, row);
      Segment searched = segmentOf(upper, a.indices[p]);
      if (walked.indices.size() > searched.indices.size()) std::swap(walked, searched);
      T residual = a.values[p];
      double scale = std::abs(residual);
      for (std::size_t k = 0; k < walked.indices.size(); ++k) {
        const auto match = std::ranges::lower_bound(searched.indices, walked.indices[k]);
        if (match == searched.indices.end() || *match != walked.indices[k]) continue;
        const T term = walked.values[k] * searched.values[match - searched.indices.begin()];
        residual -= term;
        scale += std::abs(term);
      }
      if (residual != T{}) worst = worseOf(worst, std::abs(residual) / scale);
    }
  }
  return worst;
}

template <class T, class I>
double backwardErrorOf(const SparseMatrix<T, I>& factors, Factorization kind, const SparseMatrix<T, I>& a) {
  if (kind == Factorization::Ic0)
    return errorOnPattern(triangleOf(a, Triangle::Lower), factors,
                          withStorage(conjugateTransposed(factors), Storage::Csc));
  return errorOnPattern(a, triangleOf(factors, Triangle::Lower, Diagonal::Unit),
                        withStorage(triangleOf(factors, Triangle::Upper), Storage::Csc));
}

template <class T, class I>
Report computeFactors(const SparseMatrix<T, I>& a, const Inputs& inputs, const Request& request) {
  const Options options = optionsFor(request, 1);
  const Device& device = *options.device;
  const SparseMatrix<T, I> stored = withStorage(a, request.storages.front());
  const DeviceArray<T> values(device, stored.values);

  const Stopwatch planning;
  const Factorizer<T, I> factorizer(stored, request.factorization, options);
  DeviceArray<T> factorValues(device, factorizer.pattern().indices.size());
  Report::Facts run =
      measure(factorizer.plan(), device, planning, [&] { factorizer.factorize(Stream(), values, factorValues); });
  run.insert(run.begin(), {"storage", nameOf(stored.storage)});

  SparseMatrix<T, I> factors = factorizer.pattern();
  factors.values = factorValues.toHost();
  factors = withStorage(factors, Storage::Csr);
  run.emplace_back("backward_error", backwardErrorOf(factors, request.factorization, a));
  checkFinite<T>(factors.values, [&](std::int64_t entry) { return rowOfEntry(factors, entry); }, {a.values}, run);

  Report report{inputs.facts, {run}};
  if (request.factorization == Factorization::Ic0 && conjugateTransposed(a) != a)
    report.facts.emplace_back("warning", "the upper triangle does not mirror the lower one, and is ignored");
  if (request.output) writeMatrix(*request.output, factors);
  return report;
}

}  // namespace

Report factorize(const Request& request) {
  const Inputs inputs = readInputs(request);
  return std::visit([&](const auto& a) { return computeFactors(a, inputs, request); }, inputs.matrix);
}

}  // namespace lcd::cli
