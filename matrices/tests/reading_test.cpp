#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>

#include <thread>

#include "lcd/matrix_market.h"
#include "matrices/tests/helpers.h"
#include "test_support/scratch_folder.h"

namespace lcd::test {
namespace {

using namespace std::complex_literals;
using testing::ElementsAre;
using testing::HasSubstr;

std::string coordinate(const std::string& kind, const std::string& body) {
  return "%%MatrixMarket matrix coordinate " + kind + "\n" + body;
}

std::string array(const std::string& kind, const std::string& body) {
  return "%%MatrixMarket matrix array " + kind + "\n" + body;
}

std::string sampleText() { return coordinate("real symmetric", "2 2 3\n1 1 4\n2 1 3\n2 2 5\n"); }
SparseMatrix<> sampleMatrix() { return fromRows({{4, 3}, {3, 5}}); }

class Reading : public testing::Test {
 protected:
  struct Member {
    std::string name;
    std::string text;
  };
  using ArchiveOption = int (*)(archive*);

  std::filesystem::path fileWith(const std::string& text) { return folder.write("my file.mtx", text); }

  std::string refusal(const std::string& text) {
    return refusalOf([&] { return readAnyMatrix(fileWith(text)); });
  }

  std::filesystem::path packed(ArchiveOption format, ArchiveOption filter, const std::vector<Member>& members) {
    std::filesystem::path path = folder.path() / "packed";
    archive* writer = archive_write_new();
    format(writer);
    filter(writer);
    archive_write_open_filename(writer, path.c_str());
    for (const Member& member : members) {
      archive_entry* entry = archive_entry_new();
      archive_entry_set_pathname(entry, member.name.c_str());
      archive_entry_set_filetype(entry, AE_IFREG);
      archive_entry_set_size(entry, std::ssize(member.text));
      archive_write_header(writer, entry);
      archive_write_data(writer, member.text.data(), member.text.size());
      archive_entry_free(entry);
    }
    archive_write_free(writer);
    return path;
  }

