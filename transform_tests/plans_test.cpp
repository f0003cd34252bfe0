// Loops that mean the same get the same graph and schedule.

#include "transform_tests/helpers.h"

namespace lcd::test {
namespace {

void solveRenamed(Indices starts, Indices columns, Fixed<double> values, In<double> rhs, Out<double> y) {
  loop("row", 0, y.size(), [&](Int row) {
    Var rest = rhs[row];
    loop("entry", starts[row], starts[row + 1] - 1, [&](Int entry) { rest -= values[entry] * y[columns[entry]]; });
    y[row] = rest / values[starts[row + 1] - 1];
  });
}

void solveReordered(Indices Ap, Indices Ai, Fixed<double> Ax, In<double> b, Out<double> x) {
  loop("i", 0, x.size(), [&](Int i) {
    const Int last = Ap[1 + i] - 1;
    const Var pivot = Ax[last];
    Var sum = b[i];
    loop("j", Ap[i], last, [&](Int j) {
      const Var known = x[Ai[j]];
      sum = sum - known * Ax[j];
    });
    x[i] = sum / pivot;
  });
}

Var<double> minusDot(Var<double> start, In<double> values, Indices indices, In<double> x, Int begin, Int end) {
  loop("k", begin, end, [&](Int k) { start -= values[k] * x[indices[k]]; });
  return start;
}

void solveWithHelpers(Indices Ap, Indices Ai, Fixed<double> Ax, In<double> b, Out<double> x) {
  const auto diagonalOf = [&](Int i) { return Ap[i + 1] - 1; };
  loop("i", 0, x.size(), [&](Int i) { x[i] = minusDot(b[i], Ax, Ai, x, Ap[i], diagonalOf(i)) / Ax[diagonalOf(i)]; });
}

TEST(SamePlan, NamesStatementOrderAndHelperFunctionsDoNotMatter) {
  const Matrix L = lowerOf("27pt-8");
  for (const Options& options : {onGpu(), onGpu({.form = Form::Direct}),
                                 onGpu({.function_props = {triangularity(0, 1, Side::Lower)}, .expected_runs = 1})}) {
    const auto original = planSolve(solveCsr, L, options);
    for (const auto variant : {solveRenamed, solveReordered, solveWithHelpers}) {
      const auto plan = planSolve(variant, L, options);
      EXPECT_EQ(plan.schedule(), original.schedule());
      EXPECT_EQ(plan.statistics(), original.statistics());
      EXPECT_EQ(plan.bytes(), original.bytes());
    }
  }
}

TEST(SamePlan, CsrAndCscPackToOneNodePerRow) {
  const Matrix L = lowerOf("7pt-6");
  const auto byRows = planSolve(solveCsr, L, onGpu({.form = Form::Packed}));
  const auto byColumns = planSolve(solveCsc, withStorage(L, Storage::Csc), onGpu({.form = Form::Packed}));
  EXPECT_EQ(byRows.statistics(), (GraphStatistics{L.rows, L.entries() - L.rows, 16, 27}));
  EXPECT_EQ(byColumns.statistics(), byRows.statistics());
  EXPECT_EQ(byColumns.schedule(), byRows.schedule());
}

TEST(Scratch, Ilu0WithAMarkerArrayIsAsShallowAsTheMerge) {
  const Matrix A = generated("shuffled-27pt-5");
  for (const Form form : {Form::Direct, Form::Packed}) {
    SCOPED_TRACE(toString(form));
    const auto levelsOf = [&](auto ilu) { return planIlu(ilu, A, onGpu({.form = form})).statistics().value().levels; };
    const std::int64_t levels = levelsOf(iluByMerge);
    EXPECT_LT(levels, A.rows);
    EXPECT_EQ(levelsOf(iluByMarker), levels);
  }
}

TEST(Scratch, ADenseWorkRowAddsNoEdges) {
  const Matrix A = generated("shuffled-27pt-5");
  const auto graphOf = [&](auto ilu, Form form) { return planIlu(ilu, A, onGpu({.form = form})).statistics().value(); };
  EXPECT_EQ(graphOf(iluByWorkRow, Form::Direct).edges, strictTriangleOf(A, Triangle::Lower).entries());
  EXPECT_EQ(graphOf(iluByWorkRow, Form::Packed).levels, graphOf(iluByMerge, Form::Packed).levels);
}

TEST(Scratch, OnlyScratchThatEveryTaskRestoresIsPrivate) {
  const auto edgesIfRestoredBelow = [](int limit) {
    const auto borrow = [](Out<double> x, Int restoring) {
      const Array<double> scratch(1);
      loop("i", 0, x.size(), [&](Int i) {
        x[i] = scratch[0];
        scratch[0] = 1;
        when(i < restoring, [&] { scratch[0] = 0; });
      });
    };
    return parallel(borrow, onGpu({.form = Form::Direct})).plan(ofSize<double>(8), limit).statistics().value().edges;
  };
  EXPECT_EQ(edgesIfRestoredBelow(8), 0);
  EXPECT_EQ(edgesIfRestoredBelow(5), 7);
}

TEST(PackedForm, AntiDependencesVanish) {
  const auto shift = [](Out<double> x) { loop("i", 0, x.size() - 1, [&](Int i) { x[i] = x[i + 1] / 2; }); };
  const auto levelsWith = [&](const Options& options) {
    return parallel(shift, onGpu(options)).plan(ofSize<double>(20)).statistics().value().levels;
  };
  EXPECT_EQ(levelsWith({.dependence_protocol = DependenceProtocol::Flags}), 19);
  EXPECT_LE(levelsWith({.form = Form::Packed}), 2);
}

/// Expects the direct form, and `line` in the explanation and in the refusal of the packed form.
void expectNoPackedForm(auto function, const std::string& line) {
  const auto planWith = [&](Form form) { return parallel(function, onGpu({.form = form})).plan(ofSize<double>(8)); };
  const auto plan = planWith(Form::Auto);
  EXPECT_EQ(plan.schedule().form, Form::Direct);
  EXPECT_THAT(plan.explain(), HasSubstr("no packed form: " + line));
  EXPECT_THAT([&] { planWith(Form::Packed); }, testing::ThrowsMessage<InputError>(testing::StartsWith(line)));
}

TEST(PackedForm, TheLineOfAnIndexThatDependsOnValuesRulesItOut) {
  constexpr int kLine = __LINE__;
  const auto chase = [](Out<double> x) {
    loop("i", 0, x.size(), [&](Int i) {
      const Int next = Int(x[i]);
      x[next] = 1;
    });
  };
  expectNoPackedForm(chase, lineAt(kLine + 4));
}

TEST(PackedForm, TheLineOfALoopThatDependsOnValuesRulesItOut) {
  constexpr int kLine = __LINE__;
  const auto halve = [](Out<double> x) {
    loop("i", 1, x.size(), [&](Int i) {
      Var value = x[i - 1];
      loopWhile([&] { return value > 1; }, [&] { value /= 2; });
      x[i] = value;
    });
  };
  expectNoPackedForm(halve, lineAt(kLine + 4));
}

TEST(PackedForm, ABranchOnValuesDoesNotRuleItOut) {
  const auto clamp = [](Out<double> x) {
    loop("i", 1, x.size(), [&](Int i) { when(x[i - 1] > x[i], [&] { x[i] = x[i - 1]; }); });
  };
  EXPECT_EQ(parallel(clamp, onGpu()).plan(ofSize<double>(8)).schedule().form, Form::Packed);
}

}  // namespace
}  // namespace lcd::test
