#pragma once

#include "lcd/error.h"
#include "lcd/lcd.h"

namespace lcd::c {

/// A Krylov solve ended above its tolerance.
class NotConverged : public Error {
 public:
  using Error::Error;
};

/// The status of the exception being handled, which becomes this thread's last error with rows counted from `base`.
lcd_status recordFailure(int base) noexcept;

lcd_status statusOf(int base, const auto& call) noexcept {
  try {
    call();
    return LCD_SUCCESS;
  } catch (...) {
    return recordFailure(base);
  }
}

}  // namespace lcd::c
