#include <complex>
#include <thread>

#include "e2e_tests/harness.h"
#include "lcd/lcd.h"

namespace lcd::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;
using Vector = std::vector<double>;

lcd_array host(const Vector& v) { return lcd_on_host(v.data(), v.size(), LCD_DOUBLE); }
lcd_array host(const std::vector<int>& v) { return lcd_on_host(v.data(), v.size(), LCD_INT32); }
lcd_array onGpu(const DeviceArray<double>& v) { return lcd_on_device(v.data(), v.size(), LCD_DOUBLE); }
lcd_array onGpu(const DeviceArray<int>& v) { return lcd_on_device(v.data(), v.size(), LCD_INT32); }

auto isNear(const Vector& expected) { return Pointwise(DoubleNear(1e-7), expected); }

#define ASSERT_OK(call) ASSERT_EQ(call, LCD_SUCCESS) << lcd_last_error()

void expectFailure(lcd_status actual, lcd_status expected, const std::string& text, std::int64_t row = -1) {
  EXPECT_STREQ(lcd_status_name(actual), lcd_status_name(expected));
  EXPECT_THAT(lcd_last_error(), HasSubstr(text));
  EXPECT_EQ(lcd_last_error_row(), row) << lcd_last_error();
}

/// The rows are (4 2 0), (2 5 2) and (0 2 5). Its L L^T has 2 on the diagonal and 1 below it.
struct Tridiagonal {
  Tridiagonal(const Tridiagonal&) = delete;
  Tridiagonal& operator=(const Tridiagonal&) = delete;
  Tridiagonal() = default;
  ~Tridiagonal() { lcd_destroy(solver); }

  [[nodiscard]] lcd_matrix matrix() const { return {3, 3, host(offsets), host(indices), host(values), LCD_CSR, base}; }
  void countFromOne() {
    base = 1;
    for (int& offset : offsets) ++offset;
    for (int& index : indices) ++index;
  }
  lcd_status createLower(const lcd_matrix& a, lcd_stream stream = nullptr) {
    lcd_destroy(solver);
    return lcd_create_triangular(&solver, &a, LCD_LOWER, LCD_STORED_DIAGONAL, LCD_NO_TRANSPOSE, &options, stream);
  }

  std::vector<int> offsets{0, 2, 5, 7}, indices{0, 1, 0, 1, 2, 1, 2};
  Vector values{4, 2, 2, 5, 2, 2, 5};
  int base = 0;
  /// The matrix and its lower triangle, times (1 2 3).
  const Vector product{8, 18, 19}, lowerProduct{4, 12, 19};
  Vector x = Vector(3);
  lcd_options options{LCD_TARGET_CPU};
  lcd_solver solver = nullptr;
};

class CApi : public OnEveryTarget, protected Tridiagonal {
 protected:
  CApi() { options.target = static_cast<lcd_target>(GetParam()); }
};

TEST_P(CApi, SolvesOnDeviceArraysThatCountFromOneOnTheCallersStream) {
  countFromOne();
  const auto stream = device().createStream();
  const DeviceArray ap(device(), offsets), ai(device(), indices);
  DeviceArray ax(device(), values), b(device(), lowerProduct), result(device(), x);
  ASSERT_OK(createLower({3, 3, onGpu(ap), onGpu(ai), onGpu(ax), LCD_CSR, 1}, stream->handle()));
  ASSERT_OK(lcd_solve(solver, onGpu(b), onGpu(result), stream->handle()));
  EXPECT_THAT(result.toHost(*stream), isNear({1, 2, 3}));
  EXPECT_EQ(ai.toHost(), indices);

  values[3] = 0;
  ax.assign(values);
  ASSERT_OK(lcd_update(solver, onGpu(ax), stream->handle()));
  ASSERT_OK(lcd_solve(solver, onGpu(b), onGpu(result), stream->handle()));
  expectFailure(lcd_wait(solver), LCD_BAD_PIVOT, "zero pivot at row 2 (counting from 1)", 2);
  ASSERT_OK(lcd_wait(solver));

  lcd_info info;
  ASSERT_OK(lcd_get_info(solver, &info));
  EXPECT_EQ(info.target, options.target);
}

