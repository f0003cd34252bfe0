#include "lcd/lcd.h"

const char* lcd_version() { return LCD_VERSION; }