  ScratchFolder folder;
};

TEST_F(Reading, EachSymmetryMirrorsInItsOwnWay) {
  EXPECT_EQ(readMatrix(fileWith(sampleText())), sampleMatrix());
  EXPECT_EQ(readMatrix(fileWith(coordinate("real skew-symmetric", "2 2 1\n2 1 3\n"))), fromRows({{0, -3}, {3, 0}}));
  EXPECT_EQ(readMatrix<Complex>(fileWith(coordinate("complex hermitian", "2 2 1\n2 1 1 2\n"))),
            fromRows<Complex>({{0, 1.0 - 2i}, {1.0 + 2i, 0}}));
  EXPECT_EQ(readMatrix(fileWith(coordinate("pattern symmetric", "2 2 1\n2 1\n"))), fromRows({{0, 1}, {1, 0}}));
}

TEST_F(Reading, ArraysGoColumnByColumn) {
  EXPECT_EQ(readMatrix(fileWith(array("integer general", "2 3\n1\n2\n3\n4\n5\n6\n"))),
            fromRows({{1, 3, 5}, {2, 4, 6}}));
  EXPECT_EQ(readMatrix(fileWith(array("real symmetric", "2 2\n4\n3\n5\n"))), sampleMatrix());
  EXPECT_EQ(readMatrix(fileWith(array("real skew-symmetric", "3 3\n1\n2\n3\n"))),
            fromRows({{0, -1, -2}, {1, 0, -3}, {2, 3, 0}}));
}

TEST_F(Reading, DuplicatesAreSummedAndZerosKept) {
  const auto matrix = readMatrix(fileWith(coordinate("real general", "1 3 4\n1 3 2\n1 1 0\n1 3 5\n1 2 1e-999\n")));
  EXPECT_THAT(matrix.indices, ElementsAre(0, 1, 2));
  EXPECT_THAT(matrix.values, ElementsAre(0, 0, 7));
}

TEST_F(Reading, TheFieldDecidesTheTypeOfAnyMatrix) {
  EXPECT_TRUE(std::holds_alternative<SparseMatrix<>>(readAnyMatrix(fileWith(sampleText()))));
  const auto path = fileWith(coordinate("complex general", "1 1 1\n1 1 0 1\n"));
  EXPECT_TRUE(std::holds_alternative<SparseMatrix<Complex>>(readAnyMatrix(path)));
  EXPECT_THAT(refusalOf([&] { return readMatrix(path); }), HasSubstr("my file.mtx: the values are complex"));
}

TEST_F(Reading, FilesAsPeopleSaveThemGiveTheCleanMatrix) {
  for (const std::string& text : {
           "\xEF\xBB\xBF" + sampleText(),
           "\n% made by hand\n" + sampleText() + "\n\n",
           coordinate("real symmetric\r", "2 2 3\r\n1 1 4\r\n\r\n2 1 3\r\n2 2 5\r\n"),
           std::string("%%MatrixMarket matrix array real symmetric\r2 2\r4\r3\r5\r"),
           std::string("%%MatrixMarket matrix array real symmetric\r2 2\r4\r3\r5\r\n"),
           array("real symmetric\r\r", "2 2\r4\r3\r5"),
           coordinate("real\tsymmetric", "\t2\t2\t3\n1\t1\t4 \n  2 1 3\n2 2 5"),
           coordinate("real symmetric", "% a\n\n2 2 3 % sizes\n1 1 4\n% b\n2 1 3% c\n2 2 5\n% d"),
           coordinate("real symmetric", "+2 2 3\n+1 1 +4\n2 1 0.3D+01\n2 2 50.d-1\n"),
           coordinate("integer symmetric", "2 2 3\n1.0 1.000e+00 4.0\n2 1 3\n2 2 5\n"),
           coordinate("real symmetric", "2 2 3\n1 1 4\n1 2 3\n2 2 5\n"),
           std::string("%%matrixMARKET Matrix COORDINATE Double Symmetric\n2 2 3\n1 1 4\n2 1 3\n2 2 5\n"),
       })
    EXPECT_EQ(readMatrix(fileWith(text)), sampleMatrix()) << text;
}

TEST_F(Reading, ASymmetricFileMayMixTrianglesButNotRepeatAPair) {
  EXPECT_EQ(readMatrix(fileWith(coordinate("real symmetric", "3 3 2\n2 1 4\n2 3 5\n"))),
            fromRows({{0, 4, 0}, {4, 0, 5}, {0, 5, 0}}));
  EXPECT_THAT(refusal(coordinate("real symmetric", "2 2 2\n2 1 3\n\n1 2 3\n")),
              HasSubstr("line 5: both (1, 2) and (2, 1) are listed"));
}

TEST_F(Reading, AnErrorNamesTheFileTheLineAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "the file is empty"},
      {"2 2 1\n1 1 1\n", "line 1: no banner"},
      {std::string("\xFF\xFE%\0%\0\n\0", 8), "the text is UTF-16"},
      {coordinate("real general", "2 2 1\n1 1 -1.#IND\n"), "line 3: the value '-1.#IND' is not a number"},
      {"%%MatrixMarkt matrix\n", "line 1: the banner starts with '%%MatrixMarkt'"},
      {coordinate("quaternion general", ""), "line 1: unknown field 'quaternion'"},
      {coordinate("real general", "% only this\n"), "line 2: the file ends before the size line"},
      {coordinate("real symmetric", "2 3 0\n"), "line 2: a symmetric matrix must be square"},
      {coordinate("real general", "2 2 1\n0 1 1\n"), "line 3: the row index 0 is outside 1 to 2; indices start at 1"},
      {coordinate("real general", "2 2 1\n1 4294967297 1\n"), "line 3: the column index 4294967297 is outside"},
      {coordinate("real general", "2 2 1\n1.5 1 1\n"), "line 3: the row index '1.5' is not a whole number"},
      {coordinate("real general", "2 2 1\n1 1\n2\n"), "line 3: the value is missing"},
      {coordinate("real general", "2 2 1\n1 1 1,5\n"), "line 3: the value '1,5' is not a number; use decimal points"},
      {coordinate("real general", "2 2 1\n1 1 \x1b\n"), "line 3: the value '\\x1b' is not a number"},
      {coordinate("real general", "2 2 1\n1 1 -1e310\n"), "line 3: the value '-1e310' is too large"},
      {coordinate("real general", "2 2 1\n1 1 1 2\n"), "line 3: unexpected '2' after the value"},
      {coordinate("pattern general", "2 2 1\n1 1 7\n"), "line 3: unexpected '7' after the indices"},
      {coordinate("complex general", "2 2 1\n1 1 1\n"), "line 3: the imaginary part is missing"},
      {coordinate("real general", "2 2 2\n1 1 1\n"), "line 2: 2 entries are declared, but the file ends after 1"},
      {coordinate("real general", "2 2 1\n1 1 1\n%\n2 2 1\n"), "line 5: more entries than the 1 that line 2 declares"},
      {coordinate("real skew-symmetric", "2 2 1\n1 1 1\n"), "line 3: the diagonal of a skew-symmetric matrix"},
      {coordinate("complex hermitian", "2 2 1\n1 1 1 1\n"), "line 3: the diagonal of a hermitian matrix"},
  };
  for (const auto& [text, cause] : cases) EXPECT_THAT(refusal(text), HasSubstr("my file.mtx: " + cause));
}

