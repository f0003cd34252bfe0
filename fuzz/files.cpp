// Any bytes, as a file or as a generator's name, give an InputError or a sound matrix that reads back as it is written.

#include <algorithm>
#include <regex>

#include "fuzz/check.h"
#include "lcd/error.h"
#include "lcd/load_matrix.h"
#include "lcd/matrix_facts.h"
#include "lcd/matrix_market.h"
#include "lcd/matrix_operations.h"
#include "test_support/scratch_folder.h"

namespace lcd::fuzz {
namespace {

using Complex = std::complex<double>;

/// Past this a sound input only takes long.
constexpr std::int64_t kMostRows = 10'000;

bool areSame(const std::vector<Complex>& a, const std::vector<Complex>& b) {
  const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
  return std::ranges::equal(a, b,
                            [&](Complex x, Complex y) { return same(x.real(), y.real()) && same(x.imag(), y.imag()); });
}

void checkMatrix(const std::string& source, const std::filesystem::path& copy) {
  SparseMatrix<Complex> a;
  try {
    a = loadMatrix<Complex>(source);
  } catch (const InputError&) {
    return;
  }
  if (std::max(a.rows, a.cols) > kMostRows) return;
  validate(a);
  check(isCanonical(a), "a matrix that was read is canonical");
  check(factsOf(a).longestRow <= a.cols, "no row is longer than the matrix is wide");
  writeMatrix(copy, a);
  const auto again = readMatrix<Complex>(copy);
  check(again.offsets == a.offsets && again.indices == a.indices && areSame(again.values, a.values), "it reads back");
}

void checkVectors(const std::filesystem::path& file) try {
  const auto vectors = readDenseMatrix<float>(file);
  check(vectors.rows * vectors.cols == std::ssize(vectors.values), "vectors have a value for each place");
} catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
}

}  // namespace
}  // namespace lcd::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace lcd::fuzz;
  static lcd::test::ScratchFolder folder;
  const std::string text(data, data + size);
  const std::filesystem::path copy = folder.path() / "copy";
  if (text.starts_with("gen:")) {
    // Sizes that would be accepted, and take seconds.
    static const std::regex large("[-x]0*([1-9][0-9]{1,9}|[1-9][0-9]{0,6}[kKmM])([^0-9]|$)");
    if (!std::regex_search(text, large)) checkMatrix(text, copy);
    return 0;
  }
  const std::filesystem::path file = folder.write("input", text);
  checkMatrix(file, copy);
  checkVectors(file);
  return 0;
}
