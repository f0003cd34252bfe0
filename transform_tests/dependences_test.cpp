#include "transform_tests/helpers.h"

namespace lcd::test {
namespace {

const std::vector<int> kIdentity{0, 1, 2, 3};

/// Plans a loop over an index array and a vector of four elements.
auto planIndexed(auto function, Options options = {}, const std::vector<int>& indices = kIdentity) {
  options.argument_names = {"at", "x"};
  return parallel(function, onGpu(options)).plan(indices, ofSize<double>(4));
}

std::string dependencesOf(const PlanBase& plan) { return plan.emit(Stage::Dependences); }

const auto kIndependent = HasSubstr("no task waits for another");

TEST(Dependences, ReadingAnEarlierIterationsElementIsFlow) {
  constexpr int kLine = __LINE__;
  const auto plan = planIndexed([](Indices, Out<double> x) {
    loop("i", 1, 4, [&](Int i) {
      const Var before = x[i - 1];
      x[i] = sqrt(before);
    });
  });
  EXPECT_THAT(plan.explain(),
              HasSubstr("flow on x: write at " + lineAt(kLine + 4) + ", then read at " + lineAt(kLine + 3)));
  EXPECT_THAT(dependencesOf(plan), AllOf(Not(HasSubstr("anti on")), Not(HasSubstr("output on"))));
}

TEST(Dependences, ReadingALaterIterationsElementIsAnti) {
  constexpr int kLine = __LINE__;
  const auto plan = planIndexed([](Indices, Out<double> x) {
    loop("i", 0, 3, [&](Int i) {
      const Var after = x[i + 1];
      x[i] = sqrt(after);
    });
  });
  EXPECT_THAT(plan.explain(),
              HasSubstr("anti on x: read at " + lineAt(kLine + 3) + ", then write at " + lineAt(kLine + 4)));
  EXPECT_THAT(dependencesOf(plan), AllOf(Not(HasSubstr("flow on")), Not(HasSubstr("output on"))));
}

TEST(Dependences, WritingAnElementTwiceIsOutput) {
  constexpr int kLine = __LINE__;
  const auto plan = planIndexed([](Indices, Out<double> x) {
    loop("i", 0, 3, [&](Int i) {
      x[i] = 1;
      x[i + 1] = 2;
    });
  });
  EXPECT_THAT(plan.explain(),
              HasSubstr("output on x: write at " + lineAt(kLine + 4) + ", then write at " + lineAt(kLine + 3)));
  EXPECT_EQ(occurrences(dependencesOf(plan), " on x:"), 1);
}

TEST(Dependences, EvenAndOddElementsNeverMeet) {
  const auto plan =
      planIndexed([](Indices, Out<double> x) { loop("i", 0, 2, [&](Int i) { x[2 * i] = x[3 - 2 * i]; }); });
  EXPECT_THAT(dependencesOf(plan), kIndependent);
}

TEST(Reductions, CscUpdatesAreAReductionAndTheRestIsOrdering) {
  const auto plan = planSolve(solveCsc, lowerOf("5pt-4", Storage::Csc),
                              onGpu({.function_props = {triangularity("Ap", "Ai", Side::Upper),
                                                        segmented_monotonically_increasing("Ap", "Ai")}}));
  const std::string report = dependencesOf(plan);
  EXPECT_EQ(occurrences(report, "reduction (sum) on x: update"), 1) << report;
  EXPECT_THAT(report, testing::ContainsRegex("flow on x: update at [^,]*, then read"));
  EXPECT_THAT(report, Not(HasSubstr("anti on")));
}

/// The dependences of a loop that does `x[at[i]] = combine(x[at[i]], i)`.
std::string scatterWith(const std::function<Var<double>(Var<double>, Var<double>)>& combine, Options options = {}) {
  const auto scatter = [&](Indices at, Out<double> x) {
    loop("i", 0, 4, [&](Int i) { x[at[i]] = combine(x[at[i]], i); });
  };
  return dependencesOf(planIndexed(scatter, std::move(options)));
}

TEST(Reductions, SumProductMinAndMaxAreRecognised) {
  EXPECT_THAT(scatterWith([](auto x, auto term) { return term + x; }), HasSubstr("reduction (sum"));
  EXPECT_THAT(scatterWith([](auto x, auto term) { return x - term; }), HasSubstr("reduction (sum"));
  EXPECT_THAT(scatterWith([](auto x, auto term) { return x * term; }), HasSubstr("reduction (product"));
  EXPECT_THAT(scatterWith([](auto x, auto term) { return min(x, term); }), HasSubstr("reduction (min"));
  EXPECT_THAT(scatterWith([](auto x, auto term) { return max(term, x); }), HasSubstr("reduction (max"));
}

TEST(Reductions, UpdatesThatDoNotCommuteAreOrdering) {
  const auto ordering = AllOf(HasSubstr("flow on x"), Not(HasSubstr("reduction (")));
  EXPECT_THAT(scatterWith([](auto x, auto term) { return term - x; }), ordering);
  EXPECT_THAT(scatterWith([](auto x, auto term) { return 2 * x + term; }), ordering);
  EXPECT_THAT(scatterWith([](auto x, auto term) { return x + x * term; }), ordering);
}

TEST(Reductions, RealSumsAreAtomicOnlyWhenRepeatableBitsAreWaived) {
  const auto add = [](auto x, auto term) { return x + term; };
  EXPECT_THAT(scatterWith(add), AllOf(Not(HasSubstr("atomic")), Not(kIndependent)));
  EXPECT_THAT(scatterWith(add, {.deterministic = false}), AllOf(HasSubstr("atomic"), kIndependent));
}

/// Expects `dependence` in the report without the last of the properties, and not with it.
void expectLastRemoves(const std::string& dependence, std::vector<Property> properties,
                       const std::function<PlanBase(const Options&)>& plan) {
  EXPECT_THAT(dependencesOf(plan({.function_props = properties})), Not(HasSubstr(dependence)));
  properties.pop_back();
  EXPECT_THAT(dependencesOf(plan({.function_props = properties})), HasSubstr(dependence));
}

TEST(Properties, IncreasingOffsetsKeepSegmentsApart) {
  const auto number = [](Indices at, Out<double> x) {
    loop("i", 0, at.size() - 1, [&](Int i) { loop("j", at[i], at[i + 1], [&](Int j) { x[j] = i; }); });
  };
  expectLastRemoves("output on x", {monotonically_increasing("at")},
                    [&](const Options& options) { return planIndexed(number, options); });
}

TEST(Properties, APermutationWritesEachElementOnce) {
  const auto permute = [](Indices at, Out<double> x) { loop("i", 0, 4, [&](Int i) { x[at[i]] = i; }); };
  expectLastRemoves("output on x", {permutation("at")},
                    [&](const Options& options) { return planIndexed(permute, options); });
}

TEST(Properties, ATriangularArrayRulesOutTheOtherDirection) {
  const auto inherit = [](Indices at, Out<double> x) { loop("i", 0, 4, [&](Int i) { x[i] = x[at[i]] / 2; }); };
  const auto plan = [&](const Options& options) { return planIndexed(inherit, options); };
  expectLastRemoves("anti on x", {triangularity("at", Side::Lower)}, plan);
  expectLastRemoves("flow on x", {triangularity("at", Side::Upper)}, plan);
}

TEST(Properties, ASizeLimitsWhatTriangularityProves) {
  const auto reportWithExtraRows = [](int extra) {
    const auto inherit = [&](Indices at, Out<double> x, Int n) {
      loop("i", 0, n + extra, [&](Int i) { x[i] = x[at[i]] / 2; });
    };
    const Options options = onGpu({.function_props = {triangularity(0, Side::Lower, 2)}});
    return dependencesOf(parallel(inherit, options).plan(kIdentity, ofSize<double>(4), 2));
  };
  EXPECT_THAT(reportWithExtraRows(0), Not(HasSubstr("anti on")));
  EXPECT_THAT(reportWithExtraRows(2), HasSubstr("anti on"));
}

TEST(Properties, ATriangularMatrixReadsNoLaterRow) {
  expectLastRemoves("anti on x", {triangularity("Ap", "Ai", Side::Lower)},
                    [](const Options& options) { return planSolve(solveCsr, lowerOf("5pt-4"), onGpu(options)); });
}

TEST(Properties, SortedRowsAndTheDiagonalsPositionBoundTheEntriesBeforeIt) {
  const auto solveLowerPart = [](Indices Ap, Indices Ai, Indices diagonal, Out<double> x) {
    loop("i", 0, diagonal.size(), [&](Int i) {
      Var sum = 1.0;
      loop("j", Ap[i], diagonal[i], [&](Int j) { sum += x[Ai[j]]; });
      x[i] = sum;
    });
  };
  const auto plan = [&](const Options& options) { return planIlu(solveLowerPart, generated("5pt-4"), onGpu(options)); };
  expectLastRemoves("anti on", {diagonal_positions(0, 1, 2), segmented_monotonically_increasing(0, 1)}, plan);
  expectLastRemoves("anti on", {segmented_monotonically_increasing(0, 1), diagonal_positions(0, 1, 2)}, plan);
}

TEST(Properties, SortedColumnsLetLanesScatterUnchecked) {
  expectLastRemoves("the inspector checks the lanes", {segmented_monotonically_increasing("Ap", "Ai")},
                    [](Options options) {
                      options.thread_map = "j";
                      return planSolve(solveCsc, lowerOf("5pt-4", Storage::Csc), onGpu(options));
                    });
}

TEST(ProofEffort, WhenZ3AnswersUnknownASnapshotOrTheInspectorDoesTheWork) {
  const Matrix L = lowerOf("5pt-4");
  Options options = onGpu({.function_props = {triangularity("Ap", "Ai", Side::Lower)}, .form = Form::Direct});
  const auto proved = planSolve(solveCsr, L, options);
  EXPECT_THAT(proved.explain(),
              AllOf(HasSubstr(" 0 unknown"), HasSubstr("needs no inspector"), Not(HasSubstr("snapshot"))));
  EXPECT_EQ(proved.statistics(), std::nullopt);

  options.proof_effort = 1;
  const auto unproved = planSolve(solveCsr, L, options);
  EXPECT_THAT(unproved.explain(), AllOf(testing::ContainsRegex("[1-9][0-9]* unknown"), HasSubstr("anti on x"),
                                        HasSubstr("elements of x come from a snapshot")));
  options.dependence_protocol = DependenceProtocol::Flags;
  EXPECT_EQ(planSolve(solveCsr, L, options).statistics(),
            (GraphStatistics{.tasks = 16, .edges = 24, .levels = 7, .widest_level = 4}));
}

TEST(Products, StridesAndFlattenedSubscriptsAreProvedWithoutNonlinearArithmetic) {
  const auto rows = [](const Int& width, const Out<double>& x) {
    loop("i", 0, 10,
         [&](const Int& i) { loop("j", 1, width, [&](const Int& j) { x[i * width + j] *= x[i * width + j - 1]; }); });
  };
  const auto overlapping = [](const Int& width, const Out<double>& x) {
    loop("i", 0, 10, [&](const Int& i) { loop("j", 0, width + 1, [&](const Int& j) { x[i * width + j] = i; }); });
  };
  const Options direct = onGpu({.form = Form::Direct});
  EXPECT_FALSE(parallel(rows, direct).plan(4, ofSize<double>(41)).statistics());
  EXPECT_EQ(parallel(overlapping, direct).plan(4, ofSize<double>(41)).statistics().value().levels, 10);
}

}  // namespace
}  // namespace lcd::test
