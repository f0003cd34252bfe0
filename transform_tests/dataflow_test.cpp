// How the packed form turns a loop's values into nodes.

#include "dag/dataflow.h"

#include "dag/fusion.h"
#include "transform_tests/helpers.h"

namespace lcd::test {
namespace {

GraphStatistics graphOf(auto function, std::size_t inputs) {
  const auto loop = parallel(function, onGpu({.form = Form::Packed}));
  return loop.plan(ofSize<double>(inputs), ofSize<double>(2)).statistics().value();
}

void scatterAndRoot(In<double> terms, Out<double> x) {
  loop("i", 0, terms.size(), [&](Int i) { x[0] += terms[i]; });
  loop("finish", 0, 1, [&](Int i) { x[i] = sqrt(x[i]); });
}

TEST(Dataflow, AChainOfUpdatesAndItsConsumerAreOneNode) {
  EXPECT_EQ(graphOf(scatterAndRoot, dag::Dataflow::kMaxTerms), (GraphStatistics{1, 0, 1, 1}));
}

TEST(Dataflow, ALongFoldIsSplitIntoPiecesThatRunTogether) {
  const GraphStatistics graph = graphOf(scatterAndRoot, 20 * dag::Dataflow::kMaxTerms);
  EXPECT_GE(graph.widest_level, 20);
  EXPECT_LE(graph.levels, 4);
}

TEST(Dataflow, APartialSumThatIsKeptEndsItsChain) {
  const auto keepHalfway = [](In<double> terms, Out<double> x) {
    loop("i", 0, terms.size(), [&](Int i) {
      x[0] += terms[i];
      when(i == 4, [&] { x[1] = sqrt(x[0]); });
    });
  };
  EXPECT_EQ(graphOf(keepHalfway, 10), (GraphStatistics{3, 2, 2, 2}));
}

TEST(Dataflow, OverwrittenValuesAreNotComputed) {
  const auto overwrite = [](In<double> values, Out<double> x) {
    loop("i", 0, values.size(), [&](Int i) { x[i % 2] = sqrt(values[i]); });
  };
  EXPECT_EQ(graphOf(overwrite, 100), (GraphStatistics{2, 0, 1, 2}));
}

TEST(Dataflow, ALimitSaysWhatIsTooLarge) {
  const auto addArrays = [](int count, std::size_t size) {
    dag::ElementSpace elements;
    for (int array = 0; array < count; ++array) elements.add(size, ScalarType::Float, false);
  };
  EXPECT_THAT([&] { addArrays(1, 1 << 30); }, refusedWith("elements in an array"));
  EXPECT_THAT([&] { addArrays(4, 1 << 29); }, refusedWith("elements in all arrays together"));
  EXPECT_THAT([] { dag::checkRecordable(std::vector<dag::FormulaShape>(257)); },
              refusedWith("the function is too large: over 256 formulas"));
}

}  // namespace
}  // namespace lcd::test
