#pragma once

#include "lcd/detail/transposition.h"
#include "lcd/factorization.h"
#include "solvers/entry_order.h"
#include "solvers/substitution.h"

namespace lcd::solvers {

/// A preconditioner that a GPU sets up alone. Each entry of the factors is a task that reads only earlier entries, so
/// the direct form runs it without an inspector, and the pattern never goes to the host.
///
/// The factors have the matrix's own pattern; for IC0 the upper triangle mirrors the lower.
template <MatrixValue T, MatrixIndex I>
class EntrywiseFactors {
 public:
  /// `matrix` is valid, has its whole diagonal, lies on the device and outlives the result. Null unless it is scalar
  /// CSR with sorted rows, in natural order, and for IC0 of a symmetric pattern. A bad pivot is a `LoopFailure`.
  static std::unique_ptr<EntrywiseFactors> of(const BlockMatrixView<T, I>& matrix, const Preconditioning& kind,
                                              const Options& options, Stream stream);

  /// Factorizes the matrix's present values, and waits.
  void update(Stream stream);
  /// Plans anew, if that many more applications may repay it.
  void expect(Stream stream, std::int64_t applications);
  void apply(Stream stream, ArrayView<const T> b, ArrayView<T> x) const { plan_->run(stream, b, x); }

  [[nodiscard]] const PlanBase& plan() const { return *plan_; }
  [[nodiscard]] std::size_t bytes() const;

 private:
  EntrywiseFactors(const MatrixView<T, I>& matrix, const Preconditioning& kind, Options options);

  /// False if the pattern does not suit.
  bool indexEntries(Stream stream);
  void orderEntriesIfMany(Stream stream);
  void factorize(Stream stream);
  [[nodiscard]] Options directOptions() const;
  [[nodiscard]] SolvePlan<T> planApplication(Stream stream) const;

  MatrixView<T, I> matrix_;
  Preconditioning kind_;
  Options options_;
  /// Each entry's row, and each row's diagonal entry.
  DeviceArray<I> rows_;
  DeviceArray<I> diagonals_;
  /// If entries take updates from their column.
  std::optional<detail::TransposedPattern<I>> columns_;
  std::optional<EntryOrder<I>> order_;
  DeviceArray<T> factors_;
  std::optional<SolvePlan<T>> plan_;
};

}  // namespace lcd::solvers
