#include "solvers/entrywise_factors.h"

#include <bit>

#include "solvers/elimination.h"
#include "solvers/instantiation.h"
#include "solvers/relaxation.h"

namespace lcd::solvers {
namespace {

/// The built-in choice, but for the lanes of a direct task, whose loop is known here to have so many terms on average.
class LanesForTerms final : public Scheduler {
 public:
  explicit LanesForTerms(std::size_t terms) : terms_(terms) {}

  [[nodiscard]] Schedule choose(const SchedulingProblem& problem) const override {
    Schedule schedule = problem.propose();
    if (schedule.form != Form::Direct) return schedule;
    const std::size_t lanes = std::bit_ceil((terms_ + schedule.unroll - 1) / schedule.unroll);
    schedule.lanes_per_task = static_cast<int>(std::min<std::size_t>(lanes, problem.device.lanes / 2));
    return schedule;
  }

 private:
  std::size_t terms_;
};

/// The indices of the rows and then those of the columns, as one array.
template <class I>
struct RowsThenColumns {
  Int operator[](const Int& position) const {
    Int index;
    when(position < rows.size(), [&] { index = rows[position]; }, [&] { index = columns[position - rows.size()]; });
    return index;
  }
  Pattern<I> rows;
  Pattern<I> columns;
};

template <class I>
struct TracedEntries {
  [[nodiscard]] Positions row(const Int& i) const { return {offsets[i], offsets[i + 1]}; }
  /// Where the entry across the diagonal from p is, if it is stored.
  [[nodiscard]] Int mirrorOf(const Int& p) const { return lowerBound(indices, row(indices[p]), rows[p]); }

