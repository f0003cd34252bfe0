#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <charconv>

#include "lcd/lcd.h"

namespace lcd::cli {
namespace {

template <class T>
using Choices = std::vector<std::pair<std::string, T>>;

template <class T>
Choices<T> spelled(std::initializer_list<T> values) {
  Choices<T> choices;
  for (const T value : values) choices.emplace_back(toString(value), value);
  return choices;
}

template <class T>
Choices<T> named(const std::vector<T>& values) {
  Choices<T> choices;
  for (const T value : values) choices.emplace_back(nameOf(value), value);
  return choices;
}

template <class T>
void addChoice(CLI::App& app, const std::string& name, auto& variable, const Choices<T>& choices,
               const std::string& help) {
  const auto choose = [&variable, choices](const std::string& word) {
    variable = std::ranges::find(choices, word, &Choices<T>::value_type::first)->second;
  };
  CLI::IsMember isChoice(choices);
  const std::string spellings = isChoice.get_description();
  app.add_option_function<std::string>(name, choose, help)->check(isChoice.description(""))->type_name(spellings);
}

/// CLI11's own integers read 010 as octal, and saturate.
void addCount(CLI::App& app, const std::string& name, auto& variable, std::int64_t least, const std::string& help) {
  const auto parse = [&variable, name, least](const std::string& text) {
    std::int64_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error != std::errc() || end != text.data() + text.size() || count < least)
      throw CLI::ValidationError(name, "'" + text + "' is not a whole number from " + std::to_string(least) + " up");
    variable = count;
    if (variable != count) throw CLI::ValidationError(name, text + " is too large");
  };
  app.add_option_function<std::string>(name, parse, help)->type_name("N");
}

void addFile(CLI::App& app, const std::string& name, std::optional<std::string>& path, const std::string& help) {
  app.add_option(name, path, help)->type_name("FILE")->check([](const std::string& text) {
    return text.empty() ? "the file name is empty" : "";
  });
}

/// CLI11 alone would take an empty word, as from an unset shell variable, for zero or the default.
CLI::Option* addReal(CLI::App& app, const std::string& name, auto& variable, const std::string& help) {
  return app.add_option(name, variable, help)->check([](const std::string& text) {
    return text.empty() ? "the number is empty" : "";
  });
}

void addSchedulingOptions(CLI::App& app, Request& request) {
  addChoice(app, "--target", request.target,
            spelled({Target::Auto, Target::Cuda, Target::Hip, Target::Cpu, Target::Sim32, Target::Sim64}),
            "Where to run; auto is the first GPU, else the CPU");
  addChoice(app, "--execution-mode", request.options.execution_mode,
            spelled({ExecutionMode::Auto, ExecutionMode::Wavefront, ExecutionMode::SyncFree}),
            "One launch per level, or one in which tasks wait for each other");
  addChoice(app, "--form", request.options.form, spelled({Form::Auto, Form::Direct, Form::Packed, Form::Staged}),
            "Run the loop as written, or specialise it to the pattern");
  addCount(app, "--expected-runs", request.options.expected_runs, 1, "Plan as if for this many runs");
}

void addExplainOptions(CLI::App& app, Request& request) {
  addChoice<Stage>(app, "--emit", request.emit,
                   {{"ir", Stage::Ir},
                    {"dependences", Stage::Dependences},
                    {"inspector", Stage::Inspector},
                    {"kernel", Stage::Kernel},
                    {"launcher", Stage::Launcher},
                    {"asm", Stage::Asm}},
                   "Print this stage of compilation instead");
  app.add_option("--arch", request.arch, "Plan for a typical device of this architecture, such as sm_80");
  addFile(app, "--plot", request.plot, "Draw the pattern and its levels as SVG");
}

CLI::App& addMatrixCommand(CLI::App& parent, const std::string& name, const std::string& help, Command command,
                           Request& request) {
  CLI::App& app = *parent.add_subcommand(name, help);
  app.callback([&request, command] { request.command = command; });
  app.add_option("MATRIX", request.matrix, "A Matrix Market file, plain or compressed, or gen:NAME")
      ->capture_default_str();
  addCount(app, "--max-n", request.maxN, 0, "Use the leading N rows and columns; 0 is the whole matrix");
  app.add_flag("--normalize", request.normalize, "Scale the values and make the diagonal strictly dominant");
  app.add_flag("--json", request.json, "Print one JSON object");
  return app;
}

/// Adds the commands that plan a loop. Those under `explain` run nothing, so they take no vectors and write no file.
void addSolverCommands(CLI::App& parent, bool explains, Request& request) {
  const auto addCommand = [&](const std::string& name, const std::string& help, Command command,
                              const std::string& result) -> CLI::App& {
    CLI::App& app = addMatrixCommand(parent, name, help, command, request);
    addSchedulingOptions(app, request);
    if (explains)
      addExplainOptions(app, request);
    else
      addFile(app, "-o,--output", request.output, "Write " + result + " as a Matrix Market file");
    return app;
  };
  Choices<std::vector<Storage>> storages{{"csr", {Storage::Csr}}, {"csc", {Storage::Csc}}};

  CLI::App& sptrsv = addCommand("sptrsv", "Solve with one triangle of a matrix", Command::Sptrsv, "the solution");
  CLI::App& sweeps = addCommand("gauss-seidel", "Run Gauss-Seidel or SOR sweeps", Command::GaussSeidel, "the last x");
  CLI::App& ilu0 = addCommand("ilu0", "Compute incomplete LU factors", Command::Factorize, "L and U in one matrix");
  CLI::App& ic0 = addCommand("ic0", "Compute the incomplete Cholesky factor", Command::Factorize, "L");

  addChoice(ilu0, "--storage", request.storages, storages, "Eliminate by rows (the default) or by columns");
  ic0.parse_complete_callback([&request] { request.factorization = Factorization::Ic0; });

  storages.push_back({"both", {Storage::Csr, Storage::Csc}});
  addChoice(sptrsv, "--storage", request.storages, storages, "Gather by rows (the default) or scatter by columns");
  TriangularSystem& system = request.system;
  sptrsv.add_flag_callback("--upper", [&system] { system.triangle = Triangle::Upper; }, "Use the upper triangle");
  sptrsv.add_flag_callback(
      "--transpose", [&system] { system.operation = Operation::Transpose; }, "Solve with the triangle's transpose");
  sptrsv.add_flag_callback(
      "--unit-diagonal", [&system] { system.diagonal = Diagonal::Unit; }, "Take the diagonal to be all ones");

  addReal(sweeps, "--omega", request.relaxation.omega, "The relaxation factor, above 0 and below 2")
      ->capture_default_str();
  addChoice<Sweep>(sweeps, "--sweep", request.relaxation.sweep,
                   {{"forward", Sweep::Forward}, {"backward", Sweep::Backward}, {"symmetric", Sweep::Symmetric}},
                   "The order of the rows; forward by default");
  if (explains) return;
  addFile(sptrsv, "--rhs", request.rhs, "One or more right-hand sides; by default the triangle times ones");
  addCount(sweeps, "--iterations", request.iterations, 0, "The number of sweeps; 1 by default");
  addFile(sweeps, "--rhs", request.rhs, "The right-hand side; by default the matrix times ones");
  addFile(sweeps, "--x0", request.x0, "The starting vector; zero by default");
}

void addSolveCommand(CLI::App& parent, Request& request) {
  using enum PreconditionerChoice;
  CLI::App& app = addMatrixCommand(parent, "solve", "Solve A x = b", Command::Solve, request);
  addFile(app, "--rhs", request.rhs, "The right-hand side; by default the matrix times ones");
  addFile(app, "--x0", request.x0, "The first guess; zero by default");
  addFile(app, "-o,--output", request.output, "Write the solution as a Matrix Market file");
  addChoice(app, "--method", request.method,
            named<Method>({Method::Auto, Method::Cg, Method::BiCgStab, Method::Gmres, Method::Direct}),
            "auto picks from the matrix, and moves on when a method fails");
  addChoice(app, "--precond", request.preconditioner,
            named<PreconditionerChoice>({Auto, Ilu0, Ic0, Dilu, Ssor, Jacobi, None}), "The preconditioner");
  addCount(app, "--block-size", request.blockSize, 1, "Treat blocks of this many rows and columns as entries");
  addChoice(app, "--ordering", request.ordering, named<Ordering>({std::begin(kOrderings), std::end(kOrderings)}),
            "Renumber the unknowns for the factors");
  addReal(app, "--tol", request.iteration.tolerance, "The relative residual to reach; 1e-8 by default");
  addCount(app, "--max-iterations", request.iteration.max_iterations, 0,
           "Give up after this many; by default each method gets 10000");
  addCount(app, "--restart", request.iteration.restart, 1, "The iterations between restarts of GMRES; 30 by default");
  addReal(app, "--omega", request.relaxation.omega, "SSOR's relaxation factor, above 0 and below 2")
      ->capture_default_str();
  addFile(app, "--plot", request.plot, "Draw the convergence as SVG");
  addSchedulingOptions(app, request);
}

}  // namespace

std::optional<Request> parseCommandLine(int argc, const char* const* argv) {
  Request request;
  CLI::App app("Compiles sparse loops with loop-carried dependences, and runs them on a GPU or the CPU.", "lcd");
  app.set_version_flag("--version", std::string("lcd ") + lcd_version());
  app.require_subcommand(0, 1);
  addSolveCommand(app, request);
  addSolverCommands(app, false, request);
  addMatrixCommand(app, "info", "Print a matrix's size, symmetry, diagonal and levels", Command::Info, request);

  CLI::App& explain = *app.add_subcommand("explain", "Show how a command's loop is analysed, scheduled and compiled");
  explain.require_subcommand(0, 1);
  addSchedulingOptions(explain, request);
  addExplainOptions(explain, request);
  addSolverCommands(explain, true, request);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + "; see --help");
  }
  request.explain = explain.parsed();
  if ((request.explain ? explain : app).get_subcommands().empty())
    throw InputError(std::string("name a command: sptrsv, gauss-seidel, ilu0, ic0") +
                     (request.explain ? "" : ", solve, info, explain") + "; see --help");
  return request;
}

}  // namespace lcd::cli
