#include "lcd/linear_solver.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "lcd/direct_solver.h"
#include "lcd/matrix_operations.h"
#include "lcd/pattern_error.h"
#include "matrices/segments.h"
#include "solvers/entrywise_factors.h"
#include "solvers/forecast.h"
#include "solvers/instantiation.h"
#include "solvers/iteration.h"
#include "solvers/relaxation.h"
#include "solvers/stored_matrix.h"
#include "solvers/strategies.h"

namespace lcd {

using namespace solvers;

namespace {

/// A guess at how often one solve applies incomplete factors, and complete ones.
constexpr std::int64_t kApplicationsPerSolve = 100;
constexpr std::int64_t kRefinementsPerSolve = 2;
/// So many solves, each with new values, repay a plan for the factorization.
constexpr std::int64_t kManySolves = 100;
/// CG on new values is suspect once it has taken twice its longest solve so far, and this many iterations more.
constexpr std::int64_t kSpareIterations = 32;

/// Ends an iteration from inside.
struct CgIsRuledOut : std::exception {};

template <class T, class I>
bool isHermitianWithPositiveDiagonal(const SparseMatrix<T, I>& a) {
  return std::ranges::all_of(diagonalOf(a), [](T value) { return std::real(value) > 0; }) &&
         conjugateTransposed(a) == a;
}

/// With a zero wherever `a` stores no diagonal entry.
template <class T, class I>
SparseMatrix<T, I> withWholeDiagonal(const SparseMatrix<T, I>& a) {
  SparseMatrix<T, I> whole = matrices::scatterEntries<T>(a.rows, a.cols, a.storage, [&](const auto& emit) {
    matrices::forEachEntry(a, emit);
    for (I i = 0; i < a.rows; ++i) emit(i, i, T{});
  });
  canonicalize(whole);
  return whole;
}

template <class T, class I>
SparseMatrix<T> withNarrowIndices(SparseMatrix<T, I> a) {
  if (!std::in_range<std::int32_t>(std::max(a.rows, a.entries())))
    throw InputError("the direct method takes matrices with fewer than 2^31 rows and entries");
  const auto n = static_cast<std::int32_t>(a.rows);
  return {
      n, n, a.storage, {a.offsets.begin(), a.offsets.end()}, {a.indices.begin(), a.indices.end()}, std::move(a.values)};
}

}  // namespace

template <MatrixValue T, MatrixIndex I>
class LinearSolver<T, I>::State {
 public:
  State(const BlockMatrixView<T, I>& matrix, SolverSettings<T> settings, Options options, Stream stream)
      : settings_(std::move(settings)),
        options_(std::move(options)),
        device_(deviceOf(options_)),
        matrix_(matrix, device_, stream) {
    options_.device = device_;
    checkedOmega<T>(settings_.omega);
    startOrThrow(stream);
  }

  SolveResult solve(Stream stream, ArrayView<const T> b, ArrayView<T> x) {
    if (!krylov_) startOrThrow(stream);
    // Every strategy starts from the guess, and the best x is kept.
    const bool hasChoice = strategies_.size() > 1;
    std::optional<DeviceArray<T>> guess;
    std::optional<DeviceArray<T>> bestX;
    const auto copy = [&](T* to, const T* from) { device_.copy(to, from, x.size() * sizeof(T), stream); };
    if (hasChoice && x.data()) {
      copy(guess.emplace(device_, x.size()).data(), x.data());
      if (x.data() == b.data() && x.size() == b.size()) b = *guess;
    }
    stream_ = stream;
    std::optional<SolveResult> best;
    for (;;) {
      const SolveResult result = iterate(stream, b, x);
      const bool isBest = !best || result.relative_residual < best->relative_residual;
      if (isBest) best = result;
      const bool budgetIsSpent = result.outcome == Outcome::OutOfIterations && settings_.iteration.max_iterations;
      if (result.converged() || !hasChoice || budgetIsSpent || !std::isfinite(result.relative_residual)) {
        if (!isBest) copy(x.data(), bestX->data());
        break;
      }
      if (isBest) copy((bestX ? *bestX : bestX.emplace(device_, x.size())).data(), x.data());
      abandoned_.push_back(fmt::format("{}{}: {}, at a residual of {:.1e} after {} iterations",
                                       strategies_[current_].name(), lagging_ ? " of older values" : "",
                                       describe(result.outcome), result.relative_residual, result.iterations));
      // Old factors get a second chance as new ones.
      if (!lagging_) moveOn();
      if (start(stream, true)) {
        copy(x.data(), bestX->data());
        break;
      }
      copy(x.data(), guess->data());
    }
    best->abandoned = std::exchange(abandoned_, {});
    return std::move(*best);
  }