TEST_F(Reading, APathThatIsNoFileIsSaidSo) {
  EXPECT_THAT(refusalOf([&] { return readMatrix(folder.path() / "absent"); }),
              HasSubstr("absent: cannot open: No such file"));
  EXPECT_THAT(refusalOf([&] { return readMatrix(folder.path()); }), HasSubstr("it is a folder"));
}

TEST_F(Reading, HugeClaimsAreRefusedWithoutAllocatingForThem) {
  EXPECT_THAT(refusal(coordinate("real general", "2000000000 2000000000 9000000000000000000\n1 1 1\n")),
              HasSubstr("the file ends after 1"));
  EXPECT_THAT(refusal(array("real general", "2000000000 2000000000\n1\n")), HasSubstr("the file ends after 1"));
  EXPECT_THAT(refusal(coordinate("real general", "2147483648 1 0\n")), HasSubstr("above the limit of 2147483647"));
  EXPECT_THAT(refusal(coordinate("real general", "11000000 11000000 1\n1 1 1\n")), HasSubstr("empty than the limit"));
  EXPECT_EQ(readVector<float>(fileWith(coordinate("real general", "11000000 1 1\n11000000 1 7\n"))).back(), 7);
  const auto tooSparse = fileWith(coordinate("real general", "1000000 1000000 1\n1 1 1\n"));
  EXPECT_THAT(refusalOf([&] { return readVector(tooSparse); }), HasSubstr("too sparse"));
  EXPECT_THAT(refusal(sampleText() + std::string(65 << 20, '1')), HasSubstr("line 6: longer than the limit of 64 MiB"));
}