TEST_P(CApi, FactorizesIntoDeviceArrays) {
  const lcd_matrix a = matrix();
  const DeviceArray ax(device(), values);
  const DeviceArray<double> factors(device(), 5);
  const DeviceArray<int> lp(device(), 4), li(device(), 5);
  ASSERT_OK(lcd_create_factorizer(&solver, &a, LCD_IC0, &options, nullptr));
  ASSERT_OK(lcd_factorize(solver, onGpu(ax), onGpu(factors), nullptr));
  ASSERT_OK(lcd_get_factor_pattern(solver, onGpu(lp), onGpu(li), nullptr));
  EXPECT_THAT(factors.toHost(), isNear({2, 1, 2, 1, 2}));
  EXPECT_THAT(lp.toHost(), ElementsAre(0, 1, 3, 5));
  EXPECT_THAT(li.toHost(), ElementsAre(0, 0, 1, 1, 2));
}

TEST_P(CApi, SolvesABlockOfVectorsFromOneLayoutIntoAnother) {
  const DeviceArray b(device(), Vector{4, 12, 19, 99, 8, 24, 38}), result(device(), Vector(6));
  ASSERT_OK(createLower(matrix()));
  ASSERT_OK(lcd_prepare_many(solver, 2, lcd_row_major(2)));
  ASSERT_OK(lcd_solve_many(solver, 2, onGpu(b), lcd_column_major(4), onGpu(result), lcd_row_major(2), nullptr));
  EXPECT_THAT(result.toHost(), isNear({1, 2, 2, 4, 3, 6}));
}

TEST_P(CApi, IteratesOnHostArrays) {
  const lcd_matrix a = matrix();
  lcd_result result;
  ASSERT_OK(lcd_create_krylov(&solver, &a, nullptr, &options, nullptr));
  ASSERT_OK(lcd_iterate(solver, host(product), host(x), &result, nullptr));
  EXPECT_THAT(x, isNear({1, 2, 3}));
  EXPECT_EQ(result.method, LCD_CG);
  EXPECT_EQ(result.preconditioner, LCD_IC0);
  EXPECT_EQ(result.iterations, 1);
}

LCD_TEST_ON_EVERY_TARGET(CApi);

class CApiOnCpu : public testing::Test, protected Tridiagonal {};

TEST_F(CApiOnCpu, TakesTheTriangleDiagonalAndOperation) {
  using Complex = std::complex<float>;
  const std::vector<std::int64_t> ap{0, 2, 3}, ai{0, 1, 1};
  const std::vector<Complex> ax{9, {0, 1}, 9};
  std::vector<Complex> z{1, 0};
  const lcd_matrix a{2, 2, lcd_on_host(ap.data(), 3, LCD_INT64), lcd_on_host(ai.data(), 3, LCD_INT64),
                     lcd_on_host(ax.data(), 3, LCD_COMPLEX_FLOAT)};
  const lcd_array inPlace = lcd_on_host(z.data(), 2, LCD_COMPLEX_FLOAT);
  ASSERT_OK(
      lcd_create_triangular(&solver, &a, LCD_UPPER, LCD_UNIT_DIAGONAL, LCD_CONJUGATE_TRANSPOSE, &options, nullptr));
  ASSERT_OK(lcd_solve(solver, inPlace, inPlace, nullptr));
  EXPECT_THAT(z, ElementsAre(Complex(1), Complex(0, 1)));
}

TEST_F(CApiOnCpu, SweepsInTheDirectionAndByTheOmegaGiven) {
  const lcd_matrix a = matrix();
  ASSERT_OK(lcd_create_gauss_seidel(&solver, &a, LCD_BACKWARD, 0.5, &options, nullptr));
  ASSERT_OK(lcd_solve(solver, host(Vector{8, 12, 10}), host(x), nullptr));
  EXPECT_THAT(x, isNear({0.75, 1, 1}));
}

TEST_F(CApiOnCpu, APreconditionerTakesNewValues) {
  const lcd_matrix a = matrix();
  const lcd_preconditioning ilu{LCD_ILU0};
  ASSERT_OK(lcd_create_preconditioner(&solver, &a, &ilu, &options, nullptr));
  for (double& value : values) value /= 2;
  ASSERT_OK(lcd_update(solver, host(values), nullptr));
  ASSERT_OK(lcd_solve(solver, host(product), host(x), nullptr));
  EXPECT_THAT(x, isNear({2, 4, 6}));
}

TEST_F(CApiOnCpu, RunningOutOfIterationsStillGivesTheResult) {
  const lcd_matrix a = matrix();
  const lcd_krylov_settings settings{LCD_GMRES, {LCD_NO_PRECONDITIONER}, 0, 1};
  lcd_result result;
  ASSERT_OK(lcd_create_krylov(&solver, &a, &settings, &options, nullptr));
  expectFailure(lcd_iterate(solver, host(product), host(x), &result, nullptr), LCD_NOT_CONVERGED, "after 1 iterations");
  EXPECT_EQ(result.method, LCD_GMRES);
  EXPECT_GT(result.relative_residual, 1e-3);
}

