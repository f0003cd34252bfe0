// The program on a machine that fails it, with a damaged cache, and with names that could be taken for markup.

#include "cli/tests/program.h"

namespace lcd::test {
namespace {

using testing::HasSubstr;

class Faults : public Program {
 protected:
  /// Runs a command that is to fail, and to leave old.mtx and its folder as they were.
  void expectFault(const std::string& before, const std::string& arguments, const std::string& cause, int status = 2) {
    SCOPED_TRACE(before + " lcd " + arguments);
    folder_.write("old.mtx", "precious");
    const Outcome outcome = lcd(arguments, before);
    EXPECT_EQ(outcome.status, status);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_EQ(contentsOf(path("old.mtx")), "precious");
    for (const auto& file : std::filesystem::directory_iterator(folder_.path()))
      EXPECT_THAT(file.path().filename(), testing::AnyOf("old.mtx", "in.mtx", "pipe", "out", "err"));
  }
};

TEST_F(Faults, AFullDiskIsNamed) {
  expectFault("", "sptrsv -o /dev/full", "/dev/full: cannot write: No space left on device");
  expectFault("", "info >/dev/full", "standard output: No space left on device");
  expectFault("ulimit -f 4;", "ilu0 --target cpu -o old.mtx", "old.mtx: cannot write: File too large");
  expectFault("ulimit -f 4;", "explain sptrsv --target cpu --plot old.mtx", "old.mtx: cannot write: File too large");
}

TEST_F(Faults, AClosedPipeIsNamed) {
  const std::string closedPipe = "rm -f pipe; mkfifo pipe; exec 3<>pipe 4>pipe 3<&-;";
  expectFault(closedPipe, "info >&4", "standard output: Broken pipe");
  expectFault(closedPipe, "sptrsv -o /dev/stdout >&4", "/dev/stdout: cannot write: Broken pipe");
}

TEST_F(Faults, CtrlCIsNamedAndEndsTheProgramByItsSignal) {
  // Opening the pipe waits until the program reads its matrix.
  expectFault("mkfifo pipe; (exec 3>pipe; kill -INT $$) & exec env --default-signal=INT", "solve pipe -o old.mtx",
              "lcd: interrupted", -1);
}

TEST_F(Faults, AnOldDriverIsNamedAndAutoPassesItOver) {
  const std::string driver = "LD_LIBRARY_PATH='" LCD_OLD_DRIVER_FOLDER "' LCD_TEST_CUDA_VERSION=";
  const std::string command = "sptrsv --target cuda -o old.mtx";
  expectFault(driver + "11040", command, "the NVIDIA driver is for CUDA 11.4, and lcd needs 12.0");
  expectFault(driver + "12000", command, "the NVIDIA driver is too old: it has no cuInit");
  const Outcome automatic = lcd("sptrsv --json", driver + "11040");
  ASSERT_EQ(automatic.status, 0);
  EXPECT_NE(nlohmann::json::parse(automatic.out)["runs"][0]["target"], "cuda");
}

TEST_F(Faults, ADriverThatDoesNotLoadIsNamed) {
  ScratchFolder drivers;
  drivers.write("libcuda.so.1", "");
  expectFault("LD_LIBRARY_PATH='" + drivers.path().string() + "'", "sptrsv --target cuda -o old.mtx",
              "no NVIDIA driver loads (" + drivers.path().string());
}

TEST_F(Faults, ClaimsAreRefusedForWhatTheyAreUnderAMemoryCap) {
  const std::string cap = "ulimit -v 2000000;";
  expectFault(cap, "sptrsv gen:27pt-200 -o old.mtx", "memory");
  writeFile("in.mtx", "coordinate real", "2000000000 2000000000 9000000000\n1 1 1\n");
  expectFault(cap, "sptrsv in.mtx -o old.mtx", "but the file ends after 1");
  writeFile("in.mtx", "array real", "2000000000 1\n1\n");
  expectFault(cap, "sptrsv --rhs in.mtx -o old.mtx", "but the file ends after 1");
  expectFault(cap, "info /dev/zero", "/dev/zero: ");
}

class Cache : public Program {
 protected:
  /// Solves, and gives the cache's files with the times at which they were written.
  auto filesAfterASolve() {
    const Outcome outcome = lcd("sptrsv --target cpu --json", "LCD_CACHE_DIR=cache");
    EXPECT_EQ(outcome.err, "");
    EXPECT_LT(nlohmann::json::parse(outcome.out)["runs"][0]["backward_error"], 1e-15);
    std::map<std::filesystem::path, std::filesystem::file_time_type> files;
    for (const auto& file : std::filesystem::directory_iterator(path("cache")))
      if (file.file_size() > 0) files[file] = file.last_write_time();
    return files;
  }
};

TEST_F(Cache, ASecondProcessCompilesNothingButWhatIsDamaged) {
  const auto files = filesAfterASolve();
  ASSERT_GE(files.size(), 2);
  EXPECT_EQ(filesAfterASolve(), files);
  using enum std::filesystem::perms;
  EXPECT_EQ(status(files.begin()->first).permissions(), owner_read | owner_write);

  const std::filesystem::path cut = files.begin()->first;
  const std::filesystem::path swapped = files.rbegin()->first;
  const std::array contents{contentsOf(cut), contentsOf(swapped)};
  copy_file(cut, swapped, std::filesystem::copy_options::overwrite_existing);
  resize_file(cut, file_size(cut) / 2);
  filesAfterASolve();
  EXPECT_EQ((std::array{contentsOf(cut), contentsOf(swapped)}), contents);
}

TEST_F(Cache, AFolderThatOthersCanWriteOrThatCannotBeMadeIsNotUsed) {
  create_directory(path("cache"));
  permissions(path("cache"), std::filesystem::perms::all);
  EXPECT_THAT(filesAfterASolve(), testing::IsEmpty());
  EXPECT_EQ(lcd("sptrsv --target cpu", "LCD_CACHE_DIR=/dev/null/cache").status, 0);
}

TEST_F(Cache, LiesInTheUsersFolderUnlessTurnedOff) {
  const std::string home = "XDG_CACHE_HOME=$PWD/home ";
  EXPECT_EQ(lcd("sptrsv --target cpu", home + "LCD_CACHE_DIR=").status, 0);
  EXPECT_FALSE(exists(path("home")));
  EXPECT_EQ(lcd("sptrsv --target cpu", home + "env -u LCD_CACHE_DIR").status, 0);
  EXPECT_FALSE(is_empty(path("home/lcd")));
}

using Names = Program;

TEST_F(Names, AFilesNameStaysTextInJsonAndSvg) {
  const std::string name = "a \"b\" <script>&\\{0}\n$(c).mtx";
  writeFile(name, "coordinate real", "1 1 1\n1 1 2\n");
  EXPECT_EQ(jsonOf("info '" + name + "'")["matrix"], name);
  for (const std::string command : {"solve", "explain sptrsv"}) {
    outputOf(command + " '" + name + "' --plot plot.svg");
    EXPECT_THAT(contentsOf(path("plot.svg")), testing::AllOf(HasSubstr("a \"b\" &#60;script&#62;&#38;\\{0}?$(c)"),
                                                             testing::Not(HasSubstr("<script"))));
  }
  writeFile("\xff.mtx", "coordinate real", "1 1 1\n1 1 2\n");
  EXPECT_EQ(jsonOf("info '\xff.mtx'")["matrix"], "\uFFFD.mtx");
}

}  // namespace
}  // namespace lcd::test
