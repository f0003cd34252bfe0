// Tensors, ragged arrays, atomics and sorts.

#include <cmath>
#include <numeric>
#include <random>

#include "e2e_tests/harness.h"
#include "lcd/atomics.h"
#include "lcd/ragged.h"
#include "lcd/sort.h"

namespace lcd {
namespace {

using test::throwsWith;
using testing::ElementsAre;
using Doubles = std::vector<double>;
using Integers = std::vector<std::int32_t>;
using Longs = std::vector<std::int64_t>;

using Tensors = test::OnEveryTarget;
using RaggedArrays = test::OnEveryTarget;
using Atomics = test::OnEveryTarget;
using Sorts = test::OnEveryTarget;

Doubles counting(std::size_t size) {
  Doubles values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

TEST(TensorViews, PlaceElementsByOrderBaseAndSlice) {
  Doubles memory = counting(24);
  const TensorView<double, 3> rows(memory, {2, 3, 4});
  const TensorView<double, 3> fortran(memory, {2, 3, 4}, Order::ColumnMajor, 1);
  EXPECT_EQ(rows(1, 0, 2), 14);
  EXPECT_EQ(fortran(2, 1, 3), 13);
  EXPECT_EQ(rows.transposed()(2, 0, 1), 14);
  const TensorView<double, 2> plane = rows.slice(kAll, 2, Slice{1, 4, 2});
  EXPECT_EQ(plane.extent(1), 2);
  EXPECT_EQ(plane(1, 1), rows(1, 2, 3));
  EXPECT_EQ(fortran.slice(2, Slice{2}, 4)(2), fortran(2, 3, 4));
  EXPECT_EQ((TensorView<double, 2>(memory, {3, 2}, {7, 2})(2, 1)), 16);
  EXPECT_EQ((TensorView<double, 7>(memory, {1, 2, 1, 2, 3, 1, 2})(0, 1, 0, 1, 2, 0, 1)), 23);
}

TEST(TensorViews, RefuseWrongShapesAndBounds) {
  using Matrix = TensorView<double, 2>;
  Doubles memory(12);
  const Matrix view(memory, {3, 4}, Order::RowMajor, 1);
  const auto refuses = [](const std::string& text, const auto& action) {
    EXPECT_THAT([&] { std::ignore = action(); }, throwsWith<InputError>(text));
  };
  refuses("needs 15 elements, but its memory has 12", [&] { return Matrix(memory, {3, 5}); });
  refuses("an extent is negative", [&] { return Matrix(memory, {3, -1}); });
  refuses("its dimensions overlap", [&] { return Matrix(memory, {3, 3}, {2, 1}); });
  refuses("a stride is not positive", [&] { return Matrix(memory, {3, 3}, {0, 1}); });
  refuses("start at 0 or 1, not 2", [&] { return Matrix(memory, {3, 4}, Order::RowMajor, 2); });
  refuses("more than 2^48", [&] { return Matrix(memory, {1LL << 40, 1LL << 40}); });
  refuses("a view of rank 3 cannot be 3 x 4", [&] { return TensorView<double, 3>(memory, view.shape()); });
  refuses("index 0 is out of range for dimension 1, which has 4 elements counted from 1", [&] { return view(1, 0); });
  refuses("index 9 is out of range for dimension 1",
          [&] { return TensorView<double, 3>(memory, {2, 2, 2}).slice(1, 9, kAll); });
  refuses("has no dimension 2", [&] { return view.extent(2); });
  refuses("dimension 0 has no slice from 2 to 5", [&] { return view.slice(Slice{2, 5}, kAll); });
  refuses("has gaps", [&]() -> ArrayView<double> { return view.slice(kAll, 2); });
  refuses("device memory", [&] { return Matrix(onDevice(memory.data(), 12), {3, 4})(0, 0); });
  static_assert(!std::is_convertible_v<Matrix, TensorView<double, 3>>);
  static_assert(!std::is_invocable_v<In<double, 2>, Int>);
}

void smooth(In<double, 3> u, Out<double, 3> v) {
  const auto inside = [&](const char* name, int d, auto body) { loop(name, u.begin() + 1, u.end(d) - 1, body); };
  inside("i", 0, [&](Int i) {
    inside("j", 1, [&](Int j) {
      inside("k", 2, [&](Int k) { v(i, j, k) = u(i - 1, j, k) + 2 * u(i, j + 1, k) - 3 * u(i, j, k - 1); });
    });
  });
}

TEST(TensorLoops, GoThroughMemoryInOrderWhateverTheLayout) {
  // One CPU thread takes so few tasks, in the order in which a GPU's lanes would.
  const auto number = parallel(
      [](Out<double, 3> a, Out<double> counter) {
        loop("i", 0, a.extent(0), [&](Int i) {
          loop("j", 0, a.extent(1),
               [&](Int j) { loop("k", 0, a.extent(2), [&](Int k) { a(i, j, k) = atomicAdd(counter[0], 1); }); });
        });
      },
      {.device = Device(Target::Cpu)});
  for (const Order order : {Order::RowMajor, Order::ColumnMajor}) {
    for (const int swapped : {0, 1}) {
      Doubles memory(24), counter(1);
      number(TensorView<double, 3>(memory, {2, 3, 4}, order).transposed(0, swapped), counter);
      EXPECT_EQ(memory, counting(24));
    }
  }
}

TEST_P(Tensors, ANestRunsInEitherOrderAndBase) {
  const auto stencil = parallel(smooth, onTarget({.form = Form::Parallel}));
  const int nx = test::sizeFor(device(), 150, 5), ny = 67, nz = test::sizeFor(device(), 131, 31);
  for (const auto& [order, first] : {std::pair{Order::RowMajor, 0}, std::pair{Order::ColumnMajor, 1}}) {
    Tensor<double, 3> u(device(), {nx, ny, nz}, order, first), v(device(), {nx, ny, nz}, order, first);
    std::iota(u.onHost().data(), u.onHost().data() + u.size(), 0);
    stencil(u, v);
    const auto in = u.readOnHost(), out = v.readOnHost();
    int wrong = 0;
    for (int i = first; i < first + nx; ++i)
      for (int j = first; j < first + ny; ++j)
        for (int k = first; k < first + nz; ++k) {
          const bool inside = std::min({i, j, k}) > first && std::min({nx - i, ny - j, nz - k}) > 1 - first;
          wrong += out(i, j, k) != (inside ? in(i - 1, j, k) + 2 * in(i, j + 1, k) - 3 * in(i, j, k - 1) : 0);
        }
    EXPECT_EQ(wrong, 0);
  }
}

TEST_P(Tensors, StridedDescendingNestsWorkOnSlicesOfHostMemory) {
  const auto mark = parallel(
      [](Out<double, 2> a, Out<double> least, Out<std::int32_t> at) {
        loop("i", a.extent(0) - 1, -1, -2, [&](Int i) {
          loop("j", 0, a.extent(1), [&](Int j) {
            const Var key = a(i, j);
            when(key < least[0], [&] { least[0] = key, at[0] = i, at[1] = j; });
            a(i, j) = 10 * i + j;
          });
        });
      },
      onTarget({.form = Form::Parallel}));
  Doubles memory(15, 7), least{9};
  Integers at(2);
  memory[0] = memory[1 + 3 * 2] = memory[2 + 3 * 4] = 1;
  const TensorView<double, 2> all(memory, {3, 5}, Order::ColumnMajor);
  mark(all.slice(kAll, Slice{0, 5, 2}), least, at);
  EXPECT_THAT(memory, ElementsAre(0, 7, 20, 7, 7, 7, 1, 1, 21, 7, 7, 7, 2, 7, 22));
  // Row 2 comes first in serial order, though not in memory.
  EXPECT_THAT(at, ElementsAre(2, 2));
}

TEST_P(Tensors, ASweepOverAGridGetsAWavefront) {
  constexpr int kSide = 12;
  inEveryFormAndMode([](const Options& options) {
    const auto paths = parallel(
        [](Out<double, 2> u) {
          loop("i", 1, u.extent(0),
               [&](Int i) { loop("j", 1, u.extent(1), [&](Int j) { u(i, j) = u(i - 1, j) + u(i, j - 1); }); });
        },
        options);
    Tensor<double, 2> u(device(), {kSide, kSide});
    std::fill_n(u.onHost().data(), u.size(), 1);
    const auto plan = paths.plan(u);
    plan.run({}, u);
    EXPECT_EQ(u(kSide - 1, kSide - 1), 705432);  // 22 choose 11
    if (options.form == Form::Packed) EXPECT_LE(plan.statistics()->levels, 2 * kSide);
  });
}

TEST_P(Tensors, CopyOnlyWhenOneSideIsStale) {
  const auto add = parallel(
      [](In<double> x, Out<double, 1> y) { loop("i", 0, x.size(), [&](Int i) { y(i) += x[i]; }); }, onTarget());
  const std::size_t each = GetParam() == Target::Cpu ? 0 : 1;
  Tensor<double, 1> x(device(), {300}), y(device(), {300});
  x.onHost()(299) = 2;
  const auto stream = device().createStream();
  const auto plan = add.plan(x, y);
  for (int run = 0; run < 3; ++run) plan.run(*stream, x, y);
  EXPECT_EQ(y.transfers(), 0);
  EXPECT_EQ(y(299) + y(0) + x(299), 8);
  EXPECT_EQ(x.transfers(), each);
  EXPECT_EQ(y.transfers(), each);
  x.onHost()(299) = 1;
  plan.run(*stream, x, y);
  EXPECT_EQ(y(299), 7);
  EXPECT_EQ(x.transfers() + y.transfers(), 4 * each);
}

TEST_P(Tensors, ErrorsNameTheDimensionOrTheShape) {
  const auto shift = parallel(
      [](In<double, 2> a, Out<double, 2> b, Int by) {
        loop("i", 0, b.extent(0), [&](Int i) { loop("j", 0, b.extent(1), [&](Int j) { b(i, j) = a(i, j + by); }); });
      },
      onTarget({.argument_names = {"a", "b", "by"}}));
  Tensor<double, 2> a(device(), {3, 4}), b(device(), {3, 4}), other(device(), {4, 3});
  EXPECT_THAT([&] { shift(a, b, 1); }, throwsWith<InputError>("index 4 is out of range for dimension 1 of a"));
  EXPECT_THAT([&] { shift(a, b, -2); }, throwsWith<InputError>("index -2 is out of range for dimension 1 of a"));
  EXPECT_THAT([&] { shift(other, b, 0); }, throwsWith<InputError>("index 3 is out of range for dimension 1 of a"));
  EXPECT_THAT([&] { shift.plan(a, b, 0).run({}, a, other); },
              throwsWith<InputError>("b is 4 x 3 with strides 3, 1, counted from 0, but the plan was made for 3 x 4"));
  Tensor<double, 2> square(device(), {3, 3});
  EXPECT_THAT([&] { shift(square.onDevice().transposed(), square, 0); }, throwsWith<InputError>("a and b overlap"));
}

TEST_P(RaggedArrays, RowsOfFixedLengthsFillColumnsThatGrow) {
  const auto keepOdd = parallel(
      [](RaggedIn<double> rows, RaggedOut<double, Order::ColumnMajor> columns) {
        loop("i", 0, rows.lines(), [&](Int i) {
          loop("j", 0, rows.length(i),
               [&](Int j) { when(Int(rows(i, j)) % 2 == 1, [&] { columns.append(i, rows(i, j)); }); });
        });
      },
      onTarget({.form = Form::Parallel, .argument_names = {"rows", "columns"}}));
  const auto number = parallel(
      [](RaggedOut<double> rows, Int extra) {
        loop("i", 0, rows.lines(),
             [&](Int i) { loop("j", 0, rows.length(i) + extra, [&](Int j) { rows(i, j) += 10 * i + j; }); });
      },
      onTarget({.form = Form::Parallel, .argument_names = {"rows", "extra"}}));
  Ragged<double> rows(device(), Longs{2, 0, 41});
  auto columns = Ragged<double, Order::ColumnMajor>::withRoomFor(device(), Longs{1, 1, 30});
  rows.onHost(2)(0) = 1;
  columns.append(1, 5);
  number(rows, 0);
  keepOdd(rows, columns);
  EXPECT_EQ(rows(2, 40), 60);
  EXPECT_THAT((Longs{columns.length(0), columns.length(1), columns.length(2)}), ElementsAre(1, 1, 21));
  EXPECT_THAT((Doubles{columns(0, 0), columns(0, 1), columns(0, 2), columns(20, 2)}), ElementsAre(1, 5, 21, 59));

  EXPECT_THAT([&] { keepOdd(rows, columns); }, throwsWith<LoopFailure>("no room left in line 0"));
  EXPECT_THAT([&] { columns.append(1, 0); }, throwsWith<InputError>("no room left in line 1"));
  EXPECT_THAT([&] { number(rows, 1); }, throwsWith<InputError>("index 2 is out of range for dimension 1 of rows"));
  EXPECT_THAT([&] { return rows(0, 2); }, throwsWith<InputError>("index 2 is out of range"));
  EXPECT_THAT([&] { Ragged<double>(device(), Longs{1, -1}); }, throwsWith<InputError>("line 1"));
}

TEST_P(Atomics, AHistogramNeedsNoneWrittenOut) {
  const auto histogram = parallel(
      [](In<double> x, Out<std::int32_t> counts) { loop("i", 0, x.size(), [&](Int i) { ++counts[Int(x[i]) % 3]; }); },
      onTarget({.form = Form::Parallel}));
  Integers counts(3);
  histogram(counting(5000), counts);
  EXPECT_THAT(counts, ElementsAre(1667, 1667, 1666));
}

TEST_P(Atomics, AssemblyIsAtomicOnlyIfBitsMayVary) {
  constexpr int kElements = 500;
  Tensor<std::int32_t, 2> nodes(device(), {kElements, 2});
  for (int k = 0; k < 2 * kElements; ++k) nodes.onHost()(k / 2, k % 2) = k % 2 ? k / 2 % 4 : 4;
  for (const bool deterministic : {true, false}) {
    const auto assemble = parallel(
        [](Pattern<std::int32_t, 2> corners, Out<double> load) {
          loop("e", 0, corners.extent(0), [&](Int e) { loop("c", 0, 2, [&](Int c) { load[corners(e, c)] += 0.5; }); });
        },
        onTarget({.deterministic = deterministic}));
    Doubles load(5);
    const auto plan = assemble.plan(nodes, load);
    plan.run({}, load);
    EXPECT_THAT(load, ElementsAre(62.5, 62.5, 62.5, 62.5, 250));
    EXPECT_EQ(plan.schedule().form == Form::Parallel, !deterministic);
  }
}

TEST_P(Atomics, ExplicitOnesGiveTheOldValue) {
  static constexpr int kTasks = 1000;
  const auto all = parallel(
      [](Out<std::int64_t> counter, Out<double> reals, Out<std::int32_t> owner, Out<double, 2> seen) {
        loop("i", 0, kTasks, [&](Int i) {
          seen(0, i) = atomicAdd(counter[0], 1);
          seen(1, i) = atomicExchange(reals[0], i + 1);
          seen(2, i) = atomicCompareExchange(owner[i % 10], 0, i + 1) == 0;
          atomicAdd(reals[1], 0.25);
          atomicMin(reals[2], 3 - i);
          atomicMax(counter[1], i);
        });
      },
      onTarget());
  Longs counter(2);
  Doubles reals(3), seen(std::size_t{3} * kTasks);
  Integers owner(10);
  all(counter, reals, owner, {seen, {3, kTasks}});
  EXPECT_THAT(counter, ElementsAre(kTasks, kTasks - 1));
  EXPECT_THAT(reals, ElementsAre(testing::_, 250, -996));
  const auto row = [&](std::ptrdiff_t k) {
    return Doubles(seen.begin() + k * kTasks, seen.begin() + (k + 1) * kTasks);
  };
  Doubles exchanged = row(1);
  exchanged.push_back(reals[0]);
  EXPECT_THAT(row(0), testing::WhenSorted(counting(kTasks)));
  EXPECT_THAT(exchanged, testing::WhenSorted(counting(kTasks + 1)));
  EXPECT_EQ(std::ranges::count(row(2), 1), 10);
  for (const int winner : owner) EXPECT_EQ(row(2).at(winner - 1), 1);
}

TEST_P(Atomics, AreRefusedWhereTheyWouldNotBeSafe) {
  const auto mixed = [](Out<double> x) { loop("i", 0, 9, [&](Int i) { atomicAdd(x[0], x[i]); }); };
  EXPECT_THAT([&] { parallel(mixed, onTarget()); }, throwsWith<InputError>("this access must be atomic too"));
  const auto ordered = [](Out<double> x, Out<double> y) {
    loop("i", 2, 9, [&](Int i) { y[i] = y[i - 2] + atomicAdd(x[0], 1); });
  };
  Doubles x(1), y(9);
  EXPECT_THAT([&] { parallel(ordered, onTarget())(x, y); }, throwsWith<InputError>("which the atomic operation at"));
  EXPECT_THAT([&] { parallel(ordered, onTarget({.form = Form::Direct}))(x, y); },
              throwsWith<InputError>("needs the parallel form"));
}

TEST(ParallelForm, CompilesForGpusThatAreAbsent) {
  const auto everything = [](In<double, 2> a, Out<double> sums, Out<float> cells) {
    Var running = 0.0;
    loop("row", 0, a.extent(0), [&](Int i) { loop("j", 0, i, [&](Int j) { cells[0] += Var<float>(a(i, j)); }); });
    loop("scan", 0, sums.size(), [&](Int i) { sums[i] = running += a(i, 0); });
    loop("swap", 0, sums.size(), [&](Int i) { atomicCompareExchange(cells[1], atomicMax(cells[2], i), 1); });
  };
  for (const auto& [target, arch, exchange] :
       {std::tuple{Target::Cuda, "sm_75", "shfl.sync"}, std::tuple{Target::Hip, "gfx90a", "ds_bpermute"},
        std::tuple{Target::Hip, "gfx1100", "ds_bpermute"}}) {
    const auto plan = parallel(everything, {.device = Device::described(target, arch)})
                          .plan({ofSize<double>(10'000), {100, 100}}, ofSize<double>(100), ofSize<float>(3));
    EXPECT_THAT(plan.emit(Stage::Asm), testing::HasSubstr(exchange)) << arch;
  }
}

TEST_P(Sorts, KeepEqualKeysInOrderAndNaNsLast) {
  std::minstd_rand random;
  for (const int n : {0, 1, 2, 7, 64, test::sizeFor(device(), 100'003, 333)}) {
    Doubles keys(n);
    for (double& key : keys) key = random() % 20 ? static_cast<double>(random() % 50) - 25 : NAN;
    Integers wanted(n);
    std::iota(wanted.begin(), wanted.end(), 0);
    DeviceArray<double> sortedKeys(device(), keys);
    DeviceArray<std::int32_t> origins(device(), wanted);
    const auto rank = [](double key) { return std::isnan(key) ? 99 : key; };
    std::ranges::sort(wanted, {}, [&](int k) { return std::pair(rank(keys[k]), k); });
    stableSort<double, std::int32_t>(device(), sortedKeys, origins);
    EXPECT_TRUE(origins.toHost() == wanted) << n;
    EXPECT_TRUE(std::ranges::is_sorted(sortedKeys.toHost(), {}, rank)) << n;
  }
}

TEST_P(Sorts, TakeKeysAloneOnEitherSide) {
  Longs keys{8, -1, 2, 9, 10, 3, 4, 1, 6, 7, 2};
  DeviceArray<std::int64_t> remote(device(), keys);
  stableSort<std::int64_t>(device(), keys);
  stableSort<std::int64_t>(device(), remote);
  EXPECT_THAT(keys, ElementsAre(-1, 1, 2, 2, 3, 4, 6, 7, 8, 9, 10));
  EXPECT_EQ(remote.toHost(), keys);
  Doubles values(3);
  EXPECT_THAT(([&] { stableSort<std::int64_t, double>(device(), keys, values); }),
              throwsWith<InputError>("11 keys with 3 values"));
}

LCD_TEST_ON_EVERY_TARGET(Tensors);
LCD_TEST_ON_EVERY_TARGET(RaggedArrays);
LCD_TEST_ON_EVERY_TARGET(Atomics);
LCD_TEST_ON_EVERY_TARGET(Sorts);

}  // namespace
}  // namespace lcd
