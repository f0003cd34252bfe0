#pragma once

// What the rest of lcd needs to know of a traced function without MLIR.

#include <cstddef>
#include <string>
#include <vector>

#include "lcd/detail/trace.h"

namespace lcd {
using detail::Role;
using detail::ScalarType;

constexpr std::size_t bytesOf(ScalarType type) {
  switch (type) {
    case ScalarType::Bool: return 1;
    case ScalarType::Int32:
    case ScalarType::Float: return 4;
    case ScalarType::ComplexDouble: return 16;
    default: return 8;
  }
}
}  // namespace lcd

namespace lcd::frontend {

/// A parameter, or an array that the function creates.
struct Entity {
  enum class Kind : std::uint8_t { Scalar, Argument, Scratch, Result, Local };
  Kind kind;
  ScalarType type;
  Role role;
  std::string name;
  bool written = false;
  /// Its number among the entities that generated code is passed, which are all but the local arrays.
  int slot = -1;
  /// Above 0, the argument has a shape, which takes further slots.
  int rank = 0;
  /// It comes with the parameter before it, and is not counted as one of the user's.
  bool isPart = false;

  /// An array that all tasks see.
  [[nodiscard]] bool isSharedArray() const { return kind != Kind::Scalar && kind != Kind::Local; }
  /// Whether the caller passes it to every run.
  [[nodiscard]] bool isLive() const {
    return kind != Kind::Scratch && kind != Kind::Local && (role == Role::In || role == Role::Out);
  }
};

/// How an index that is out of range tells which subscript of a tensor is to blame: below its sign bit it has the
/// dimension, and then this many bits of the subscript.
constexpr int kSubscriptBits = 60;

/// A place where a run can fail: an access to `array`, or a `require` with its message.
struct Site {
  std::string line;
  int array = -1;
  std::string message;
};

struct Signature {
  /// The parameters, then the created arrays. An array's id is its position here.
  std::vector<Entity> entities;
  std::size_t parameters = 0;
  int slots = 0;
  std::vector<int> results;
  std::vector<Site> sites;
};

}  // namespace lcd::frontend
