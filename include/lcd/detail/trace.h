#pragma once

// The untyped calls behind the DSL. Each appends to the loop nest that this thread is tracing.

#include <complex>
#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <source_location>
#include <span>
#include <string_view>

namespace lcd::detail {

/// Ordered so that mixing two real types gives the later one, as in C++.
enum class ScalarType : std::uint8_t { Bool, Int32, Int64, Float, Double, ComplexFloat, ComplexDouble };

template <class T, class... Ts>
concept OneOf = (std::same_as<T, Ts> || ...);
template <class T>
concept Complex = OneOf<T, std::complex<float>, std::complex<double>>;
template <class T>
concept Storable = OneOf<T, std::int32_t, std::int64_t, float, double> || Complex<T>;

template <class T>
  requires Storable<T> || std::same_as<T, bool>
constexpr ScalarType kScalarType = std::same_as<T, bool>                  ? ScalarType::Bool
                                   : std::same_as<T, std::int32_t>        ? ScalarType::Int32
                                   : std::same_as<T, std::int64_t>        ? ScalarType::Int64
                                   : std::same_as<T, float>               ? ScalarType::Float
                                   : std::same_as<T, double>              ? ScalarType::Double
                                   : std::same_as<T, std::complex<float>> ? ScalarType::ComplexFloat
                                                                          : ScalarType::ComplexDouble;

/// When a plan reads an argument: pattern at planning, coefficients at planning and update, the rest in every run.
enum class Role : std::uint8_t { Pattern, Fixed, In, Out };

enum class Operator : std::uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  Min,
  Max,
  BitAnd,
  BitOr,
  BitXor,
  ShiftLeft,
  ShiftRight,
  Less,
  LessEqual,
  Equal,
  NotEqual,
  Negate,
  Not,
  Abs,
  Sqrt,
  Floor,
  RealPart,
  ImaginaryPart,
  MakeComplex,
  Reinterpret,
  Select,
};

enum class Atomic : std::uint8_t { Add, Min, Max, Exchange, CompareExchange };

/// A traced variable or array. `trace` tells a handle that outlived its function from a live one.
struct Handle {
  std::uint32_t trace = 0;
  std::uint32_t id = 0;
};

using Location = std::source_location;

namespace trace {

Handle scalarParameter(ScalarType type, Role role);
Handle arrayParameter(ScalarType element, Role role);
/// An array whose argument also has a shape: its first index, then `rank` extents, then `rank` strides.
Handle tensorParameter(ScalarType element, Role role, int rank);
/// A further array that comes with the last parameter.
Handle partOfParameter(ScalarType element, Role role, std::string_view name);
void returnArray(Handle array);

Handle integer(ScalarType type, std::int64_t value);
Handle number(ScalarType type, std::complex<double> value);
/// A new variable that starts as `source`, converted to `type`.
Handle copy(ScalarType type, Handle source);
void assign(Handle variable, Handle source);
Handle apply(Operator op, ScalarType result, std::initializer_list<Handle> operands);

/// Marks the point between the operands of `&&` or `||`.
std::uint32_t mark();
/// Makes all that was traced since `mark` run only if `left` equals `runRightIf`.
Handle shortCircuit(Handle left, bool runRightIf, std::uint32_t mark, Handle right);

Handle createArray(ScalarType element, Handle size, Handle fill, Location where);
Handle size(Handle array);
Handle shapeWord(Handle array, int word);
/// `offset`, or an index that is out of range if a subscript is. Different subscripts must have different offsets.
Handle element(Handle offset, Handle first, std::span<const Handle> subscripts, std::span<const Handle> extents);
Handle load(Handle array, Handle index, Location where);
void store(Handle array, Handle index, Handle value, Location where);
Handle atomic(Atomic kind, Handle array, Handle index, Handle value, Handle expected, Location where);

void loop(std::string_view name, Handle begin, Handle end, Handle step, const std::function<void(Handle)>& body,
          Location where);
void loopWhile(const std::function<Handle()>& condition, const std::function<void()>& body, Location where);
void leaveIteration(bool leaveLoop, Location where);
void branch(Handle condition, const std::function<void()>& then, const std::function<void()>& otherwise,
            Location where);
void require(Handle condition, std::string_view message, Handle index, Location where);

}  // namespace trace
}  // namespace lcd::detail
