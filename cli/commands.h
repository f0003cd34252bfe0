#pragma once

#include "cli/command_line.h"
#include "cli/report.h"

namespace lcd::cli {

// Each writes its output file last, so that an error leaves an existing one untouched.

Report info(const Request& request);
Report solve(const Request& request);
Report sptrsv(const Request& request);
Report gaussSeidel(const Request& request);
Report factorize(const Request& request);
Report explain(const Request& request);

}  // namespace lcd::cli
