#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace lcd {

/// The base of everything that lcd throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller can fix it: a loop that cannot be compiled, a bad option, bad data or a bad file.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The machine failed: no such device, out of memory, a driver error.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A bug in lcd.
class InternalError : public Error {
 public:
  using Error::Error;
};

/// A loop's `require` did not hold, as with a zero pivot. `what()` reads "<message> <index>".
class LoopFailure : public Error {
 public:
  LoopFailure(const std::string& message, std::int64_t index, std::string location)
      : Error(message + " " + std::to_string(index)), index_(index), location_(std::move(location)) {}

  [[nodiscard]] std::int64_t index() const { return index_; }
  /// The file and line of the `require`.
  [[nodiscard]] const std::string& location() const { return location_; }

 private:
  std::int64_t index_;
  std::string location_;
};

}  // namespace lcd
