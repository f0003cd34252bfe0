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

/// The device has too little memory free. The host's own lack of memory is `std::bad_alloc`.
class OutOfMemory : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A bug in lcd.
class InternalError : public Error {
 public:
  using Error::Error;
};

/// A loop's `require` did not hold, as with a zero pivot. `what()` reads "<message> <index>", or, with a cure,
/// as `countingFrom(0)` does.
class LoopFailure : public Error {
 public:
  LoopFailure(std::string message, std::int64_t index, std::string location)
      : Error(message + " " + std::to_string(index)),
        message_(std::move(message)),
        index_(index),
        location_(std::move(location)) {}
  /// The same failure, with what to do about it.
  LoopFailure(const LoopFailure& failure, const std::string& cure) : LoopFailure(failure) {
    advice_ = "; " + cure;
    Error::operator=(Error(countingFrom(0)));
  }

  [[nodiscard]] std::int64_t index() const { return index_; }
  /// The file and line of the `require`.
  [[nodiscard]] const std::string& location() const { return location_; }
  /// The message for a caller whose indices start at `base`: "<message> <index> (counting from <base>)", and any cure.
  [[nodiscard]] std::string countingFrom(int base) const {
    return message_ + " " + std::to_string(index_ + base) + " (counting from " + std::to_string(base) + ")" + advice_;
  }

 private:
  std::string message_;
  std::string advice_;
  std::int64_t index_;
  std::string location_;
};

}  // namespace lcd
