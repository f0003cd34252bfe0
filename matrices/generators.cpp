#include "lcd/generators.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <random>

#include "lcd/matrix_operations.h"
#include "lcd/ordering.h"
#include "matrices/segments.h"
#include "matrices/size_limits.h"

namespace lcd {
namespace {

using namespace matrices;

/// Which nodes of the cube around a node it is coupled to.
enum class Stencil { Faces, WholeCube };

struct Family {
  std::string_view name;
  int dimensions;
  Stencil stencil;
  int unknownsPerNode;
  /// How many sizes a name gives: one for all sides, or one for each.
  int sizes = 1;
};

constexpr std::array kFamilies{
    Family{"chain", 1, Stencil::Faces, 1},      Family{"5pt", 2, Stencil::Faces, 1},
    Family{"7pt", 3, Stencil::Faces, 1},        Family{"27pt", 3, Stencil::WholeCube, 1},
    Family{"fem3", 3, Stencil::WholeCube, 3},   Family{"beam3", 3, Stencil::WholeCube, 3, 3},
    Family{"shell6", 2, Stencil::WholeCube, 6},
};

/// Along x, y and z; x varies fastest in the numbering.
using Triple = std::array<std::int32_t, 3>;

struct Recipe {
  Family family;
  Triple sides{1, 1, 1};
  bool laplace = false;
  bool shuffled = false;

  [[nodiscard]] std::int32_t rows() const { return sides[0] * sides[1] * sides[2] * family.unknownsPerNode; }
};

[[noreturn]] void refuse(std::string_view name, std::string_view cause) {
  throw InputError(fmt::format("gen:{}: {}", name, cause));
}

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Takes a size such as 64, 100k or 2m from the front of `text`, or gives 0. A double, so that no product overflows.
double consumeSize(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  double size = 0;
  std::from_chars(digits.begin(), digits.end(), size);
  if (consume(text, "k") || consume(text, "K")) return size * 1e3;
  if (consume(text, "m") || consume(text, "M")) return size * 1e6;
  return size;
}

Recipe parseRecipe(std::string_view name) {
  Recipe recipe{};
  std::string_view rest = name;
  recipe.shuffled = consume(rest, "shuffled-");
  recipe.laplace = consume(rest, "laplace-");
  recipe.shuffled = recipe.shuffled || consume(rest, "shuffled-");

  const auto* family = std::ranges::find(kFamilies, rest.substr(0, rest.find('-')), &Family::name);
  if (family == kFamilies.end())
    refuse(name,
           "no such generator; there are chain-N, 5pt-N, 7pt-N, 27pt-N, fem3-N, beam3-AxBxC and shell6-N, "
           "each also after shuffled- or laplace-");
  recipe.family = *family;
  rest.remove_prefix(family->name.size());

  const std::string usage = fmt::format("write {}-{} with positive whole numbers, which may end in k or m",
                                        family->name, family->sizes == 1 ? "N" : "AxBxC");
  double side = 0;
  double rows = family->unknownsPerNode;
  for (int axis = 0; axis < family->dimensions; ++axis) {
    if (axis < family->sizes) side = consume(rest, axis == 0 ? "-" : "x") ? consumeSize(rest) : 0;
    if (side == 0) refuse(name, usage);
    rows *= side;
    if (rows > kMaxDimension) refuse(name, fmt::format("too large; the limit is {} rows", kMaxDimension));
    recipe.sides[axis] = static_cast<std::int32_t>(side);
  }
  if (!rest.empty()) refuse(name, usage);
  return recipe;
}

/// A number in [-1, 1) that depends on the position alone, so that rows can be made in any order.
double randomValueAt(std::uint64_t row, std::uint64_t col) {
  std::uint64_t bits = (row << 32 | col) + 1;
  for (int round = 0; round < 2; ++round) {
    bits *= 0x9e3779b97f4a7c15;
    bits ^= bits >> 29;
  }
  return static_cast<double>(static_cast<std::int64_t>(bits) >> 11) * 0x1p-52;
}

class Grid {
 public:
  explicit Grid(const Recipe& recipe) : recipe_(recipe) {
    const auto reach = [&](int axis) { return axis < recipe.family.dimensions ? 1 : 0; };
    for (int z = -reach(2); z <= reach(2); ++z)
      for (int y = -reach(1); y <= reach(1); ++y)
        for (int x = -1; x <= 1; ++x)
          if (recipe.family.stencil == Stencil::WholeCube || x * x + y * y + z * z <= 1) steps_.push_back({x, y, z});
  }

