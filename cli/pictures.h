#pragma once

#include <string>

#include "lcd/linear_solver.h"

namespace lcd::cli {

// Each writes an SVG file.

void drawConvergence(const std::string& path, const std::string& matrix, const SolveResult& result, double tolerance);

/// Draws a CSR pattern, with the triangle that orders the rows marked, and how many rows each of its levels has.
/// `captions` go above, and the tiles and stages of `placement` below.
template <class I>
void drawStructure(const std::string& path, const PatternView<I>& pattern, Triangle triangle,
                   const Placement& placement, const std::vector<std::string>& captions);

}  // namespace lcd::cli
