#pragma once

#include <functional>
#include <string>

#include "lcd/device.h"

namespace lcd::simulator {

/// Makes a simulated device run `rewrite(module)` for each kernel that it loads from now on, to see whether a fault in
/// generated code would be noticed. Not safe while other threads use the device.
void rewriteKernels(const Device& device, std::function<std::string(std::string)> rewrite);

}  // namespace lcd::simulator
