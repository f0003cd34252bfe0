#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lcd/factorization.h"
#include "lcd/gauss_seidel.h"
#include "lcd/linear_solver.h"
#include "lcd/load_matrix.h"
#include "lcd/triangular_solver.h"

namespace lcd::cli {

enum class Command : std::uint8_t { Info, Solve, Sptrsv, GaussSeidel, Factorize };

/// What the command line asks for.
struct Request {
  Command command = Command::Sptrsv;
  /// Plan the command and describe the plan, instead of running it.
  bool explain = false;
  std::optional<Stage> emit;
  bool json = false;

  std::string matrix{kBundledMatrix};
  std::int64_t maxN = 0;
  bool normalize = false;
  std::vector<Storage> storages{Storage::Csr};
  std::optional<std::string> rhs;
  std::optional<std::string> x0;
  std::optional<std::string> output;
  std::optional<std::string> plot;

  Target target = Target::Auto;
  std::string arch;
  /// Without the device.
  Options options;

  TriangularSystem system;
  Relaxation relaxation;
  std::int64_t iterations = 1;
  Factorization factorization = Factorization::Ilu0;

  Method method = Method::Auto;
  PreconditionerChoice preconditioner = PreconditionerChoice::Auto;
  std::optional<Ordering> ordering;
  int blockSize = 1;
  IterationSettings iteration;
};

/// Prints help if that is what was asked for, and then gives nothing. Bad usage is an `InputError`.
std::optional<Request> parseCommandLine(int argc, const char* const* argv);

}  // namespace lcd::cli
