#include "lcd/krylov.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "solvers/iteration.h"

namespace lcd {

using namespace solvers;

namespace {

/// A solve ends after this many cycles in a row that leave the true residual no smaller.
constexpr int kMostIdleCycles = 3;
constexpr double kLeastGain = 0.9999;

template <class T>
void copyVector(const Control<T>&, In<T> from, Out<T> to) {
  forEachElement(from, [&](Int i) { to[i] = from[i]; });
}

/// The power of two that brings `size` near 1. It changes no digit, and keeps the squares of a huge or tiny b in range.
Var<double> scaleFor(const Var<double>& size) {
  Var scale = 1.0;
  for (int exponent = std::numeric_limits<double>::max_exponent / 2; exponent > 0; exponent /= 2) {
    const double step = std::ldexp(1.0, exponent);
    scale *= select(size * scale >= step, 1 / step, select(size * scale < 1 / step, step, 1.0));
  }
  return scale;
}

template <class T>
void takeSystem(const Control<T>& c, In<T> b, In<T> x, Out<T> ownB, Out<T> ownX) {
  Var largest = 0.0;
  forEachElement(b, [&](Int i) {
    const Var<T> element = b[i];
    ownX[i] = x[i];
    ownB[i] = element;
    largest = max(largest, Var<double>(max(abs(real(element)), abs(imag(element)))));
  });
  c.status[kScale] = scaleFor(largest);
}

/// `r` comes as A x.
template <class T>
void startCycle(const Control<T>& c, In<T> b, Var<double> tolerance, Out<T> r, Out<T> correction) {
  Var squaredR = 0.0;
  Var squaredB = 0.0;
  forEachElement(b, [&](Int i) {
    const Var<double> scale = c.status[kScale];
    const Var<T> rest((b[i] - r[i]) * scale);
    r[i] = rest;
    correction[i] = T{};
    squaredR += squared(rest);
    squaredB += norm(b[i] * scale);
  });
  c.status[kState] = 0;
  c.status[kSteps] = 0;
  c.status[kFirstResidual] = sqrt(squaredR / squaredB);
  c.status[kSquaredB] = squaredB;
  c.status[kTolerance] = tolerance;
}

template <class T>
void addCorrection(const Control<T>& c, In<T> x, In<T> correction, Out<T> corrected) {
  forEachElement(x, [&](Int i) { corrected[i] = x[i] + Var<T>(correction[i] / c.status[kScale]); });
}

/// Refinement has no estimate of its own, so the step records the residual that it started from.
template <class T>
void countRefinement(const Control<T>& c) {
  c.recent[0] = c.status[kFirstResidual];
  c.status[kSteps] = 1;
}

template <class T>
Cycle refinement(Workspace<T>& work) {
  return {.start = work.template bind<countRefinement<T>>(),
          .step = [&work](Stream stream, std::int64_t) { work.precondition(stream, work.residual, work.correction); },
          .longest = 1};
}

/// Half of what the last batch's rate leaves to do. Convergence can also come suddenly and waste the rest of a batch,
/// so a long one is only a small share of the iterations so far.
std::int64_t nextBatch(const std::vector<double>& history, std::int64_t last, double tolerance) {
  constexpr std::int64_t kShare = 8;
  const double rate = std::log(history.back() / history[history.size() - 1 - last]) / static_cast<double>(last);
  const double remaining = rate < 0 ? std::log(tolerance / history.back()) / rate : kLongestBatch * 2;
  const auto longest =
      std::min<std::int64_t>({3 * last, std::max(std::ssize(history) / kShare, kShare), kLongestBatch});
  return static_cast<std::int64_t>(std::clamp(std::ceil(remaining / 2), 1.0, static_cast<double>(longest)));
}

void checkSettings(Method method, bool hasMatrix, const IterationSettings& settings) {
  if (method == Method::Auto) throw InputError("a KrylovSolver cannot see the matrix, so name a method");
  if (!hasMatrix) throw InputError("a KrylovSolver needs an operator for the matrix");
  if (settings.tolerance && !(*settings.tolerance >= 0 && std::isfinite(*settings.tolerance)))
    throw InputError(fmt::format("the tolerance is {}; it must be finite and not negative", *settings.tolerance));
  if (settings.max_iterations.value_or(0) < 0)
    throw InputError(fmt::format("max_iterations is {}; it must not be negative", *settings.max_iterations));
  if (settings.restart < 1) throw InputError(fmt::format("restart is {}; it must be at least 1", settings.restart));
}

}  // namespace

std::string_view nameOf(Method method) {
  constexpr std::array kNames{"auto", "cg", "bicgstab", "gmres", "direct"};
  return kNames.at(static_cast<std::size_t>(method));
}

std::string_view describe(Outcome outcome) {
  constexpr std::array kClauses{"converged",
                                "the iterations ran out",
                                "the residual stopped falling",
                                "the residual grew without bound or is not finite",
                                "the method broke down on a division by zero",
                                "the matrix or the preconditioner is not positive definite"};
  return kClauses.at(static_cast<std::size_t>(outcome));
}

template <MatrixValue T>
class KrylovSolver<T>::State {
 public:
  State(Method method, std::size_t size, LinearOperator<T> matrix, LinearOperator<T> preconditioner,
        IterationSettings settings, const Device& device)
      : work_(device, size, std::move(matrix), std::move(preconditioner)),
        settings_(std::move(settings)),
        tolerance_(settings_.toleranceFor<T>()),
        limit_(settings_.max_iterations.value_or(IterationSettings::kUsualIterations)),
        estimates_(method != Method::Direct) {
    if (size == 0) return;
    if (!work_.precondition) work_.precondition = work_.template plan<copyVector<T>>(b_, x_);
    takeSystem_ = work_.template plan<takeSystem<T>>(b_, x_, b_, x_);
    startCycle_ = work_.template plan<startCycle<T>>(b_, 1.0, work_.residual, work_.correction);
    addCorrection_ = work_.template plan<addCorrection<T>>(x_, work_.correction, trial_);
    cycle_ = method == Method::Cg         ? conjugateGradients(work_)
             : method == Method::BiCgStab ? biCgStab(work_)
             : method == Method::Gmres    ? gmres(work_, settings_.restart)
                                          : refinement(work_);
  }

