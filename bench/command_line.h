#pragma once

#include <functional>
#include <memory>
#include <string>

#include "bench/spelling.h"
#include "bench/workload.h"

namespace CLI {
class App;
}

namespace lcd::bench {

/// Parses the arguments, and gives what `run` returns, or else prints what was thrown.
int exitStatusOf(CLI::App& app, int argc, char** argv, const std::function<int()>& run);

/// The arguments that both programs take, and room for their own.
class CommandLine {
 public:
  /// With `firstVariantOnly`, an OP that fits several variants stands for the first.
  CommandLine(const std::string& description, bool firstVariantOnly);
  ~CommandLine();

  void addOption(const std::string& name, const std::string& type, const std::string& help,
                 const std::function<void(const std::string&)>& take);
  void addOption(const std::string& name, const std::string& help, double& positive);
  void addFlag(const std::string& name, const std::string& help, bool& given);
  template <class Enum>
  void addChoice(const std::string& name, const std::string& help, Enum& choice) {
    addOption(name, spellings<Enum>(), help, [&](const std::string& text) { choice = fromSpelling<Enum>(text); });
  }

  /// Parses, and gives the workload to `run` with the program's own `arguments`. Returns its exit status.
  template <class Arguments>
  int main(int argc, char** argv, int (*run)(const Workload&, const Arguments&), const Arguments& arguments) {
    return parseAndRun(argc, argv, [&](const Workload& workload) { return run(workload, arguments); });
  }

 private:
  int parseAndRun(int argc, char** argv, const std::function<int(const Workload&)>& run);
  [[nodiscard]] Workload workload() const;

  std::unique_ptr<CLI::App> app_;
  bool firstVariantOnly_;
  std::string ops_;
  std::vector<std::string> sources_;
  std::string storage_ = "both";
  Target target_ = Target::Auto;
  int cpuThreads_ = 0;
  double budgetSeconds_ = 0;
};

}  // namespace lcd::bench
