#include "interop/c/statuses.h"

#include <fmt/core.h>

#include <array>

#include "lcd/pattern_error.h"
#include "runtime/backend.h"

namespace lcd::c {
namespace {

/// Of a fixed size, so that running out of memory can be recorded.
thread_local std::array<char, 1024> lastMessage{};
thread_local std::int64_t lastRow = -1;

lcd_status record(lcd_status status, std::string_view message, std::int64_t row = -1) noexcept {
  lastMessage[message.copy(lastMessage.data(), lastMessage.size() - 1)] = '\0';
  lastRow = row;
  return status;
}

/// A failure's message ends in its row, or has advice after "ROW (counting from 0)".
std::string countingFrom(int base, const LoopFailure& failure) {
  constexpr std::string_view kFromZero = " (counting from 0)";
  const std::string_view message = failure.what();
  const std::size_t rowEnd = std::min(message.find(kFromZero), message.size());
  return fmt::format("{} {} (counting from {}){}", message.substr(0, message.rfind(' ', rowEnd - 1)),
                     failure.index() + base, base, message.substr(std::min(rowEnd + kFromZero.size(), message.size())));
}

lcd_status recordWithRow(int base) {
  try {
    throw;
  } catch (const PatternError& error) {
    return record(error.fault() == PatternError::Fault::NoDiagonal ? LCD_MISSING_DIAGONAL : LCD_INVALID_PATTERN,
                  error.countingFrom(base), error.segment() ? *error.segment() + base : -1);
  } catch (const LoopFailure& failure) {
    return record(LCD_BAD_PIVOT, countingFrom(base, failure), failure.index() + base);
  }
}

}  // namespace

lcd_status recordFailure(int base) noexcept {
  try {
    return recordWithRow(base);
  } catch (const NotConverged& error) {
    return record(LCD_NOT_CONVERGED, error.what());
  } catch (const InputError& error) {
    return record(LCD_INVALID_ARGUMENT, error.what());
  } catch (const runtime::OutOfMemory& error) {
    return record(LCD_OUT_OF_MEMORY, error.what());
  } catch (const DeviceError& error) {
    return record(LCD_DEVICE_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return record(LCD_OUT_OF_MEMORY, "out of memory on the host");
  } catch (const std::exception& error) {
    return record(LCD_INTERNAL_ERROR, error.what());
  } catch (...) {
    return record(LCD_INTERNAL_ERROR, "an exception of unknown type");
  }
}

}  // namespace lcd::c

const char* lcd_last_error() { return lcd::c::lastMessage.data(); }

int64_t lcd_last_error_row() { return lcd::c::lastRow; }

const char* lcd_status_name(lcd_status status) {
  constexpr std::array kNames{"LCD_SUCCESS",          "LCD_INVALID_ARGUMENT", "LCD_INVALID_PATTERN",
                              "LCD_MISSING_DIAGONAL", "LCD_BAD_PIVOT",        "LCD_NOT_CONVERGED",
                              "LCD_OUT_OF_MEMORY",    "LCD_DEVICE_ERROR",     "LCD_INTERNAL_ERROR"};
  return static_cast<std::size_t>(status) < kNames.size() ? kNames[status] : "an unknown status";
}
