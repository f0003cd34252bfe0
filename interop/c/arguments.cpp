#include "interop/c/arguments.h"

#include <fmt/core.h>

namespace lcd::c {
namespace {

class CallersAllocator final : public Allocator {
 public:
  explicit CallersAllocator(const lcd_options& options) : options_(options) {}

  void* allocate(std::size_t bytes) override { return options_.allocate(options_.allocator, bytes); }
  void deallocate(void* memory, std::size_t bytes) noexcept override {
    options_.deallocate(options_.allocator, memory, bytes);
  }

 private:
  lcd_options options_;
};

template <class T>
std::optional<T> unlessZero(T value) {
  return value == 0 ? std::nullopt : std::optional(value);
}

Ordering orderingOf(const lcd_preconditioning& preconditioning) {
  return choose("ordering", preconditioning.ordering,
                std::array{Ordering::Natural, Ordering::Amd, Ordering::ReverseCuthillMcKee, Ordering::Multicolor});
}

double omegaOf(const lcd_preconditioning& preconditioning) { return unlessZero(preconditioning.omega).value_or(1); }

}  // namespace

std::string nameOf(lcd_type type) {
  return choose(
      "an array's type", type,
      std::array{"LCD_DOUBLE", "LCD_FLOAT", "LCD_COMPLEX_DOUBLE", "LCD_COMPLEX_FLOAT", "LCD_INT32", "LCD_INT64"});
}

void refuseArray(std::string_view name, const lcd_array& array, lcd_type expected) {
  if (static_cast<unsigned>(array.memory) > LCD_DEVICE)
    refuseEnumerator(fmt::format("the memory of {}", name), array.memory);
  countOf(fmt::format("the size of {}", name), array.size);
  if (!array.data) throw InputError(fmt::format("{} is null, but its size is {}", name, array.size));
  throw InputError(
      fmt::format("the type of {} is {}, and this matrix needs {}", name, nameOf(array.type), nameOf(expected)));
}

void refuseEnumerator(std::string_view name, int value) {
  throw InputError(fmt::format("{} is {}, which is none of its values in lcd.h", name, value));
}

void refuseNull(std::string_view name) { throw InputError(fmt::format("{} is null", name)); }

std::size_t countOf(std::string_view name, std::int64_t count) {
  if (count < 0) throw InputError(fmt::format("{} is {}; it cannot be negative", name, count));
  return count;
}

Layout layoutOf(const lcd_layout& layout) {
  return {countOf("row_stride", layout.row_stride), countOf("column_stride", layout.column_stride)};
}

Storage storageOf(const lcd_matrix& matrix) {
  return choose("storage", matrix.storage, std::array{Storage::Csr, Storage::Csc});
}

BlockShape shapeOf(const lcd_matrix& matrix) {
  countOf("block_size", matrix.block_size);
  return {std::max(matrix.block_size, 1),
          choose("block_layout", matrix.block_layout, std::array{BlockLayout::RowMajor, BlockLayout::ColumnMajor})};
}

Options optionsOf(const lcd_options* options) {
  const lcd_options given = options ? *options : lcd_options{};
  if (!given.allocate != !given.deallocate) throw InputError("set both allocate and deallocate, or neither");
  const Device device(choose("target", given.target, kTargets), given.device);
  return {.deterministic = given.nondeterministic == 0,
          .expected_runs = unlessZero<std::int64_t>(countOf("expected_runs", given.expected_runs)),
          .memory_budget = unlessZero(countOf("memory_budget", given.memory_budget)),
          .tune = given.tune != 0,
          .device = given.allocate ? device.withAllocator(std::make_shared<CallersAllocator>(given)) : device};
}

TriangularSystem systemOf(lcd_triangle triangle, lcd_diagonal diagonal, lcd_operation operation) {
  return {
      choose("triangle", triangle, std::array{Triangle::Lower, Triangle::Upper}),
      choose("diagonal", diagonal, std::array{Diagonal::Stored, Diagonal::Unit}),
      choose("operation", operation, std::array{Operation::None, Operation::Transpose, Operation::ConjugateTranspose})};
}

Relaxation relaxationOf(lcd_sweep sweep, double omega) {
  return {choose("sweep", sweep, std::array{Sweep::Forward, Sweep::Backward, Sweep::Symmetric}), omega};
}

Preconditioning preconditioningOf(const lcd_preconditioning& preconditioning) {
  if (preconditioning.kind < LCD_ILU0 || preconditioning.kind > LCD_JACOBI)
    throw InputError("name a factorization: LCD_ILU0, LCD_IC0, LCD_DILU, LCD_SSOR or LCD_JACOBI");
  constexpr std::array kKinds{Factorization::Ilu0, Factorization::Ic0, Factorization::Dilu, Factorization::Ssor,
                              Factorization::Jacobi};
  return {kKinds[preconditioning.kind - LCD_ILU0], orderingOf(preconditioning), omegaOf(preconditioning)};
}

template <class T>
SolverSettings<T> settingsOf(const lcd_krylov_settings& settings) {
  SolverSettings<T> result;
  result.method = choose("method", settings.method, kMethods);
  result.preconditioner = choose("the preconditioner's kind", settings.preconditioning.kind, kPreconditioners);
  if (settings.preconditioning.ordering != LCD_NATURAL) result.ordering = orderingOf(settings.preconditioning);
  result.omega = omegaOf(settings.preconditioning);
  result.iteration.tolerance = unlessZero(settings.tolerance);
  result.iteration.max_iterations = unlessZero(settings.max_iterations);
  if (settings.restart != 0) result.iteration.restart = settings.restart;
  return result;
}

template SolverSettings<float> settingsOf(const lcd_krylov_settings&);
template SolverSettings<double> settingsOf(const lcd_krylov_settings&);
template SolverSettings<std::complex<float>> settingsOf(const lcd_krylov_settings&);
template SolverSettings<std::complex<double>> settingsOf(const lcd_krylov_settings&);

}  // namespace lcd::c
