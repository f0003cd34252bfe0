#include "solvers/entrywise_factors.h"

#include <bit>

#include "solvers/elimination.h"
#include "solvers/instantiation.h"
#include "solvers/relaxation.h"

namespace lcd::solvers {
namespace {

/// Enough for a triangle's mean row to be in flight at once.
int lanesFor(const auto& matrix, const DeviceFacts& device) {
  constexpr std::size_t kTermsPerLane = 4;
  const std::size_t terms = matrix.indices.size() / matrix.rows / 2;
  return static_cast<int>(
      std::min<std::size_t>(std::bit_ceil((terms + kTermsPerLane - 1) / kTermsPerLane), device.lanes / 2));
}

/// The built-in choice, but for the lanes of a direct task, which that guesses from the sizes of the arrays.
class WithLanes final : public Scheduler {
 public:
  explicit WithLanes(int lanes) : lanes_(lanes) {}

  [[nodiscard]] Schedule choose(const SchedulingProblem& problem) const override {
    Schedule schedule = problem.propose();
    if (schedule.form == Form::Direct) schedule.lanes_per_task = lanes_;
    return schedule;
  }

 private:
  int lanes_;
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

bool takesUpdatesFromColumns(Factorization kind) { return kind == Factorization::Ilu0 || kind == Factorization::Dilu; }

template <class T, class I>
struct TracedEntries {
  /// Where `work` has entry p, which is in that row.
  [[nodiscard]] Int placeOf(const Int& p, const Int& row) const { return isReordered ? p + shifts[row] : p; }

  // The pattern makes the comparisons with `own` true. They are there for the proof that a task reads only earlier
  // ones.

  void subtractProduct(Var<T>& sum, const Int& own, const Int& left, const Int& right) const {
    when(max(left, right) < own,
         [&] { sum -= work[left] * (kind == Factorization::Ic0 ? conj(work[right]) : work[right]); });
  }

  /// Turns the matrix's value of entry p into the factors'.
  void eliminate(const Int& own, const Int& p, Var<T> sum) const {
    const Int i = rows[p];
    const Int j = indices[p];
    if (kind == Factorization::Ic0) {
      forEachMatch(
          indices, {offsets[i], select(j <= i, p, offsets[i])}, {offsets[j], diagonals[j]},
          [&](const Int& left, const Int& right) { subtractProduct(sum, own, placeOf(left, i), placeOf(right, j)); });
    } else if (takesUpdatesFromColumns(kind)) {
      const Int end = kind == Factorization::Ilu0 ? min(p, diagonals[i]) : select(j == i, p, offsets[i]);
      forEachMatch(RowsThenColumns<I>{indices, columnIndices}, {offsets[i], end},
                   {indices.size() + columnOffsets[j], indices.size() + columnOffsets[j + 1]},
                   [&](const Int& left, const Int& above) {
                     subtractProduct(sum, own, placeOf(left, i),
                                     placeOf(columnPositions[above - indices.size()], indices[left]));
                   });
    }
    const Int pivot = placeOf(diagonals[j], j);
    when(j < i && pivot < own, [&] { sum /= work[pivot]; });
    if (kind == Factorization::Ic0) when(j == i, [&] { sum = Var<T>(sqrt(real(sum))); });
    work[own] = sum;
  }

  /// Pivots are checked here, so that the first bad row is reported whatever the order of elimination.
  [[nodiscard]] Var<T> finished(const Int& p) const {
    const Int i = rows[p];
    const Int j = indices[p];
    Var<T> value;
    const auto takeOwn = [&] { value = work[placeOf(p, i)]; };
    if (kind == Factorization::Ic0) {
      when(j <= i, takeOwn,
           [&] { value = conj(work[placeOf(lowerBound(indices, {offsets[j], offsets[j + 1]}, i), j)]); });
      require(j != i || real(value) > 0, kIc0Breakdown, i);
    } else {
      takeOwn();
      require(j != i || value != T{}, kZeroPivot, i);
    }
    return value;
  }

