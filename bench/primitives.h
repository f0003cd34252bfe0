#pragma once

// lcd-bench primitives: loops on dense arrays, which need no matrix.

#include <cmath>

#include "bench/vendor.h"

namespace lcd::bench {

/// The triad is `out[i] = in[i] + kTriadFactor * in[n + i]`.
inline constexpr double kTriadFactor = 3;
/// The stencil gives each inner point of a cube its value times `kCentreWeight`, plus its six neighbours.
inline constexpr double kCentreWeight = -6;

inline int sideOfCube(std::size_t points) { return static_cast<int>(std::lround(std::cbrt(points))); }

/// Takes the arguments after the program's name.
int primitivesMain(int argc, char** argv);

/// In the CUDA module: CUB's routines, or plain kernels.
std::vector<Setting> cudaPrimitiveSettings(VendorRoutine routine, Operands& operands);

}  // namespace lcd::bench