  void update(Stream stream, ArrayView<const T> values, bool factorizes) {
    matrix_.update(stream, values);
    lagging_ = !factorizes && plan();
    listIsOutdated_ = true;
    choseForOlderValues_ = current_ > 0;
    if (!factorizes) return;
    // A fallback stays while it converges, since going back would plan again. One without factors has nothing to keep.
    if (!plan()) {
      if (current_ == 0) return;
      moveOn();
      return startOrThrow(stream);
    }
    if (completed_) completed_->update(stream, withWholeDiagonal(matrix_.toHost(stream)).values);
    try {
      if (entrywise_) return entrywise_->update(stream);
      if (preconditioner_) {
        preconditioner_->update(stream, toFactorize().view().blocks.values);
        return preconditioner_->wait();
      }
    } catch (const LoopFailure&) {
      // Starting afresh meets the same pivot, and then moves on or reports it.
      dropFactors();
    }
    startOrThrow(stream);
  }

  [[nodiscard]] std::optional<PlanBase> plan() const {
    if (entrywise_) return entrywise_->plan();
    if (preconditioner_) return preconditioner_->plan();
    return direct_ ? std::optional(direct_->plan()) : std::nullopt;
  }

  [[nodiscard]] std::size_t bytes() const {
    return matrix_.bytes() + (completed_ ? completed_->bytes() : 0) + (krylov_ ? krylov_->bytes() : 0) +
           (preconditioner_ ? preconditioner_->bytes() : 0) + (entrywise_ ? entrywise_->bytes() : 0) +
           (direct_ ? direct_->plan().bytes() : 0);
  }

  std::mutex mutex;

 private:
  /// Makes the list for the current values, which may take a copy of them to the host. If it differs, it starts again.
  bool reviseList(Stream stream) {
    if (!listIsOutdated_) return false;
    std::vector<Strategy> revised = strategiesFor(
        {settings_.method, settings_.preconditioner},
        {.hasBlocks = matrix_.view().shape.size > 1,
         .canFactorize = settings_.factorize != nullptr,
         .mayBePositiveDefinite = [&] { return isHermitianWithPositiveDiagonal(matrix_.toHost(stream)); }});
    listIsOutdated_ = false;
    if (revised == strategies_) return false;
    strategies_ = std::move(revised);
    current_ = 0;
    choseForOlderValues_ = false;
    return true;
  }

  /// What failed before a fallback may work on newer values, so the list then starts again.
  void moveOn() { current_ = std::exchange(choseForOlderValues_, false) ? 0 : current_ + 1; }

  SolveResult iterate(Stream stream, ArrayView<const T> b, ArrayView<T> x) {
    const Strategy strategy = strategies_[current_];
    forecast_ = Forecast(settings_.iteration.template toleranceFor<T>(), settings_.iteration.max_iterations);
    try {
      SolveResult result{krylov_->solve(stream, b, x), strategy.method, strategy.preconditioner};
      if (const std::optional<PlanBase> applied = plan()) applied->wait();
      longestSolve_ = std::max(longestSolve_, result.iterations);
      return result;
    } catch (const CgIsRuledOut&) {
      // x is still the guess.
      abandoned_.push_back(strategy.name() + ": the new values are not Hermitian with a positive diagonal");
      startOrThrow(stream);
      return iterate(stream, b, x);
    }
  }

  /// Whether a solve goes so much worse than those before it that the values are worth a look.
  [[nodiscard]] bool isOverdue(std::int64_t iterations) const {
    return iterations >= 2 * longestSolve_ + kSpareIterations ||
           (iterations > longestSolve_ && iterations == settings_.iteration.max_iterations);
  }

  void dropFactors() {
    entrywise_.reset();
    preconditioner_.reset();
    direct_.reset();
    completed_.reset();
  }

  [[nodiscard]] const StoredMatrix<T, I>& toFactorize() const { return completed_ ? *completed_ : matrix_; }

