#pragma once

// What an `lcd_solver` points to: a solver of the C++ API, behind functions that take untyped arrays.

#include <fmt/core.h>

#include "interop/c/arguments.h"
#include "interop/c/statuses.h"

struct lcd_solver_state {
  lcd_solver_state(lcd::Device device, int base) : device(std::move(device)), base(base) {}
  lcd_solver_state(const lcd_solver_state&) = delete;
  lcd_solver_state& operator=(const lcd_solver_state&) = delete;
  virtual ~lcd_solver_state() = default;

  virtual void solve(lcd::Stream stream, const lcd_array& b, const lcd_array& x) const = 0;
  virtual void solveMany(lcd::Stream stream, std::size_t columns, const lcd_array& b, lcd::Layout bLayout,
                         const lcd_array& x, lcd::Layout xLayout) const = 0;
  virtual void prepareMany(std::size_t columns, lcd::Layout layout) const = 0;
  virtual void iterate(lcd::Stream stream, const lcd_array& b, const lcd_array& x, lcd_result& result) const = 0;
  virtual void update(lcd::Stream stream, const lcd_array& values) const = 0;
  virtual void factorize(lcd::Stream stream, const lcd_array& values, const lcd_array& factors) const = 0;
  virtual void copyFactorPattern(lcd::Stream stream, const lcd_array& offsets, const lcd_array& indices) const = 0;
  virtual void wait() const = 0;
  [[nodiscard]] virtual lcd_info info() const = 0;

  lcd::Device device;
  /// Where the caller's offsets, indices and rows start.
  int base;
};

namespace lcd::c {

template <class T, class I, class Solver>
class Handle final : public lcd_solver_state {
  static constexpr bool kIsTriangular = std::is_same_v<Solver, TriangularSolver<T, I>>;
  static constexpr bool kIsFactorizer = std::is_same_v<Solver, Factorizer<T, I>>;
  static constexpr bool kIsKrylov = std::is_same_v<Solver, LinearSolver<T, I>>;
  static constexpr std::string_view kTriangularOnly = "it is for triangular solvers without blocks";
  static constexpr std::string_view kFactorizerOnly = "it is for those of lcd_create_factorizer";

 public:
  Handle(Solver solver, const Device& device, int base) : lcd_solver_state(device, base), solver_(std::move(solver)) {}

  void solve(Stream stream, const lcd_array& b, const lcd_array& x) const override {
    if constexpr (kIsFactorizer) {
      refuse("lcd_solve", "a factorizer only gives factors; use lcd_create_preconditioner");
    } else if constexpr (kIsKrylov) {
      lcd_result unused;
      iterate(stream, b, x, unused);
    } else {
      const auto from = viewOf<const T>("b", b);
      const auto to = viewOf<T>("x", x);
      if constexpr (requires { solver_.sweep(stream, from, to); })
        solver_.sweep(stream, from, to);
      else if constexpr (requires { solver_.apply(stream, from, to); })
        solver_.apply(stream, from, to);
      else
        solver_.solve(stream, from, to);
    }
  }

  void solveMany(Stream stream, std::size_t columns, const lcd_array& b, Layout bLayout, const lcd_array& x,
                 Layout xLayout) const override {
    if constexpr (kIsTriangular)
      solver_.solve(stream, columns, viewOf<const T>("b", b), bLayout, viewOf<T>("x", x), xLayout);
    else
      refuse("lcd_solve_many", kTriangularOnly);
  }

  void prepareMany(std::size_t columns, Layout layout) const override {
    if constexpr (kIsTriangular)
      solver_.prepare(columns, layout);
    else
      refuse("lcd_prepare_many", kTriangularOnly);
  }

  void iterate(Stream stream, const lcd_array& b, const lcd_array& x, lcd_result& result) const override {
    if constexpr (kIsKrylov) {
      const SolveResult solved = solver_.solve(stream, viewOf<const T>("b", b), viewOf<T>("x", x));
      result = {solved.iterations, solved.relative_residual, enumeratorOf<lcd_method>(solved.method, kMethods),
                enumeratorOf<lcd_factorization>(solved.preconditioner, kPreconditioners)};
      if (!solved.converged())
        throw NotConverged(fmt::format("{}, at a relative residual of {:.1e} after {} iterations",
                                       describe(solved.outcome), solved.relative_residual, solved.iterations));
    } else {
      refuse("lcd_iterate", "it is for those of lcd_create_krylov");
    }
  }

  void update(Stream stream, const lcd_array& values) const override {
    if constexpr (kIsFactorizer)
      refuse("lcd_update", "a factorizer keeps no values; pass them to lcd_factorize");
    else
      solver_.update(stream, viewOf<const T>("values", values));
  }

  void factorize(Stream stream, const lcd_array& values, const lcd_array& factors) const override {
    if constexpr (kIsFactorizer)
      solver_.factorize(stream, viewOf<const T>("values", values), viewOf<T>("factors", factors));
    else
      refuse("lcd_factorize", kFactorizerOnly);
  }

  void copyFactorPattern(Stream stream, const lcd_array& offsets, const lcd_array& indices) const override {
    if constexpr (kIsFactorizer) {
      copyInBase("offsets", solver_.pattern().offsets, offsets, stream);
      copyInBase("indices", solver_.pattern().indices, indices, stream);
    } else {
      refuse("lcd_get_factor_pattern", kFactorizerOnly);
    }
  }

  void wait() const override {
    if constexpr (requires { solver_.wait(); })
      solver_.wait();
    else if constexpr (!kIsKrylov)
      solver_.plan().wait();
  }

  [[nodiscard]] lcd_info info() const override {
    lcd_info info{enumeratorOf<lcd_target>(device.facts().target, kTargets)};
    if constexpr (requires { solver_.bytes(); })
      info.bytes = solver_.bytes();
    else
      info.bytes = solver_.plan().bytes();
    if constexpr (kIsFactorizer) info.factor_entries = solver_.pattern().entries();
    return info;
  }

 private:
  [[noreturn]] static void refuse(std::string_view function, std::string_view why) {
    throw InputError(fmt::format("{} does not take this solver: {}", function, why));
  }

  void copyInBase(std::string_view name, std::vector<I> from, const lcd_array& array, Stream stream) const {
    const auto to = viewOf<I>(name, array);
    if (to.size() != from.size())
      throw InputError(fmt::format("{} has {} elements, but the factors have {}", name, to.size(), from.size()));
    for (I& index : from) index += base;
    if (to.onDevice())
      device.copy(to.data(), from.data(), from.size() * sizeof(I), stream);
    else
      std::ranges::copy(from, to.data());
  }

  Solver solver_;
};

}  // namespace lcd::c