  IterationResult solve(Stream stream, ArrayView<const T> b, ArrayView<T> x) {
    if (b.size() != work_.size || x.size() != work_.size)
      throw InputError(
          fmt::format("b has {} values and x has {}, but there are {} unknowns", b.size(), x.size(), work_.size));
    if (work_.size == 0) return {.history = {0}};
    if (!b.data() || !x.data()) throw InputError("b or x is null");
    const std::scoped_lock lock(mutex_);
    const std::size_t bytes = work_.size * sizeof(T);
    const auto reachable = [&](ArrayView<const T> given, ArrayView<T> own) -> ArrayView<const T> {
      if (given.onDevice()) return given;
      work_.device.copy(own.data(), given.data(), bytes, stream);
      return own;
    };
    takeSystem_(stream, reachable(b, b_), reachable(x, x_), b_, x_);
    const IterationResult result = iterate(stream);
    work_.device.copy(x.data(), x_.data(), bytes, stream);
    return result;
  }

  [[nodiscard]] std::size_t bytes() const { return work_.bytes; }

 private:
  void fetchReport(Stream stream) { work_.device.copy(report_.data(), work_.report.data(), sizeof report_, stream); }

  /// Starts a cycle at `x`, and gives its relative residual.
  double startAt(Stream stream, ArrayView<T> x) {
    work_.multiply(stream, x, work_.residual);
    startCycle_(stream, b_, tolerance_, work_.residual, work_.correction);
    fetchReport(stream);
    return report_[kFirstResidual];
  }