  /// A single solve starts with the plan that is quickest to make, and asks for better ones as it proves long.
  [[nodiscard]] bool plansOnTheWay() const { return options_.expected_runs == 1; }

  void onProgress(std::int64_t iterations, double residual) {
    if (settings_.iteration.on_progress) settings_.iteration.on_progress(iterations, residual);
    if (strategies_[current_].method == Method::Cg && isOverdue(iterations) && reviseList(stream_))
      throw CgIsRuledOut();
    if (!entrywise_ || !plansOnTheWay()) return;
    const int applications = strategies_[current_].method == Method::BiCgStab ? 2 : 1;
    entrywise_->expect(stream_, applications * forecast_.iterationsLeft(iterations, residual));
  }

  void startOrThrow(Stream stream) {
    const std::exception_ptr failure = start(stream, false);
    if (!failure) return;
    abandoned_.clear();
    std::rethrow_exception(failure);
  }

  /// Sets up the first strategy, from the current one on, that the matrix allows. If there is none, gives the last
  /// failure, and leaves the next call to begin at the top.
  std::exception_ptr start(Stream stream, bool hasResult) {
    krylov_.reset();
    longestSolve_ = 0;
    reviseList(stream);
    std::exception_ptr failure = std::make_exception_ptr(InternalError("no strategy is left"));
    std::vector<PreconditionerChoice> unfit;
    for (; current_ < strategies_.size(); moveOn()) {
      const Strategy strategy = strategies_[current_];
      if (std::ranges::count(unfit, strategy.preconditioner) > 0) continue;
      const bool isDirect = strategy.method == Method::Direct;
      const auto giveUp = [&](const Error& error, std::exception_ptr thrown) {
        abandoned_.push_back(fmt::format("{}: {}", strategy.name(), error.what()));
        if (strategy.preconditioner != PreconditionerChoice::None) unfit.push_back(strategy.preconditioner);
        failure = std::move(thrown);
      };
      if (const std::optional<std::int64_t> row = firstWithoutDiagonal(strategy)) {
        // Updates often fill such a place, as in a saddle-point problem.
        if (settings_.preconditioner != PreconditionerChoice::Auto ||
            strategy.preconditioner != PreconditionerChoice::Ilu0) {
          const std::string cure = fmt::format("store one, or {}", cureFor(PreconditionerChoice::Jacobi));
          giveUp(PatternError::noDiagonal(*row), std::make_exception_ptr(PatternError::noDiagonal(*row, cure)));
          continue;
        }
        abandoned_.push_back(
            fmt::format("{}: {}", strategy.name(),
                        PatternError::noDiagonal(*row, "trying again with zeros for those missing").what()));
      }
      IterationSettings iteration = settings_.iteration;
      iteration.on_progress = std::bind_front(&State::onProgress, this);
      try {
        krylov_.emplace(strategy.method, matrix_.view().rows(),
                        std::bind_front(&StoredMatrix<T, I>::multiply, &matrix_), factorize(strategy, stream),
                        std::move(iteration), device_);
        return nullptr;
      } catch (const LoopFailure& error) {
        giveUp(error, isDirect
                          ? std::current_exception()
                          : std::make_exception_ptr(LoopFailure(error, std::string(cureFor(strategy.preconditioner)))));
      } catch (const Error& error) {
        // Complete factors or a basis may be too large, which must not cost the caller what other methods reached.
        if (!isDirect && !hasResult) throw;
        giveUp(error, std::current_exception());
      }
    }
    current_ = 0;
    dropFactors();
    return failure;
  }

  /// The first row that lacks a diagonal entry which `strategy` needs.
  [[nodiscard]] std::optional<std::int64_t> firstWithoutDiagonal(Strategy strategy) const {
    return strategy.preconditioner == PreconditionerChoice::None ? std::nullopt : matrix_.firstWithoutDiagonal();
  }

