#include "lcd/linear_solver.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "lcd/direct_solver.h"
#include "lcd/matrix_operations.h"
#include "lcd/pattern_error.h"
#include "solvers/instantiation.h"
#include "solvers/loop_options.h"
#include "solvers/stored_matrix.h"
#include "solvers/strategies.h"

namespace lcd {

using namespace solvers;

namespace {

/// A guess at how often one solve applies incomplete factors, and complete ones.
constexpr std::int64_t kApplicationsPerSolve = 100;
constexpr std::int64_t kRefinementsPerSolve = 2;

/// A bad pivot, with what to do about it.
class AdvisedFailure final : public LoopFailure {
 public:
  AdvisedFailure(const LoopFailure& failure, std::string_view cure) : LoopFailure(failure) {
    static_cast<Error&>(*this) = Error(fmt::format("{} (counting from 0); {}", failure.what(), cure));
  }
};

template <class T, class I>
bool isHermitianWithPositiveDiagonal(const SparseMatrix<T, I>& a) {
  return std::ranges::all_of(diagonalOf(a), [](T value) { return std::real(value) > 0; }) &&
         conjugateTransposed(a) == a;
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
    strategies_ = strategiesFor(
        {settings_.method, settings_.preconditioner},
        {.hasBlocks = matrix.shape.size > 1,
         .canFactorize = settings_.factorize != nullptr,
         .mayBePositiveDefinite = [&] { return isHermitianWithPositiveDiagonal(matrix_.toHost(stream)); }});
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
      if (x.size() > 0 && x.data() == b.data()) throw InputError("x must not be b, since a second method may need b");
      copy(guess.emplace(device_, x.size()).data(), x.data());
    }
    std::optional<SolveResult> best;
    for (;;) {
      const Strategy strategy = strategies_[current_];
      SolveResult result{krylov_->solve(stream, b, x), strategy.method, strategy.preconditioner};
      if (const std::optional<PlanBase> applied = plan()) applied->wait();
      const bool isBest = !best || result.relative_residual < best->relative_residual;
      if (isBest) best = result;
      const bool budgetIsSpent = result.outcome == Outcome::OutOfIterations && settings_.iteration.max_iterations;
      if (result.converged() || !hasChoice || budgetIsSpent || !std::isfinite(result.relative_residual)) {
        if (!isBest) copy(x.data(), bestX->data());
        break;
      }
      if (isBest) copy((bestX ? *bestX : bestX.emplace(device_, x.size())).data(), x.data());
      abandoned_.push_back(fmt::format("{}{}: {}, at a residual of {:.1e} after {} iterations", strategy.name(),
                                       lagging_ ? " of older values" : "", describe(result.outcome),
                                       result.relative_residual, result.iterations));
      // Old factors get a second chance as new ones.
      if (!lagging_) ++current_;
      if (start(stream)) {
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
    if (!factorizes || !plan()) return;
    if (preconditioner_) {
      try {
        preconditioner_->update(stream, matrix_.view().blocks.values);
        preconditioner_->wait();
        return;
      } catch (const LoopFailure&) {
        // Starting afresh meets the same pivot, and then moves on or reports it.
        preconditioner_.reset();
      }
    }
    startOrThrow(stream);
  }

  [[nodiscard]] std::optional<PlanBase> plan() const {
    if (preconditioner_) return preconditioner_->plan();
    return direct_ ? std::optional(direct_->plan()) : std::nullopt;
  }

  [[nodiscard]] std::size_t bytes() const {
    return matrix_.bytes() + (krylov_ ? krylov_->bytes() : 0) + (preconditioner_ ? preconditioner_->bytes() : 0) +
           (direct_ ? direct_->plan().bytes() : 0);
  }

  std::mutex mutex;

 private:
  void startOrThrow(Stream stream) {
    const std::exception_ptr failure = start(stream);
    if (!failure) return;
    abandoned_.clear();
    std::rethrow_exception(failure);
  }

  /// Sets up the first strategy, from the current one on, that the matrix allows. If there is none, gives the last
  /// failure, and leaves the next call to begin at the top.
  std::exception_ptr start(Stream stream) {
    std::exception_ptr failure = std::make_exception_ptr(InternalError("no strategy is left"));
    std::vector<PreconditionerChoice> unfit;
    for (krylov_.reset(); current_ < strategies_.size(); ++current_) {
      const Strategy strategy = strategies_[current_];
      if (std::ranges::count(unfit, strategy.preconditioner) > 0) continue;
      const auto giveUp = [&](const Error& error, std::exception_ptr thrown) {
        abandoned_.push_back(fmt::format("{}: {}", strategy.name(), error.what()));
        unfit.push_back(strategy.preconditioner);
        failure = std::move(thrown);
      };
      const bool isDirect = strategy.method == Method::Direct;
      if (const std::optional<std::int64_t> row = firstWithoutDiagonal(strategy)) {
        const std::string cure = fmt::format("store one, or {}", cureFor(PreconditionerChoice::Jacobi));
        giveUp(PatternError::noDiagonal(*row), std::make_exception_ptr(PatternError::noDiagonal(*row, cure)));
        continue;
      }
      try {
        krylov_.emplace(strategy.method, matrix_.view().rows(),
                        std::bind_front(&StoredMatrix<T, I>::multiply, &matrix_), factorize(strategy, stream),
                        settings_.iteration, device_);
        return nullptr;
      } catch (const LoopFailure& error) {
        giveUp(error, isDirect ? std::current_exception()
                               : std::make_exception_ptr(AdvisedFailure(error, cureFor(strategy.preconditioner))));
      }
    }
    current_ = 0;
    preconditioner_.reset();
    direct_.reset();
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
    if (std::exchange(lagging_, false) || strategy.preconditioner != factored_) preconditioner_.reset();
    direct_.reset();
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
    if (!preconditioner_) preconditioner_.emplace(matrix_.view(), kind, options, stream);
    return [this](Stream on, ArrayView<const T> b, ArrayView<T> x) { preconditioner_->apply(on, b, x); };
  }

  SolverSettings<T> settings_;
  Options options_;
  Device device_;
  StoredMatrix<T, I> matrix_;
  std::vector<Strategy> strategies_;
  std::size_t current_ = 0;
  std::vector<std::string> abandoned_;
  /// What `preconditioner_` is, and whether the factors are of older values.
  PreconditionerChoice factored_ = PreconditionerChoice::None;
  bool lagging_ = false;
  std::optional<Preconditioner<T, I>> preconditioner_;
  std::optional<DirectSolver<T>> direct_;
  /// Empty after every strategy has failed.
  std::optional<KrylovSolver<T>> krylov_;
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
