#pragma once

#include "lcd/device.h"

namespace lcd {

/// How many devices of `Target::Cuda` or `Target::Hip` this process sees, and 0 for any other target. It opens none of
/// them, so processes that share a machine can each pick their own without taking memory on the rest.
[[nodiscard]] int gpuCount(Target target);

}  // namespace lcd
