#include <fmt/format.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/measurement.h"
#include "cli/pictures.h"
#include "lcd/matrix_market.h"
#include "lcd/matrix_operations.h"
#ifdef LCD_WITH_GPL
#include "lcd/suitesparse.h"
#endif

namespace lcd::cli {
namespace {

/// One line on a terminal that is rewritten as work goes on, and wiped at the end.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { write(""); }

  void write(const std::string& text) const {
    if (onTerminal_) std::fputs(("\r\033[K" + text).c_str(), stderr);
  }
  void showIteration(std::int64_t iterations, double residual) {
    constexpr double kMicrosecondsBetweenLines = 1e5;
    if (sinceLast_.microseconds() < kMicrosecondsBetweenLines) return;
    sinceLast_ = {};
    write(fmt::format("iteration {}, residual {:.1e}", iterations, residual));
  }

 private:
  bool onTerminal_ = isatty(STDERR_FILENO) != 0;
  Stopwatch sinceLast_;
};

template <class T>
SolverSettings<T> settingsFor(const Request& request, ProgressLine& progress) {
  SolverSettings<T> settings{request.method, request.preconditioner, request.ordering, request.relaxation.omega,
                             request.iteration};
  settings.iteration.on_progress = std::bind_front(&ProgressLine::showIteration, &progress);
#ifdef LCD_WITH_GPL
  settings.factorize = [&](const SparseMatrix<T>& a, std::optional<Ordering> ordering) {
    progress.write("computing complete factors");
    return completeFactors(a, ordering);
  };
#else
  if (request.method == Method::Direct) throw InputError("--method direct needs a build with -DLCD_WITH_GPL=ON");
#endif
  return settings;
}

template <class T, class I>
void requireFinite(const SparseMatrix<T, I>& a) {
  if (const auto bad = std::ranges::find_if_not(a.values, kIsFinite); bad != a.values.end())
    throw InputError(fmt::format("row {} (counting from 0) of the matrix holds NaN or infinity",
                                 rowOfEntry(a, bad - a.values.begin())));
}

template <class T>
void requireFinite(const std::vector<T>& vector, std::string_view name) {
  if (const auto bad = std::ranges::find_if_not(vector, kIsFinite); bad != vector.end())
    throw InputError(fmt::format("row {} (counting from 0) of {} is not finite", bad - vector.begin(), name));
}

template <class T, class I>
Report solveSystem(const SparseMatrix<T, I>& a, const Inputs& inputs, const Request& request, ProgressLine& progress) {
  const Options options = optionsFor(request, 1);
  const std::vector<T> b = rhsFor(a, inputs);
  std::vector<T> x = startFor(a, inputs);
  requireFinite(a);
  requireFinite(b, inputs.rhs ? "the right-hand side" : "the default right-hand side, the matrix times ones,");
  requireFinite(x, "the first guess");
  const auto blocks = request.blockSize == 1 ? std::nullopt : std::optional(withBlocks(a, {request.blockSize}));

  progress.write("planning");
  const Stopwatch planning;
  const LinearSolver<T, I> solver(blocks ? BlockMatrixView(*blocks) : a, settingsFor<T>(request, progress), options);
  const double planMicroseconds = planning.microseconds();
  const Stopwatch solving;
  const SolveResult result = solver.solve(b, x);
  const double solveMicroseconds = solving.microseconds();

  Report report{inputs.facts};
  Report::Facts& facts = report.facts;
  facts.insert(facts.end(),
               {{"target", toString(options.device->facts().target)}, {"device", options.device->facts().name}});
  if (!result.abandoned.empty()) facts.emplace_back("abandoned", result.abandoned);
  facts.insert(facts.end(), {{"method", std::string(nameOf(result.method))},
                             {"preconditioner", std::string(nameOf(result.preconditioner))}});
  if (request.ordering) facts.emplace_back("ordering", std::string(nameOf(*request.ordering)));
  if (blocks) facts.emplace_back("block_size", std::int64_t{request.blockSize});
  facts.insert(facts.end(), {{"converged", result.converged()},
                             {"iterations", result.iterations},
                             {"relative_residual", result.relative_residual},
                             {"plan_ms", planMicroseconds / 1000},
                             {"solve_ms", solveMicroseconds / 1000}});
  if (!result.converged()) {
    facts.emplace_back("reason", std::string(describe(result.outcome)));
    report.failure = fmt::format("not converged: {}, at a relative residual of {:.1e}", describe(result.outcome),
                                 result.relative_residual);
  }
  if (request.plot) drawConvergence(*request.plot, request.matrix, result, request.iteration.toleranceFor<T>());
  if (request.output && result.converged()) writeVector(*request.output, x);
  return report;
}

}  // namespace

Report solve(const Request& request) {
  ProgressLine progress;
  progress.write("reading " + request.matrix);
  const Inputs inputs = readInputs(request);
  return std::visit([&](const auto& a) { return solveSystem(a, inputs, request, progress); }, inputs.matrix);
}

}  // namespace lcd::cli