  IterationResult iterate(Stream stream) {
    IterationResult result{.relative_residual = startAt(stream, x_)};
    if (report_[kSquaredB] == 0) {
      // The correction has just been cleared.
      work_.device.copy(x_.data(), work_.correction.data(), work_.size * sizeof(T), stream);
      return {.history = {0}};
    }
    result.history = {result.relative_residual};
    double best = result.relative_residual;
    std::optional<Outcome> failure = std::isfinite(best) ? std::nullopt : std::optional(Outcome::Diverged);
    for (int idle = 0; !failure && result.relative_residual > tolerance_ && result.iterations < limit_;) {
      const Outcome end = runCycle(stream, result);
      addCorrection_(stream, x_, work_.correction, trial_);
      const double residual = startAt(stream, trial_);
      if (!estimates_) result.history.back() = residual;
      if (std::isfinite(residual)) {
        if (result.relative_residual == best) std::swap(x_, bestEarlier_);
        std::swap(x_, trial_);
        result.relative_residual = residual;
      }
      idle = residual < kLeastGain * best ? 0 : idle + 1;
      best = std::fmin(best, residual);
      if (!std::isfinite(residual) || end == Outcome::Diverged)
        failure = Outcome::Diverged;
      else if (end == Outcome::NotPositiveDefinite)
        failure = end;
      else if (idle == kMostIdleCycles)
        failure = end == Outcome::Breakdown ? end : Outcome::Stagnated;
    }
    // Running out is no failure: CG lowers the error even while the residual rises, and an inner solver wants the
    // iterate.
    if (failure && result.relative_residual > best) {
      std::swap(x_, bestEarlier_);
      result.relative_residual = best;
    }
    if (!(result.relative_residual <= tolerance_)) result.outcome = failure.value_or(Outcome::OutOfIterations);
    return result;
  }

  /// Leaves the correction, and gives the method's own verdict.
  Outcome runCycle(Stream stream, IterationResult& result) {
    const std::int64_t most = std::min(cycle_.longest, limit_ - result.iterations);
    // A CPU's work is done when the call returns, so a look costs nothing.
    const bool batched = work_.device.facts().target != Target::Cpu;
    cycle_.start(stream);
    std::int64_t steps = 0;
    for (std::int64_t batch = 1;; batch = batched ? nextBatch(result.history, batch, tolerance_) : 1) {
      for (std::int64_t step = steps; step < std::min(steps + batch, most); ++step) cycle_.step(stream, step);
      fetchReport(stream);
      for (; steps < static_cast<std::int64_t>(report_[kSteps]); ++steps, ++result.iterations)
        result.history.push_back(report_[kStatusWords + steps % kLongestBatch]);
      if (settings_.on_progress) settings_.on_progress(result.iterations, result.history.back());
      if (report_[kState] != 0 || steps == most) break;
    }
    if (steps > 0) cycle_.finish(stream, steps);
    return report_[kState] == 0 ? Outcome::OutOfIterations
                                : static_cast<Outcome>(static_cast<int>(report_[kState]) - 1);
  }

  Workspace<T> work_;
  IterationSettings settings_;
  double tolerance_;
  std::int64_t limit_;
  bool estimates_;
  ArrayView<T> b_ = work_.vector();
  ArrayView<T> x_ = work_.vector();
  /// What a failed solve gives back, unless `x_` is better.
  ArrayView<T> bestEarlier_ = work_.vector();
  /// The next x, which is taken unless its residual is not finite.
  ArrayView<T> trial_ = work_.vector();
  std::function<void(Stream, ArrayView<const T>, ArrayView<const T>, ArrayView<T>, ArrayView<T>)> takeSystem_;
  std::function<void(Stream, ArrayView<T>, double, ArrayView<T>, ArrayView<T>)> startCycle_;
  std::function<void(Stream, ArrayView<T>, ArrayView<T>, ArrayView<T>)> addCorrection_;
  Cycle cycle_;
  std::mutex mutex_;
  std::array<double, kStatusWords + kLongestBatch> report_{};
};

template <MatrixValue T>
KrylovSolver<T>::KrylovSolver(Method method, std::size_t size, LinearOperator<T> matrix,
                              LinearOperator<T> preconditioner, IterationSettings settings, const Device& device) {
  checkSettings(method, matrix != nullptr, settings);
  state_ =
      std::make_shared<State>(method, size, std::move(matrix), std::move(preconditioner), std::move(settings), device);
}

template <MatrixValue T>
IterationResult KrylovSolver<T>::solve(Stream stream, ArrayView<const T> b, ArrayView<T> x) const {
  return state_->solve(stream, b, x);
}

template <MatrixValue T>
std::size_t KrylovSolver<T>::bytes() const {
  return state_->bytes();
}

#define LCD_INSTANTIATE(T) template class KrylovSolver<T>;
LCD_FOR_EACH_VALUE(LCD_INSTANTIATE)

}  // namespace lcd