  Factorization kind;
  bool isReordered;
  Pattern<I> offsets;
  Pattern<I> indices;
  Pattern<I> rows;
  Pattern<I> diagonals;
  Pattern<I> columnOffsets;
  Pattern<I> columnIndices;
  Pattern<I> columnPositions;
  Pattern<I> shifts;
  Out<T> work;
};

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
  factors->orderEntriesIfMany(stream);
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
      factors_(deviceOf(options_), matrix.indices.size()) {}

template <MatrixValue T, MatrixIndex I>
Options EntrywiseFactors<T, I>::directOptions() const {
  return {.scheduler = std::make_shared<WithLanes>(lanesFor(matrix_, deviceOf(options_).facts())),
          .form = Form::Direct,
          .device = options_.device};
}

template <MatrixValue T, MatrixIndex I>
void EntrywiseFactors<T, I>::orderEntriesIfMany(Stream stream) {
  // Sorting costs about as much as filling the device this many times.
  constexpr std::int64_t kWaves = 32;
  const DeviceFacts device = deviceOf(options_).facts();
  if (std::ssize(matrix_.indices) * lanesFor(matrix_, device) <=
      kWaves * device.multiprocessors * device.max_threads_per_block)
    return;
  // Idle lanes cost nothing while the device has room for them.
  options_.scheduler = directOptions().scheduler;
  if (kind_.kind == Factorization::Ssor) return;
  order_.emplace(matrix_.offsets, matrix_.indices, diagonals_, kind_.kind == Factorization::Ic0, directOptions(),
                 stream);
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
  const bool isReordered = order_.has_value();
  Options options = directOptions();
  // SSOR has no terms for lanes to share.
  if (kind == Factorization::Ssor) options.scheduler = nullptr;
  const auto eliminate = parallelOnce(
      [&](const Pattern<I>& offsets, const Pattern<I>& indices, const Pattern<I>& rows, const Pattern<I>& diagonals,
          const Pattern<I>& columnOffsets, const Pattern<I>& columnIndices, const Pattern<I>& columnPositions,
          const Pattern<I>& entries, const Pattern<I>& shifts, const In<T>& values, const Out<T>& factors,
          const Var<Real<T>>& omega) {
        const Array<T> work(isReordered ? entries.size() : factors.size());
        const TracedEntries<T, I> a{kind,          isReordered,   offsets,         indices, rows, diagonals,
                                    columnOffsets, columnIndices, columnPositions, shifts,  work};
        loop("i", 0, work.size(), [&](const Int& place) {
          const Int p = isReordered ? entries[place] : place;
          a.eliminate(place, p,
                      kind == Factorization::Ssor ? relaxed(values[p], indices[p] == rows[p], omega) : values[p]);
        });
        loop("i", 0, factors.size(), [&](const Int& p) { factors[p] = a.finished(p); });
      },
      std::move(options), kind, isReordered);
  const auto partOf = [](const auto& whole, auto array) {
    return whole ? ArrayView<const I>((*whole).*array) : ArrayView<const I>();
  };
  using Columns = detail::TransposedPattern<I>;
  eliminate(stream, matrix_.offsets, matrix_.indices, rows_, diagonals_, partOf(columns_, &Columns::offsets),
            partOf(columns_, &Columns::indices), partOf(columns_, &Columns::positions),
            partOf(order_, &EntryOrder<I>::entries), partOf(order_, &EntryOrder<I>::shifts), matrix_.values, factors_,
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
  constexpr std::int64_t kFewestToStage = 1000;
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
  const std::size_t ofOrder = order_ ? order_->entries.size() + order_->shifts.size() : 0;
  return (rows_.size() + diagonals_.size() + ofColumns + ofOrder) * sizeof(I) + factors_.size() * sizeof(T) +
         plan_->bytes();
}

LCD_INSTANTIATE_SOLVER(EntrywiseFactors)

}  // namespace lcd::solvers
