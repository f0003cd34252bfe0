#include "bench/sources.h"

#include <array>
#include <charconv>
#include <filesystem>

#include "bench/spelling.h"
#include "lcd/load_matrix.h"
#include "lcd/matrix_operations.h"
#include "lcd/ordering.h"
#ifdef LCD_WITH_GPL
#include "lcd/suitesparse.h"
#endif

namespace lcd::bench {
namespace {

constexpr std::string_view kGenerated = "gen:";
constexpr std::array kLargeSet{"5pt-1024", "7pt-128",       "7pt-256",    "27pt-104",
                               "fem3-40",  "beam3-9x9x256", "shell6-200", "shuffled-7pt-128"};

/// L below the diagonal and L^T above it, where L L^T is the symmetrised and normalised matrix, in its own order.
Matrix filled([[maybe_unused]] const Matrix& a) {
#ifdef LCD_WITH_GPL
  Matrix lower = choleskyFactors(normalized(symmetrized(a)), Ordering::Natural).lower;
  // Symmetrising halves what lies off the diagonal, with which each column starts.
  for (int column = 0; column < lower.cols; ++column)
    for (int p = lower.offsets[column] + 1; p < lower.offsets[column + 1]; ++p) lower.values[p] *= 2;
  return withStorage(symmetrized(lower), Storage::Csr);
#else
  throw InputError("cholesky: needs CHOLMOD; configure with -DLCD_WITH_GPL=ON");
#endif
}

using Step = std::function<Matrix(const Matrix&)>;

/// Empty if `word` names none.
Step stepOf(std::string_view word) {
  if (word == "cholesky") return filled;
  std::uint64_t seed = 0;
  constexpr std::string_view kSeeded = "random-";
  if (word.starts_with(kSeeded) && std::from_chars(word.begin() + kSeeded.size(), word.end(), seed).ptr == word.end())
    word = nameOf(Ordering::Random);
  for (const Ordering ordering : kOrderings)
    if (word == nameOf(ordering))
      return [=](const Matrix& a) { return permuted(a, orderOf(patternOf(a), ordering, seed)); };
  return {};
}

}  // namespace

std::vector<Source> Source::parse(const std::vector<std::string>& arguments) {
  std::vector<Source> sources;
  for (const std::string& argument : arguments) {
    Source source;
    std::vector<std::string> words = split(argument, ':');
    for (std::size_t i = 0; i + 1 < words.size() && stepOf(words[i]); ++i) source.steps_ += words[i] + ":";
    source.origin_ = argument.substr(source.steps_.size());
    if (source.origin_ != "large") {
      sources.push_back(source);
      continue;
    }
    for (const char* name : kLargeSet) sources.emplace_back(source).origin_ = std::string(kGenerated) + name;
  }
  return sources;
}

bool Source::isGenerated() const { return origin_.starts_with(kGenerated); }

std::string Source::name() const {
  if (isGenerated()) return steps_ + origin_.substr(kGenerated.size());
  std::filesystem::path name = std::filesystem::path(origin_).filename();
  for (const char* extension : {".gz", ".xz", ".tar", ".mtx"})
    if (name.extension() == extension) name.replace_extension();
  return steps_ + name.string();
}

std::string Source::set() const { return steps_ + (isGenerated() ? "generated" : "files"); }

Matrix Source::load() const {
  Matrix matrix = loadMatrix(origin_);
  if (matrix.rows != matrix.cols || matrix.rows == 0)
    throw InputError(fmt::format("{} is {} by {}; it must be square and not empty", origin_, matrix.rows, matrix.cols));
  std::vector<std::string> words = split(steps_, ':');
  for (words.pop_back(); !words.empty(); words.pop_back()) matrix = stepOf(words.back())(matrix);
  return matrix;
}

}  // namespace lcd::bench