  [[nodiscard]] std::int64_t entries() const {
    const auto [nx, ny, nz] = recipe_.sides;
    std::int64_t couplings = 0;
    for (const auto& [x, y, z] : steps_) couplings += std::int64_t{nx - x * x} * (ny - y * y) * (nz - z * z);
    return couplings * recipe_.family.unknownsPerNode * recipe_.family.unknownsPerNode;
  }

  /// Calls `emit(col, value)` for the entries of a row, before any shuffle, by ascending column.
  template <class Emit>
  void listRow(std::int32_t row, const Emit& emit) const {
    const auto [nx, ny, nz] = recipe_.sides;
    const int unknowns = recipe_.family.unknownsPerNode;
    const std::int32_t node = row / unknowns;
    const Triple at{node % nx, node / nx % ny, node / nx / ny};
    std::array<std::int32_t, 27> neighbours;
    int count = 0;
    for (const Triple& step : steps_) {
      const std::int32_t x = at[0] + step[0];
      const std::int32_t y = at[1] + step[1];
      const std::int32_t z = at[2] + step[2];
      if (x >= 0 && x < nx && y >= 0 && y < ny && z >= 0 && z < nz) neighbours[count++] = (z * ny + y) * nx + x;
    }
    for (const std::int32_t neighbour : std::span(neighbours).first(count))
      for (std::int32_t col = neighbour * unknowns; col < (neighbour + 1) * unknowns; ++col)
        emit(col, valueAt(row, col, count * unknowns));
  }

 private:
  [[nodiscard]] double valueAt(std::int32_t row, std::int32_t col, int rowLength) const {
    // Rows at the boundary keep the interior's diagonal, which makes the Laplacian definite.
    if (recipe_.laplace) return row == col ? static_cast<int>(steps_.size()) * recipe_.family.unknownsPerNode - 1 : -1;
    return row == col ? rowLength + randomValueAt(row, col) / 2 : randomValueAt(row, col);
  }

  Recipe recipe_;
  std::vector<Triple> steps_;
};

template <MatrixIndex I>
SparseMatrix<double, I> build(const Recipe& recipe, const Grid& grid) {
  const I n = recipe.rows();
  if (!recipe.shuffled)
    return gatherSegments<double>(n, n, Storage::Csr, [&](I row, const auto& emit) { grid.listRow(row, emit); });

  std::vector<std::int32_t> newNumbers(n);
  std::iota(newNumbers.begin(), newNumbers.end(), 0);
  std::shuffle(newNumbers.begin(), newNumbers.end(), std::mt19937(2));
  const std::vector<std::int32_t> oldNumbers = inverseOf(newNumbers);
  auto matrix = gatherSegments<double>(n, n, Storage::Csr, [&](I row, const auto& emit) {
    grid.listRow(oldNumbers[row], [&](std::int32_t col, double value) { emit(newNumbers[col], value); });
  });
  canonicalize(matrix);
  return matrix;
}

}  // namespace

AnyMatrix generateMatrix(std::string_view name) {
  const Recipe recipe = parseRecipe(name);
  const Grid grid(recipe);
  const bool narrow = std::in_range<std::int32_t>(grid.entries());
  const std::int64_t indexBytes = narrow ? 4 : 8;
  const std::int64_t bytes = grid.entries() * (8 + indexBytes) + recipe.rows() * indexBytes;
  const std::int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (bytes > memory)
    refuse(name, fmt::format("too large; its {} entries need {} GiB, and this machine has {} GiB of memory",
                             grid.entries(), bytes >> 30, memory >> 30));
  if (narrow) return build<std::int32_t>(recipe, grid);
  return build<std::int64_t>(recipe, grid);
}

}  // namespace lcd