  Pattern<I> offsets;
  Pattern<I> indices;
  Pattern<I> rows;
  Pattern<I> diagonals;
};

// The pattern makes the comparisons with p below true. They are there for the proof that a task reads only earlier
// ones.

template <class T>
void subtractProduct(Var<T>& sum, const Out<T>& f, const Int& p, const Int& left, const Int& right, bool conjugates) {
  when(max(left, right) < p, [&] { sum -= f[left] * (conjugates ? conj(f[right]) : f[right]); });
}

/// Finishes entry p, if it is left of the diagonal.
template <class T, class I>
void divideByColumnPivot(Var<T>& sum, const TracedEntries<I>& a, const Out<T>& f, const Int& p) {
  const Int pivot = a.diagonals[a.indices[p]];
  when(a.indices[p] < a.rows[p] && pivot < p, [&] { sum /= f[pivot]; });
}

template <class T, class I>
void choleskyByEntries(const TracedEntries<I>& a, const In<T>& values, const Out<T>& factors) {
  const Array<T> lower(factors.size());
  loop("i", 0, factors.size(), [&](const Int& p) {
    const Int i = a.rows[p];
    const Int j = a.indices[p];
    Var<T> sum = values[p];
    forEachMatch(a.indices, {a.offsets[i], select(j <= i, p, a.offsets[i])}, {a.offsets[j], a.diagonals[j]},
                 [&](const Int& left, const Int& right) { subtractProduct(sum, lower, p, left, right, true); });
    divideByColumnPivot(sum, a, lower, p);
    when(j == i, [&] { sum = rootOfPivot(sum, i); });
    lower[p] = sum;
  });
  loop("i", 0, factors.size(), [&](const Int& p) {
    when(a.indices[p] <= a.rows[p], [&] { factors[p] = lower[p]; }, [&] { factors[p] = conj(lower[a.mirrorOf(p)]); });
  });
}

bool takesUpdatesFromColumns(Factorization kind) { return kind == Factorization::Ilu0 || kind == Factorization::Dilu; }

}  // namespace

template <MatrixValue T, MatrixIndex I>
auto EntrywiseFactors<T, I>::of(const BlockMatrixView<T, I>& matrix, const Preconditioning& kind,
                                const Options& options, Stream stream) -> std::unique_ptr<EntrywiseFactors> {
  if (!leavesGpuFree(options) || options.memory_budget || options.tune || matrix.shape.size > 1 ||
      matrix.blocks.storage != Storage::Csr || matrix.rows() == 0 || matrix.blocks.indices.size() > INT32_MAX / 2 ||
      kind.ordering != Ordering::Natural || kind.kind == Factorization::Jacobi)
    return nullptr;
  std::unique_ptr<EntrywiseFactors> factors(new EntrywiseFactors(matrix.blocks, kind, options));
  if (!factors->indexEntries(stream)) return nullptr;
  factors->factorize(stream);
  factors->plan_ = factors->planApplication(stream);
  return factors;
}

template <MatrixValue T, MatrixIndex I>
EntrywiseFactors<T, I>::EntrywiseFactors(const MatrixView<T, I>& matrix, const Preconditioning& kind, Options options)
    : matrix_(matrix),
      kind_(kind),
      options_(std::move(options)),
      rows_(deviceOf(options_), matrix.indices.size()),
      diagonals_(deviceOf(options_), matrix.rows),
      factors_(deviceOf(options_), matrix.indices.size()) {
  options_.scheduler = std::make_shared<LanesForTerms>(matrix.indices.size() / matrix.rows / 2);
}

template <MatrixValue T, MatrixIndex I>
bool EntrywiseFactors<T, I>::indexEntries(Stream stream) {
  const bool mirrors = kind_.kind == Factorization::Ic0;
  const auto index = parallelOnce(
      [&](const Pattern<I>& offsets, const Pattern<I>& indices, const Out<I>& rows, const Out<I>& diagonals) {
        const auto find = [&](const Int& i, const Int& j) {
          return lowerBound(indices, {offsets[i], offsets[i + 1]}, j);
        };
        loop("i", 0, indices.size(), [&](const Int& p) {
          const Int i = lowerBound(offsets, {0, offsets.size()}, p + 1) - 1;
          const Int j = indices[p];
          rows[p] = i;
          when(p < diagonals.size(), [&] { diagonals[p] = find(p, p); });
          require(p == offsets[i] || indices[p - 1] < j, "unsorted row", i);
          if (!mirrors) return;
          const Int mirror = find(j, i);
          require(mirror < offsets[j + 1] && indices[mirror] == i, "unsymmetric row", i);
        });
      },
      {.device = options_.device}, mirrors);
  try {
    index(stream, matrix_.offsets, matrix_.indices, rows_, diagonals_);
  } catch (const LoopFailure&) {
    return false;
  }
  if (!takesUpdatesFromColumns(kind_.kind)) return true;
  columns_ = detail::transposeOnGpu(deviceOf(options_), stream, matrix_.offsets, matrix_.indices);
  return columns_.has_value();
}

template <MatrixValue T, MatrixIndex I>
void EntrywiseFactors<T, I>::factorize(Stream stream) {
  const Factorization kind = kind_.kind;
  const auto eliminate = parallelOnce(
      [&](const Pattern<I>& offsets, const Pattern<I>& indices, const Pattern<I>& rows, const Pattern<I>& diagonals,
          const Pattern<I>& columnOffsets, const Pattern<I>& columnIndices, const Pattern<I>& columnPositions,
          const In<T>& values, const Out<T>& factors, const Var<Real<T>>& omega) {
        const TracedEntries<I> a{offsets, indices, rows, diagonals};
        if (kind == Factorization::Ic0) return choleskyByEntries(a, values, factors);
        loop("i", 0, factors.size(), [&](const Int& p) {
          const Int i = rows[p];
          const Int j = indices[p];
          Var<T> sum = kind == Factorization::Ssor ? relaxed(values[p], j == i, omega) : values[p];
          if (takesUpdatesFromColumns(kind)) {
            const Int end = kind == Factorization::Ilu0 ? min(p, diagonals[i]) : select(j == i, p, offsets[i]);
            forEachMatch(RowsThenColumns<I>{indices, columnIndices}, {offsets[i], end},
                         {indices.size() + columnOffsets[j], indices.size() + columnOffsets[j + 1]},
                         [&](const Int& left, const Int& above) {
                           subtractProduct(sum, factors, p, left, columnPositions[above - indices.size()], false);
                         });
          }
          divideByColumnPivot(sum, a, factors, p);
          require(j != i || sum != T{}, kZeroPivot, i);
          factors[p] = sum;
        });
      },
      {.scheduler = kind == Factorization::Ssor ? nullptr : options_.scheduler,
       .form = Form::Direct,
       .device = options_.device},
      kind);
  const auto ofColumns = [&](auto array) {
    return columns_ ? ArrayView<const I>((*columns_).*array) : ArrayView<const I>();
  };
  using Columns = detail::TransposedPattern<I>;
  eliminate(stream, matrix_.offsets, matrix_.indices, rows_, diagonals_, ofColumns(&Columns::offsets),
            ofColumns(&Columns::indices), ofColumns(&Columns::positions), matrix_.values, factors_,
            kind == Factorization::Ssor ? checkedOmega<T>(kind_.omega) : 1);
}

template <MatrixValue T, MatrixIndex I>
SolvePlan<T> EntrywiseFactors<T, I>::planApplication(Stream stream) const {
  const bool isCholesky = kind_.kind == Factorization::Ic0;
  return parallelOnce(
             [&](const Pattern<I>& offsets, const Pattern<I>& indices, const Pattern<I>& diagonals,
                 const Fixed<T>& factors, const In<T>& b, const Out<T>& x) {
               for (const Direction direction : {Direction::Forward, Direction::Backward}) {
                 const bool forward = direction == Direction::Forward;
                 forEachSegment(diagonals.size(), direction, [&](const Int& i) {
                   Var<T> sum = forward ? b[i] : x[i];
                   // Towards the diagonal, so that the values that arrive last are needed last.
                   loop(kEntryLoop, forward ? offsets[i] : offsets[i + 1] - 1, diagonals[i], forward ? 1 : -1,
                        [&](const Int& p) {
                          when(precedes(indices[p], i, direction), [&] { sum -= factors[p] * x[indices[p]]; });
                        });
                   x[i] = forward && !isCholesky ? sum : sum / factors[diagonals[i]];
                 });
               }
             },
             loopOptions(options_, {"offsets", "indices", "diagonals", "factors", "b", "x"}), isCholesky)
      .plan(stream, matrix_.offsets, matrix_.indices, diagonals_, factors_, ofSize<const T>(matrix_.rows),
            ofSize<T>(matrix_.rows));
}

template <MatrixValue T, MatrixIndex I>
void EntrywiseFactors<T, I>::update(Stream stream) {
  factorize(stream);
  plan_->update(stream, factors_);
}

template <MatrixValue T, MatrixIndex I>
void EntrywiseFactors<T, I>::expect(Stream stream, std::int64_t applications) {
  // Asking costs a look at the pattern, and once it is packed, packing it again.
  constexpr std::int64_t kFewestToPack = 16;
  constexpr std::int64_t kFewestToStage = 200;
  const Form form = plan_->schedule().form;
  const std::int64_t asked = options_.expected_runs.value_or(1);
  const std::int64_t fewest =
      form == Form::Direct ? std::max(kFewestToPack, 3 * asked) : std::max(kFewestToStage, 8 * asked);
  if (form == Form::Staged || applications < fewest) return;
  options_.expected_runs = applications;
  plan_->wait();
  try {
    plan_ = planApplication(stream);
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): without room for a second plan, the first serves
  }
}

template <MatrixValue T, MatrixIndex I>
std::size_t EntrywiseFactors<T, I>::bytes() const {
  const std::size_t ofColumns = columns_ ? columns_->offsets.size() + 2 * rows_.size() : 0;
  return (rows_.size() + diagonals_.size() + ofColumns) * sizeof(I) + factors_.size() * sizeof(T) + plan_->bytes();
}

LCD_INSTANTIATE_SOLVER(EntrywiseFactors)

}  // namespace lcd::solvers
