#include "interop/c/statuses.h"

#include <array>

#include "lcd/pattern_error.h"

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

lcd_status recordWithRow(int base) {
  try {
    throw;
  } catch (const PatternError& error) {
    return record(error.fault() == PatternError::Fault::NoDiagonal ? LCD_MISSING_DIAGONAL : LCD_INVALID_PATTERN,
                  error.countingFrom(base), error.segment() ? *error.segment() + base : -1);
  } catch (const LoopFailure& failure) {
    return record(LCD_BAD_PIVOT, failure.countingFrom(base), failure.index() + base);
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
  } catch (const OutOfMemory& error) {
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
