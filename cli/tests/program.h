#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "test_support/scratch_folder.h"

namespace lcd::test {

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

/// Runs the built `lcd` from a shell, in a folder of its own.
class Program : public testing::Test {
 protected:
  /// `before` goes in front of the program's name.
  Outcome lcd(const std::string& arguments, const std::string& before = {}) {
    const std::string command =
        "cd '" + folder_.path().string() + "' || exit; " + before + " '" LCD_PROGRAM "' >out 2>err " + arguments;
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor): as a user would
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, contentsOf(path("out")), contentsOf(path("err"))};
  }

  /// The standard output of a command that must succeed.
  std::string outputOf(const std::string& arguments) {
    const Outcome outcome = lcd(arguments);
    EXPECT_EQ(outcome.status, 0) << arguments << '\n' << outcome.err;
    EXPECT_EQ(outcome.err, "");
    return outcome.out;
  }
  nlohmann::json jsonOf(const std::string& arguments) { return nlohmann::json::parse(outputOf(arguments + " --json")); }

  /// Writes a general Matrix Market file. `kind` is like "coordinate real".
  void writeFile(const std::string& name, const std::string& kind, const std::string& lines) {
    folder_.write(name, "%%MatrixMarket matrix " + kind + " general\n" + lines);
  }
  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return folder_.path() / name; }

  ScratchFolder folder_;
};

}  // namespace lcd::test
