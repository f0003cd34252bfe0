#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdio>
#include <future>
#include <limits>

#include "lcd/load_matrix.h"
#include "lcd/matrix_market.h"
#include "lcd/matrix_operations.h"
#include "lcd/output_file.h"
#include "matrices/tests/helpers.h"
#include "test_support/scratch_folder.h"

namespace {
int errorOfFlush = 0;
}  // namespace

/// Takes the place of the C library's.
extern "C" int fdatasync(int) {
  errno = errorOfFlush;
  return errno == 0 ? 0 : -1;
}

namespace lcd::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

constexpr std::string_view kVectorText = "%%MatrixMarket matrix array real general\n2 1\n0.1\n-2\n";
void writeSampleVector(const fs::path& path) { writeVector(path, std::vector{0.1, -2.0}); }

class Writing : public testing::Test {
 protected:
  [[nodiscard]] std::ptrdiff_t fileCount() const { return std::distance(fs::directory_iterator(folder.path()), {}); }

  ScratchFolder folder;
  fs::path path = folder.path() / "out.mtx";
};

TEST_F(Writing, ExtremeValuesReadBackExactly) {
  using Limits = std::numeric_limits<double>;
  const std::vector<double> values{-0.0, 1.0 / 3, Limits::max(), Limits::denorm_min(), -Limits::infinity(), 1e23};
  writeVector(path, values);
  EXPECT_EQ(readVector(path), values);
  EXPECT_TRUE(std::signbit(readVector(path).front()));
  writeVector(path, std::vector{Limits::quiet_NaN()});
  EXPECT_TRUE(std::isnan(readVector(path).front()));
}

TEST_F(Writing, SinglePrecisionAndComplexValuesReadBackExactly) {
  // The shortest spelling of the first float rounds to its neighbour when read by way of a double.
  const DenseMatrix<std::complex<float>> columns{.rows = 1, .cols = 2, .values = {{7.038531e-26F, 0.1F}, {3e38F, -1}}};
  writeDenseMatrix(path, columns);
  EXPECT_EQ(readDenseMatrix<std::complex<float>>(path), columns);
}

TEST_F(Writing, AMatrixReadsBackFromEitherStorage) {
  const auto matrix = loadMatrix("gen:shuffled-7pt-24");
  for (const Storage storage : {Storage::Csr, Storage::Csc}) {
    writeMatrix(path, withStorage(matrix, storage));
    EXPECT_EQ(readMatrix(path), matrix);
  }
}

TEST_F(Writing, EmptyThingsReadBack) {
  writeMatrix(path, SparseMatrix<>{});
  EXPECT_EQ(readMatrix(path), SparseMatrix<>{});
  writeVector(path, std::vector<double>{});
  EXPECT_TRUE(readVector(path).empty());
}

TEST_F(Writing, TextThatIsNotCommittedLeavesNoTrace) {
  folder.write(path, "old");
  OutputFile(path).write("new");
  EXPECT_EQ(contentsOf(path), "old");
  EXPECT_EQ(fileCount(), 1);
}

TEST_F(Writing, TextThatDoesNotReachTheDiskLeavesTheOldFile) {
  folder.write(path, "old");
  errorOfFlush = EIO;
  EXPECT_THROW(writeSampleVector(path), DeviceError);
  EXPECT_EQ(contentsOf(path), "old");
  errorOfFlush = EINVAL;
  EXPECT_NO_THROW(writeSampleVector(path)) << "this file system cannot flush";
  errorOfFlush = 0;
}

TEST_F(Writing, RunningOutOfSpaceLeavesTheOldFile) {
  folder.write(path, "old");
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit tiny{.rlim_cur = 16, .rlim_max = usual.rlim_max};
  const auto usualHandler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tiny), 0);
  EXPECT_THROW(writeSampleVector(path), DeviceError);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, usualHandler);
  EXPECT_EQ(contentsOf(path), "old");
  EXPECT_EQ(fileCount(), 1);
}

TEST_F(Writing, ReplacingAFileKeepsItsPermissionsAndLinksToIt) {
  const fs::perms ownerOnly = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.write(path, "old"), ownerOnly);
  const fs::path link = folder.path() / "link";
  fs::create_symlink(path, link);
  writeSampleVector(link);
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(contentsOf(path), kVectorText);
  EXPECT_EQ(fs::status(path).permissions(), ownerOnly);
}

TEST_F(Writing, ALinkToAnAbsentFileStaysALink) {
  const fs::path link = folder.path() / "link";
  fs::create_symlink(path.filename(), link);
  writeSampleVector(link);
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(contentsOf(path), kVectorText);
}

TEST_F(Writing, ABadPathIsNamedWithItsCause) {
  EXPECT_THAT(refusalOf([&] { writeSampleVector(folder.path() / "absent/x"); }),
              HasSubstr("absent/x: cannot write: No such file"));
  EXPECT_THAT(refusalOf([&] { writeSampleVector(folder.path()); }), HasSubstr("Is a directory"));
}

TEST_F(Writing, APipeIsWrittenDirectly) {
  ASSERT_EQ(mkfifo(path.c_str(), S_IRWXU), 0);
  auto received = std::async(std::launch::async, contentsOf, path);
  writeSampleVector(path);
  EXPECT_EQ(received.get(), kVectorText);
  EXPECT_TRUE(fs::is_fifo(path));
}

TEST_F(Writing, AClosedPipeIsAnErrorRatherThanASignal) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  OutputFile file("/dev/fd/" + std::to_string(ends[1]));
  for (const int end : ends) close(end);
  EXPECT_THAT([&] { file.write("text"); }, testing::ThrowsMessage<DeviceError>(HasSubstr("Broken pipe")));
}

TEST_F(Writing, AProcessThatIsKilledLeavesOnlyTheOldFile) {
  const auto old = folder.write("old.mtx", "precious");
  const auto interrupted = [&] {
    OutputFile file(old);
    file.write("half of");
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(interrupted(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(contentsOf(old), "precious");
  EXPECT_EQ(fileCount(), 1);
}

TEST_F(Writing, RedirectedStandardOutputKeepsWhatElseIsPrinted) {
  testing::internal::CaptureStdout();
  std::fputs("before\n", stdout);
  writeSampleVector("/dev/stdout");
  std::fputs("after\n", stdout);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "before\n" + std::string(kVectorText) + "after\n");
}

}  // namespace
}  // namespace lcd::test
