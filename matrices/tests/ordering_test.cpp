#include "lcd/ordering.h"

#include <gmock/gmock.h>

#include "lcd/error.h"
#include "lcd/load_matrix.h"
#include "lcd/matrix_facts.h"
#include "lcd/matrix_operations.h"

namespace lcd {
namespace {

using Matrix = SparseMatrix<>;

Matrix reordered(const Matrix& a, Ordering ordering) { return permuted(a, orderOf(patternOf(a), ordering)); }

int bandwidthOf(const Matrix& a) {
  int widest = 0;
  for (int row = 0; row < a.rows; ++row)
    for (const int col : patternOf(a).segment(row)) widest = std::max(widest, std::abs(row - col));
  return widest;
}

TEST(Orderings, RenumberRowsAndColumnsAlike) {
  const Matrix unsymmetric = strictTriangleOf(loadMatrix("gen:27pt-3"), Triangle::Upper);
  const Matrix empty{.rows = 3, .cols = 3, .offsets = {0, 0, 0, 0}};
  for (const Matrix& a : {unsymmetric, withStorage(unsymmetric, Storage::Csc), empty, Matrix()}) {
    for (const Ordering ordering : kOrderings) {
      SCOPED_TRACE(nameOf(ordering));
      const std::vector<int> order = orderOf(patternOf(a), ordering);
      const std::vector<int> places = inverseOf(order);
      const std::vector<double> x(places.begin(), places.end());
      std::vector<double> renumberedX(a.rows);
      for (int k = 0; k < a.rows; ++k) renumberedX[k] = k;
      const std::vector<double> product = multiply(permuted(a, order), renumberedX);
      for (int k = 0; k < a.rows; ++k) EXPECT_NEAR(product[k], multiply(a, x)[order[k]], 1e-12);
    }
  }
}

TEST(Orderings, ReverseCuthillMcKeeRecoversTheBandOfAShuffledGrid) {
  EXPECT_EQ(bandwidthOf(reordered(loadMatrix("gen:shuffled-chain-50"), Ordering::ReverseCuthillMcKee)), 1);
  EXPECT_LE(bandwidthOf(reordered(loadMatrix("gen:shuffled-5pt-20"), Ordering::ReverseCuthillMcKee)), 21);
}

TEST(Orderings, MulticolouringLeavesALevelForEachColour) {
  EXPECT_EQ(factsOf(reordered(loadMatrix("gen:5pt-9"), Ordering::Multicolor)).levels, 2);
  EXPECT_EQ(factsOf(reordered(loadMatrix("gen:27pt-5"), Ordering::Multicolor)).levels, 8);
}

TEST(Orderings, ASeedPicksTheRandomOrder) {
  const Matrix a = loadMatrix("gen:chain-50");
  EXPECT_EQ(orderOf(patternOf(a), Ordering::Random, 1), orderOf(patternOf(a), Ordering::Random, 1));
  EXPECT_NE(orderOf(patternOf(a), Ordering::Random, 1), orderOf(patternOf(a), Ordering::Random, 2));
}

TEST(Orderings, RefuseWhatIsNoPermutation) {
  EXPECT_THAT([] { return permuted(loadMatrix("gen:chain-3"), {0, 2, 2}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("element 2 of the order is 2")));
}

}  // namespace
}  // namespace lcd
