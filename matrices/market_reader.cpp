#include "lcd/matrix_market.h"
#include "lcd/matrix_operations.h"
#include "matrices/line_parser.h"
#include "matrices/market_entries.h"
#include "matrices/segments.h"
#include "matrices/size_limits.h"
#include "matrices/value_types.h"

namespace lcd {
namespace {

using namespace matrices;

// The members of an archive from the SuiteSparse collection.
constexpr std::string_view kMatrixSuffix = ".mtx";
constexpr std::string_view kRightHandSideSuffix = "_b.mtx";

/// Runs `read` and puts the file's name before any complaint.
template <class Read>
auto namingFile(const std::filesystem::path& path, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

/// Calls `emit(row, col, value)` for each listed entry, and for its mirror where the symmetry implies one.
template <MatrixValue T, class Emit>
void expandEntries(const MarketHeader& header, const std::vector<EntryBlock>& blocks, const Emit& emit) {
  const Symmetry symmetry = header.symmetry;
  for (const EntryBlock& block : blocks) {
    for (std::size_t entry = 0; entry < block.size(); ++entry) {
      const auto [row, col] = block.positions[entry];
      T value = block.reals[entry];
      if constexpr (ComplexMatrixValue<T>) value.imag(block.imaginaries.empty() ? 0 : block.imaginaries[entry]);
      emit(row, col, value);
      if (symmetry == Symmetry::General || row == col) continue;
      if (symmetry == Symmetry::SkewSymmetric) value = -value;
      emit(col, row, symmetry == Symmetry::Hermitian ? conjugate(value) : value);
    }
  }
}

template <MatrixValue T, MatrixIndex I>
SparseMatrix<T, I> assembleWithIndex(const MarketHeader& header, std::vector<EntryBlock> blocks) {
  auto matrix = scatterEntries<T, I>(header.rows, header.cols, Storage::Csr,
                                     [&](const auto& emit) { expandEntries<T>(header, blocks, emit); });
  blocks.clear();  // Summing duplicates makes a copy.
  canonicalize(matrix);
  return matrix;
}

template <MatrixValue T>
AnyMatrix assemble(const MarketHeader& header, std::vector<EntryBlock> blocks) {
  const int copies = header.symmetry == Symmetry::General ? 1 : 2;
  if (std::in_range<std::int32_t>(header.entries * copies))
    return assembleWithIndex<T, std::int32_t>(header, std::move(blocks));
  return assembleWithIndex<T, std::int64_t>(header, std::move(blocks));
}

/// With its mirror, an entry fills two places at most.
bool leavesUnfilled(const MarketHeader& header, std::int64_t places, std::int64_t limit) {
  return (places - limit) / 2 > header.entries;
}

AnyMatrix readSparse(const std::filesystem::path& path) {
  InputFile file(path, kMatrixSuffix);
  const std::optional<MarketHeader> header = readHeader(file);
  if (!header)
    failAtLine(1, "no banner; a matrix file starts with a line like '%%MatrixMarket matrix coordinate real general'");
  if (leavesUnfilled(*header, std::max(header->rows, header->cols), kMaxUnfilledRows))
    failAtLine(header->sizeLine,
               fmt::format("{} by {} with {} entries leaves more rows or columns empty than the limit of {}",
                           header->rows, header->cols, header->entries, kMaxUnfilledRows));
  if (header->field == Field::Complex) return assemble<std::complex<double>>(*header, readEntries(file, *header));
  return assemble<double>(*header, readEntries(file, *header));
}

template <MatrixValue T>
DenseMatrix<T> readDense(const std::filesystem::path& path) {
  InputFile file(path, kRightHandSideSuffix);
  const std::optional<MarketHeader> header = readHeader(file);
  if (!header) {
    DenseMatrix<T> column{.cols = 1};
    for (const double number : readPlainNumbers(file)) column.values.push_back(convertValue<T>(number));
    column.rows = std::ssize(column.values);
    return column;
  }

  DenseMatrix<T> dense{.rows = header->rows, .cols = header->cols};
  if (leavesUnfilled(*header, std::max({dense.rows * dense.cols, dense.rows, dense.cols}), kMaxUnfilledValues))
    failAtLine(header->sizeLine, fmt::format("{} by {} with {} entries is too sparse to be read as vectors", dense.rows,
                                             dense.cols, header->entries));
  const std::vector<EntryBlock> blocks = readEntries(file, *header);
  dense.values.resize(dense.rows * dense.cols);
  expandEntries<std::complex<double>>(*header, blocks, [&](std::int32_t row, std::int32_t col, auto listed) {
    T& sum = dense.values[col * dense.rows + row];
    const T value = convertValue<T>(listed);
    sum = sum == T{} ? value : sum + value;  // Adding to zero would lose the sign of -0.
  });
  return dense;
}

}  // namespace

AnyMatrix readAnyMatrix(const std::filesystem::path& path) {
  return namingFile(path, [&] { return readSparse(path); });
}

template <class T, class I>
SparseMatrix<T, I> readMatrix(const std::filesystem::path& path) {
  return namingFile(path, [&] { return withTypes<T, I>(readSparse(path)); });
}

template <class T>
DenseMatrix<T> readDenseMatrix(const std::filesystem::path& path) {
  return namingFile(path, [&] { return readDense<T>(path); });
}

template <class T>
std::vector<T> readVector(const std::filesystem::path& path) {
  DenseMatrix<T> dense = readDenseMatrix<T>(path);
  if (dense.rows > 1 && dense.cols > 1)
    throw InputError(
        fmt::format("{}: holds a {} by {} matrix, and a vector is needed here", path.string(), dense.rows, dense.cols));
  return std::move(dense.values);
}

#define LCD_INSTANTIATE_SPARSE(T, I) template SparseMatrix<T, I> readMatrix(const std::filesystem::path&);
LCD_FOR_EACH_VALUE_AND_INDEX(LCD_INSTANTIATE_SPARSE)

#define LCD_INSTANTIATE_DENSE(T)                                         \
  template DenseMatrix<T> readDenseMatrix(const std::filesystem::path&); \
  template std::vector<T> readVector(const std::filesystem::path&);
LCD_FOR_EACH_VALUE(LCD_INSTANTIATE_DENSE)

}  // namespace lcd
