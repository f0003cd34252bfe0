#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iostream>
#include <system_error>

#include "cli/commands.h"
#include "lcd/output_file.h"

namespace lcd::cli {
namespace {

constexpr int kNumericalFailure = 1;
constexpr int kBadUsageOrInput = 2;

/// Refuses a path that cannot be written before the work is done. A pipe is left alone: closing it would end its
/// reader.
void requireWritable(const std::optional<std::string>& path) {
  std::error_code ignored;
  if (!path || std::filesystem::is_other(*path, ignored)) return;
  const OutputFile discarded(*path);
}

/// Turns the name "-" into standard output, and says whether a file goes there.
bool claimStandardOutput(Request& request) {
  if (request.output == "-" && request.plot == "-") throw InputError("-o and --plot cannot both be standard output");
  std::optional<std::string>& path = request.plot == "-" ? request.plot : request.output;
  if (path != "-") return false;
  path = "/dev/stdout";
  return true;
}

Report execute(const Request& request) {
  requireWritable(request.output);
  requireWritable(request.plot);
  if (request.explain) return explain(request);
  switch (request.command) {
    case Command::Info: return info(request);
    case Command::Solve: return solve(request);
    case Command::Sptrsv: return sptrsv(request);
    case Command::GaussSeidel: return gaussSeidel(request);
    case Command::Factorize: break;
  }
  return factorize(request);
}

int fail(int status, const std::string& message) {
  std::cerr << "lcd: " << message << '\n';
  return status;
}

/// The process still ends by the signal, so that a shell's loop around it stops too.
void reportInterrupt(int signal) {
  constexpr std::string_view kMessage = "\nlcd: interrupted\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void handleSignals() {
  // A job in the background is started with Ctrl-C ignored.
  if (std::signal(SIGINT, reportInterrupt) == SIG_IGN) std::signal(SIGINT, SIG_IGN);
  for (const int ofFailedWrite : {SIGPIPE, SIGXFSZ}) std::signal(ofFailedWrite, SIG_IGN);
}

int run(int argc, const char* const* argv) try {
  handleSignals();
  if (std::optional<Request> request = parseCommandLine(argc, argv)) {
    std::ostream& reportStream = claimStandardOutput(*request) ? std::cerr : std::cout;
    const Report report = execute(*request);
    reportStream << (request->json ? asJson(report) : asText(report));
    if (!report.failure.empty() && std::cout.flush()) return fail(kNumericalFailure, report.failure);
  }
  return std::cout.flush()
             ? 0
             : fail(kBadUsageOrInput, "cannot write to standard output: " + std::generic_category().message(errno));
} catch (const LoopFailure& failure) {
  return fail(kNumericalFailure, failure.countingFrom(0));
} catch (const std::bad_alloc&) {
  return fail(kBadUsageOrInput, "out of memory");
} catch (const std::exception& error) {
  return fail(kBadUsageOrInput, error.what());
}

}  // namespace
}  // namespace lcd::cli

int main(int argc, char** argv) { return lcd::cli::run(argc, argv); }