  LinearOperator<T> factorize(Strategy strategy, Stream stream) {
    const bool isDirect = strategy.method == Method::Direct;
    Options options = options_;
    constexpr std::int64_t kMostSolves = std::numeric_limits<std::int64_t>::max() / kApplicationsPerSolve;
    if (options.expected_runs)
      options.expected_runs =
          std::min(*options.expected_runs, kMostSolves) * (isDirect ? kRefinementsPerSolve : kApplicationsPerSolve);
    if (std::exchange(lagging_, false) || isDirect || strategy.preconditioner != factored_) dropFactors();
    factored_ = strategy.preconditioner;
    if (isDirect && matrix_.view().rows() > 0) {
      direct_.emplace(settings_.factorize(withNarrowIndices(matrix_.toHost(stream)), settings_.ordering), options,
                      stream);
      return [this](Stream on, ArrayView<const T> b, ArrayView<T> x) { direct_->solve(on, b, x); };
    }
    if (strategy.preconditioner == PreconditionerChoice::None) return {};
    static_assert(static_cast<Factorization>(PreconditionerChoice::Jacobi) == Factorization::Jacobi);
    Preconditioning kind(static_cast<Factorization>(strategy.preconditioner),
                         settings_.ordering.value_or(Ordering::Natural), settings_.omega);
    kind.expected_factorizations = options_.expected_runs;
    if (!completed_ && matrix_.firstWithoutDiagonal())
      completed_.emplace(withWholeDiagonal(matrix_.toHost(stream)), device_, stream);
    const StoredMatrix<T, I>& source = toFactorize();
    if (!entrywise_ && !preconditioner_ && options_.expected_runs.value_or(1) < kManySolves)
      entrywise_ = EntrywiseFactors<T, I>::of(source.view(), kind, plansOnTheWay() ? options_ : options, stream);
    if (entrywise_) return [this](Stream on, ArrayView<const T> b, ArrayView<T> x) { entrywise_->apply(on, b, x); };
    if (!preconditioner_) {
      const BlockMatrix<T, I> pattern = source.patternOnHost(stream);
      BlockMatrixView<T, I> matrix = pattern;
      matrix.blocks.values = source.view().blocks.values;
      preconditioner_.emplace(matrix, kind, options, stream);
    }
    return [this](Stream on, ArrayView<const T> b, ArrayView<T> x) { preconditioner_->apply(on, b, x); };
  }

  SolverSettings<T> settings_;
  Options options_;
  Device device_;
  StoredMatrix<T, I> matrix_;
  /// The same with its whole diagonal, if the factors need that.
  std::optional<StoredMatrix<T, I>> completed_;
  std::vector<Strategy> strategies_;
  std::size_t current_ = 0;
  bool listIsOutdated_ = true;
  bool choseForOlderValues_ = false;
  /// In iterations, with the current strategy.
  std::int64_t longestSolve_ = 0;
  std::vector<std::string> abandoned_;
  /// What the factors are, and whether they are of older values.
  PreconditionerChoice factored_ = PreconditionerChoice::None;
  bool lagging_ = false;
  /// At most one of these is set.
  std::unique_ptr<EntrywiseFactors<T, I>> entrywise_;
  std::optional<Preconditioner<T, I>> preconditioner_;
  std::optional<DirectSolver<T>> direct_;
  /// Empty after every strategy has failed.
  std::optional<KrylovSolver<T>> krylov_;
  /// Of the solve under way.
  Stream stream_;
  Forecast forecast_;
};

template <MatrixValue T, MatrixIndex I>
LinearSolver<T, I>::LinearSolver(const BlockMatrixView<T, I>& matrix, SolverSettings<T> settings, Options options,
                                 Stream stream)
    : state_(std::make_shared<State>(matrix, std::move(settings), std::move(options), stream)) {}

template <MatrixValue T, MatrixIndex I>
SolveResult LinearSolver<T, I>::solve(Stream stream, ArrayView<const T> b, ArrayView<T> x) const {
  const std::scoped_lock lock(state_->mutex);
  return state_->solve(stream, b, x);
}

template <MatrixValue T, MatrixIndex I>
void LinearSolver<T, I>::update(Stream stream, ArrayView<const T> values) const {
  const std::scoped_lock lock(state_->mutex);
  state_->update(stream, values, true);
}

template <MatrixValue T, MatrixIndex I>
void LinearSolver<T, I>::updateMatrixOnly(Stream stream, ArrayView<const T> values) const {
  const std::scoped_lock lock(state_->mutex);
  state_->update(stream, values, false);
}

template <MatrixValue T, MatrixIndex I>
std::optional<PlanBase> LinearSolver<T, I>::plan() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->plan();
}

template <MatrixValue T, MatrixIndex I>
std::size_t LinearSolver<T, I>::bytes() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->bytes();
}

LCD_INSTANTIATE_SOLVER(LinearSolver)

}  // namespace lcd
