#pragma once

// The C API's arguments as those of the C++ one. A bad one is an InputError that names it.

#include <array>
#include <string_view>

#include "lcd/gauss_seidel.h"
#include "lcd/lcd.h"
#include "lcd/linear_solver.h"
#include "lcd/triangular_solver.h"

namespace lcd::c {

// The C++ enumerators, in the order of the C ones.
inline constexpr std::array kTargets{Target::Auto, Target::Cuda,  Target::Hip,
                                     Target::Cpu,  Target::Sim32, Target::Sim64};
inline constexpr std::array kMethods{Method::Auto, Method::Cg, Method::BiCgStab, Method::Gmres};
inline constexpr std::array kPreconditioners{
    PreconditionerChoice::Auto, PreconditionerChoice::Ilu0,   PreconditionerChoice::Ic0, PreconditionerChoice::Dilu,
    PreconditionerChoice::Ssor, PreconditionerChoice::Jacobi, PreconditionerChoice::None};

template <class T>
inline constexpr lcd_type kTypeOf = std::is_same_v<T, double>                 ? LCD_DOUBLE
                                    : std::is_same_v<T, float>                ? LCD_FLOAT
                                    : std::is_same_v<T, std::complex<double>> ? LCD_COMPLEX_DOUBLE
                                    : std::is_same_v<T, std::complex<float>>  ? LCD_COMPLEX_FLOAT
                                    : std::is_same_v<T, std::int32_t>         ? LCD_INT32
                                                                              : LCD_INT64;

std::string nameOf(lcd_type type);
[[noreturn]] void refuseArray(std::string_view name, const lcd_array& array, lcd_type expected);
[[noreturn]] void refuseEnumerator(std::string_view name, int value);
[[noreturn]] void refuseNull(std::string_view name);

template <class T>
T& required(std::string_view name, T* pointer) {
  if (!pointer) refuseNull(name);
  return *pointer;
}

template <class Choice, std::size_t N>
Choice choose(std::string_view name, int value, const std::array<Choice, N>& choices) {
  if (static_cast<std::size_t>(value) >= N) refuseEnumerator(name, value);
  return choices[value];
}

template <class Enumerator, class Choice, std::size_t N>
Enumerator enumeratorOf(Choice choice, const std::array<Choice, N>& choices) {
  return static_cast<Enumerator>(std::ranges::find(choices, choice) - choices.begin());
}

/// An empty array may be of any type.
template <class T>
ArrayView<T> viewOf(std::string_view name, const lcd_array& array) {
  constexpr lcd_type kType = kTypeOf<std::remove_const_t<T>>;
  if (static_cast<unsigned>(array.memory) > LCD_DEVICE ||
      (array.size != 0 && (array.size < 0 || !array.data || array.type != kType)))
    refuseArray(name, array, kType);
  return {static_cast<T*>(const_cast<void*>(array.data)), static_cast<std::size_t>(array.size),
          array.memory == LCD_DEVICE};
}

inline Stream streamOf(lcd_stream stream) { return {stream}; }

std::size_t countOf(std::string_view name, std::int64_t count);
Layout layoutOf(const lcd_layout& layout);
Storage storageOf(const lcd_matrix& matrix);
BlockShape shapeOf(const lcd_matrix& matrix);
/// With the device set.
Options optionsOf(const lcd_options* options);
TriangularSystem systemOf(lcd_triangle triangle, lcd_diagonal diagonal, lcd_operation operation);
Relaxation relaxationOf(lcd_sweep sweep, double omega);
Preconditioning preconditioningOf(const lcd_preconditioning& preconditioning);
template <class T>
SolverSettings<T> settingsOf(const lcd_krylov_settings& settings);

}  // namespace lcd::c