TEST_F(CApiOnCpu, FaultsOfTheMatrixCountAsTheCallerDoes) {
  countFromOne();
  indices[6] = 4;
  expectFailure(createLower(matrix()), LCD_INVALID_PATTERN, "row 3 (counting from 1) has the index 4", 3);
  EXPECT_EQ(solver, nullptr);
  indices[6] = 1;
  expectFailure(createLower(matrix()), LCD_MISSING_DIAGONAL, "row 3 (counting from 1) has no diagonal entry", 3);
  base = 0;
  expectFailure(createLower(matrix()), LCD_INVALID_PATTERN, "the offsets run from 1 to 8");

  base = 1;
  indices[6] = 3;
  values[0] = 0;
  const lcd_matrix a = matrix();
  const lcd_krylov_settings settings{.preconditioning = {LCD_ILU0}};
  expectFailure(lcd_create_krylov(&solver, &a, &settings, &options, nullptr), LCD_BAD_PIVOT,
                "zero pivot at row 1 (counting from 1); ", 1);
}

TEST_F(CApiOnCpu, BadArgumentsAreNamedAndTheSolverSurvives) {
  const auto expectRefusal = [](lcd_status status, const std::string& text) {
    expectFailure(status, LCD_INVALID_ARGUMENT, text);
  };
  const auto createWith = [&](const auto& change) {
    lcd_matrix a = matrix();
    change(a);
    return createLower(a);
  };
  expectRefusal(lcd_create_krylov(&solver, nullptr, nullptr, nullptr, nullptr), "matrix is null");
  expectRefusal(lcd_wait(nullptr), "solver is null");
  expectRefusal(createWith([](lcd_matrix& a) { a.index_base = 2; }), "index_base is 2");
  expectRefusal(createWith([](lcd_matrix& a) { a.indices.type = LCD_INT64; }), "the type of indices is LCD_INT64");
  expectRefusal(createWith([](lcd_matrix& a) { a.values.type = LCD_INT32; }), "must be real or complex");
  expectRefusal(createWith([](lcd_matrix& a) { a.values.data = nullptr; }), "values is null");
  expectRefusal(createWith([](lcd_matrix& a) { a.values.size = 6; }), "6 values");
  expectRefusal(createWith([](lcd_matrix& a) { a.rows = a.columns = -1; }), "-1");
  expectRefusal(createWith([](lcd_matrix& a) { a.block_size = -2; }), "block_size is -2");

  ASSERT_OK(createLower(matrix()));
  expectRefusal(lcd_solve(solver, host(Vector(2)), host(x), nullptr), "b has 2 elements");
  expectRefusal(lcd_solve(solver, host(product), host(offsets), nullptr), "the type of x is LCD_INT32");
  expectRefusal(lcd_factorize(solver, host(values), host(values), nullptr), "lcd_create_factorizer");
  ASSERT_OK(lcd_solve(solver, host(lowerProduct), host(x), nullptr));
  EXPECT_THAT(x, isNear({1, 2, 3}));
}

TEST_F(CApiOnCpu, AnAbsentDeviceIsADeviceError) {
  options.device = 5;
  expectFailure(createLower(matrix()), LCD_DEVICE_ERROR, "no CPU device 5");
}

TEST_F(CApiOnCpu, TheCallersAllocatorGetsEverythingBackAndMayRefuse) {
  struct Pool {
    std::int64_t held = 0;
    bool isEmpty = false;
  } pool;
  options.allocator = &pool;
  options.allocate = [](void* allocator, std::size_t bytes) -> void* {
    if (static_cast<Pool*>(allocator)->isEmpty) return nullptr;
    static_cast<Pool*>(allocator)->held += bytes;
    return ::operator new(bytes, std::align_val_t{256});
  };
  options.deallocate = [](void* allocator, void* memory, std::size_t bytes) {
    static_cast<Pool*>(allocator)->held -= bytes;
    ::operator delete(memory, std::align_val_t{256});
  };
  ASSERT_OK(createLower(matrix()));
  EXPECT_GT(pool.held, 0);
  pool.isEmpty = true;
  expectFailure(createLower(matrix()), LCD_OUT_OF_MEMORY, "out of memory");
  EXPECT_EQ(pool.held, 0);
}

TEST_F(CApiOnCpu, EachThreadHasItsOwnLastError) {
  lcd_wait(nullptr);
  std::thread([] { EXPECT_STREQ(lcd_last_error(), ""); }).join();
  EXPECT_STREQ(lcd_last_error(), "solver is null");
}

}  // namespace
}  // namespace lcd::test