TEST_F(Reading, TheFirstBadLineOfALongFileIsReported) {
  std::string entries;
  for (int line = 0; line < 300'000; ++line) entries += "1 1 0.125\n";
  EXPECT_THAT(readMatrix(fileWith(coordinate("real general", "1 1 300000\n" + entries))).values, ElementsAre(37500));
  EXPECT_THAT(refusal(coordinate("real general", "1 1 900000\n" + entries + "1 1 x\n" + entries + "1 1 y\n")),
              HasSubstr("line 300003: the value 'x'"));
}

TEST_F(Reading, CompressionIsRecognisedByContent) {
  for (const ArchiveOption filter : {archive_write_add_filter_gzip, archive_write_add_filter_xz,
                                     archive_write_add_filter_bzip2, archive_write_add_filter_zstd}) {
    const auto path = packed(archive_write_set_format_raw, filter, {{"data", sampleText()}});
    EXPECT_EQ(readMatrix(path), sampleMatrix());
    std::filesystem::resize_file(path, std::filesystem::file_size(path) - 30);
    EXPECT_THAT(refusalOf([&] { return readMatrix(path); }), HasSubstr("damaged or cut short"));
  }
}

TEST_F(Reading, ACollectionArchiveGivesItsMatrixAndItsRightHandSide) {
  const auto path = packed(archive_write_set_format_ustar, archive_write_add_filter_gzip,
                           {{"a/a_b.mtx", array("real general", "2 1\n7\n8\n")}, {"a/a.mtx", sampleText()}});
  EXPECT_EQ(readMatrix(path), sampleMatrix());
  EXPECT_THAT(readVector(path), ElementsAre(7, 8));
}

TEST_F(Reading, AnArchiveWithoutTheMatrixIsRefused) {
  const auto path =
      packed(archive_write_set_format_ustar, archive_write_add_filter_gzip, {{"a/a_b.mtx", sampleText()}});
  EXPECT_THAT(refusalOf([&] { return readMatrix(path); }), HasSubstr("no member NAME/NAME.mtx"));
}

TEST_F(Reading, AnArchiveThatClaimsMoreThanItHoldsIsRefused) {
  archive* writer = archive_write_new();
  archive_write_set_format_ustar(writer);
  std::string start(512, 0);
  std::size_t used = 0;
  archive_write_set_bytes_per_block(writer, 0);
  archive_write_open_memory(writer, start.data(), start.size(), &used);
  archive_entry* entry = archive_entry_new();
  archive_entry_set_pathname(entry, "a/a.mtx");
  archive_entry_set_filetype(entry, AE_IFREG);
  archive_entry_set_size(entry, 8'000'000'000);
  archive_write_header(writer, entry);
  archive_entry_free(entry);
  archive_write_free(writer);
  EXPECT_THAT(refusal(start + sampleText()), HasSubstr("damaged or cut short"));
}

TEST_F(Reading, AZipFileIsAnArchive) {
  const auto zipOf = [&](const std::string& name) {
    return packed(archive_write_set_format_zip, archive_write_add_filter_none, {{name, sampleText()}});
  };
  EXPECT_EQ(readMatrix(zipOf("a/a.mtx")), sampleMatrix());
  EXPECT_THAT(refusalOf([&] { return readMatrix(zipOf("b.mtx")); }), HasSubstr("unpack it"));
}

TEST_F(Reading, ASpreadsheetsErrorIsNoComment) {
  for (const std::string text : {"#N/A\n1\n", "1\n#DIV/0!\n", "1\t#NAME?\t3\n"})
    EXPECT_THAT(refusalOf([&] { return readVector(fileWith(text)); }), HasSubstr("is a spreadsheet's error")) << text;
}

TEST_F(Reading, APipeIsReadLikeAFile) {
  const auto pipe = folder.path() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), S_IRWXU), 0);
  const std::jthread writer([&] { folder.write("pipe", sampleText()); });
  EXPECT_EQ(readMatrix(pipe), sampleMatrix());
}

TEST_F(Reading, AVectorMayComeInAnyOfItsForms) {
  for (const std::string& text : std::vector<std::string>{
           array("real general", "3 1\n1.5\n0\n-2\n"),
           array("real general", "1 3\n1.5\n0\n-2\n"),
           coordinate("real general", "3 1 3\n3 1 -2\n1 1 1\n1 1 0.5\n"),
           "%%MatrixMarket vector coordinate real general\n3 2\n1 1.5\n3 -2\n",
           "# saved by a script\n1.5\r\n\r\n0\r\n-2D0",
           "\xEF\xBB\xBF+1.5 0\t-2\n",
       })
    EXPECT_THAT(readVector(fileWith(text)), ElementsAre(1.5, 0, -2)) << text;
}

TEST_F(Reading, SeveralColumnsAreNoVector) {
  const auto path = fileWith(array("real general", "2 2\n1\n2\n3\n4\n"));
  EXPECT_EQ(readDenseMatrix(path), (DenseMatrix<>{.rows = 2, .cols = 2, .values = {1, 2, 3, 4}}));
  EXPECT_THAT(refusalOf([&] { return readVector(path); }), HasSubstr("holds a 2 by 2 matrix"));
  EXPECT_THAT(refusalOf([&] { return readVector(fileWith("2 1\n7\n8\n")); }),
              HasSubstr("line 2: without a %%MatrixMarket banner"));
}

}  // namespace
}  // namespace lcd::test
