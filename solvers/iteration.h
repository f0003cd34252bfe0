#pragma once

// What the Krylov methods share. A method runs in cycles: each starts from the true residual, scaled so that b is about
// 1, and leaves a correction to x. Its scalars never leave the device.

#include "lcd/krylov.h"
#include "lcd/math.h"
#include "matrices/value_types.h"
#include "solvers/loop_options.h"

namespace lcd::solvers {

using matrices::Wide;

// The doubles that the host reads between batches. `kState` is 0 while the cycle runs, and then 1 + its `Outcome`.
inline constexpr int kState = 0;
inline constexpr int kSteps = 1;
inline constexpr int kFirstResidual = 2;
inline constexpr int kSquaredB = 3;
inline constexpr int kTolerance = 4;
inline constexpr int kScale = 5;
inline constexpr int kStatusWords = 6;

/// The residuals of this many steps are kept on the device.
inline constexpr int kLongestBatch = 64;
/// Room for a method's own scalars.
inline constexpr int kScalars = 4;

/// The state of an iteration, as its loops see it.
template <class T>
struct Control {
  [[nodiscard]] Bool running() const { return status[kState] == 0; }
  [[nodiscard]] Var<T> scalar(int slot) const { return Var<T>(scalars[slot]); }
  [[nodiscard]] Var<double> relative(const Var<double>& squaredResidual) const {
    return sqrt(squaredResidual / status[kSquaredB]);
  }
  [[nodiscard]] Bool isSmallEnough(const Var<double>& residual) const { return residual <= status[kTolerance]; }

  /// The first reason to stop stands.
  void stopIf(const Bool& condition, Outcome outcome) const {
    when(running() && condition, [&] { status[kState] = 1 + static_cast<int>(outcome); });
  }
  void stopUnlessDivisor(const Var<Wide<T>>& divisor) const {
    stopIf(!isfinite(divisor), Outcome::Diverged);
    stopIf(divisor == Wide<T>{}, Outcome::Breakdown);
  }
  void finishStep(const Var<double>& squaredResidual) const {
    // Rounding errors the size of a residual that has grown this much would swamp the solution.
    constexpr double kHopelessGrowth = 1 / std::numeric_limits<matrices::RealPart<T>>::epsilon();
    when(running(), [&] {
      const Var residual = relative(squaredResidual);
      recent[Int(status[kSteps]) & (kLongestBatch - 1)] = residual;
      status[kSteps] += 1;
      stopIf(isSmallEnough(residual), Outcome::Converged);
      stopIf(!(residual < kHopelessGrowth * status[kFirstResidual]), Outcome::Diverged);
    });
  }

  Out<double> status;
  Out<double> recent;
  Out<Wide<T>> scalars;
};

template <class T>
void forEachElement(const In<T>& vector, const auto& body,
                    std::source_location where = std::source_location::current()) {
  loop("i", 0, vector.size(), body, where);
}

/// A term of an inner product. These are summed in double precision.
template <class T>
Var<Wide<T>> conjugateTimes(const Var<T>& a, const Var<T>& b) {
  return conj(Var<Wide<T>>(a)) * Var<Wide<T>>(b);
}
template <class T>
Var<double> squared(const Var<T>& a) {
  return norm(Var<Wide<T>>(a));
}

/// While the cycle runs, moves x by a scalar times `direction`, and r to match, given `image` = A `direction`. Shows
/// each new element of r to `also`, and gives its squared norm.
template <class T>
Var<double> advance(const Control<T>& c, int slot, const In<T>& direction, const In<T>& image, const Out<T>& x,
                    const Out<T>& r,
                    const std::type_identity_t<std::function<void(const Int&, const Var<T>&)>>& also = {}) {
  Var sum = 0.0;
  forEachElement(direction, [&](Int i) {
    const Var<T> rest = r[i] - c.scalar(slot) * image[i];
    when(c.running(), [&] {
      x[i] += c.scalar(slot) * direction[i];
      r[i] = rest;
    });
    sum += squared(rest);
    if (also) also(i, rest);
  });
  return sum;
}

using Enqueue = std::function<void(Stream)>;

template <class T>
class Workspace {
 public:
  Workspace(const Device& device, std::size_t size, LinearOperator<T> matrix, LinearOperator<T> preconditioner)
      : device(device), size(size), multiply(std::move(matrix)), precondition(std::move(preconditioner)) {}

  /// It lasts as long as the workspace.
  template <class Element = T>
  ArrayView<Element> array(std::size_t length) {
    bytes += length * sizeof(Element);
    return onDevice(static_cast<Element*>(memory_.emplace_back(device.allocate(length * sizeof(Element))).get()),
                    length);
  }
  ArrayView<T> vector() { return array(size); }

  /// Plans `kLoop(control, arguments...)`. Gives a function of a stream and such arguments that enqueues it.
  template <auto kLoop>
  auto plan(auto... arguments) {
    const auto planned = compile<kLoop>(kLoop).plan(status, recent, scalars_, arguments...);
    return [planned, this](Stream stream, auto... live) { planned.run(stream, status, recent, scalars_, live...); };
  }
  /// The same, always with these arguments.
  template <auto kLoop>
  Enqueue bind(auto... arguments) {
    return [run = plan<kLoop>(arguments...), arguments...](Stream stream) { run(stream, arguments...); };
  }

 private:
  template <auto kLoop, class... Parameters>
  auto compile(void (*)(const Control<T>&, Parameters...)) const {
    return parallelOnce([](const Out<double>& words, const Out<double>& residuals, const Out<Wide<T>>& scalars,
                           Parameters... parameters) { kLoop({words, residuals, scalars}, parameters...); },
                        {.device = device});
  }

  std::vector<std::shared_ptr<void>> memory_;

 public:
  Device device;
  std::size_t size;
  std::size_t bytes = 0;
  LinearOperator<T> multiply;
  LinearOperator<T> precondition;
  /// `status` and `recent` together, so that one copy fetches both.
  ArrayView<double> report = array<double>(kStatusWords + kLongestBatch);
  ArrayView<double> status = onDevice(report.data(), kStatusWords);
  ArrayView<double> recent = onDevice(report.data() + kStatusWords, kLongestBatch);
  /// A cycle may overwrite it.
  ArrayView<T> residual = vector();
  /// Zero when a cycle starts.
  ArrayView<T> correction = vector();

 private:
  ArrayView<Wide<T>> scalars_ = array<Wide<T>>(kScalars);
};

/// What a method enqueues. `step` counts from 0 in each cycle, and `finish` is told how many took effect.
struct Cycle {
  Enqueue start;
  std::function<void(Stream, std::int64_t step)> step;
  std::function<void(Stream, std::int64_t steps)> finish = [](Stream, std::int64_t) {};
  std::int64_t longest = std::numeric_limits<std::int64_t>::max();
};

template <class T>
Cycle conjugateGradients(Workspace<T>& work);
template <class T>
Cycle biCgStab(Workspace<T>& work);
template <class T>
Cycle gmres(Workspace<T>& work, int restart);

}  // namespace lcd::solvers
