// The switch from cuSPARSE to lcd. Each routine is written both ways, on the same device arrays and stream, and the
// results are compared.
//
//   nvcc -std=c++20 example.cu $(pkg-config --cflags --libs lcd) -lcusparse

#define DISABLE_CUSPARSE_DEPRECATED  // csrilu02 and csric02 are deprecated
#include <cuda_runtime.h>
#include <cusparse.h>
#include <lcd/lcd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

static void fail(const char* cause) {
  std::fprintf(stderr, "%s\n", cause);
  std::exit(1);
}
static void check(cudaError_t status) {
  if (status != cudaSuccess) fail(cudaGetErrorString(status));
}
static void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) fail(cusparseGetErrorString(status));
}
static void check(lcd_status status) {
  if (status != LCD_SUCCESS) fail(lcd_last_error());
}

template <class T>
struct Array {
  explicit Array(const std::vector<T>& host) : size(host.size()) {
    check(cudaMalloc(&data, size * sizeof(T)));
    check(cudaMemcpy(data, host.data(), size * sizeof(T), cudaMemcpyHostToDevice));
  }
  explicit Array(size_t size) : Array(std::vector<T>(size)) {}
  Array(const Array&) = delete;
  ~Array() { cudaFree(data); }

  std::vector<T> toHost() const {
    std::vector<T> host(size);
    check(cudaMemcpy(host.data(), data, size * sizeof(T), cudaMemcpyDeviceToHost));
    return host;
  }

  T* data = nullptr;
  size_t size;
};

static lcd_array arrayOf(const Array<double>& a) { return lcd_on_device(a.data, a.size, LCD_DOUBLE); }
static lcd_array arrayOf(const Array<int>& a) { return lcd_on_device(a.data, a.size, LCD_INT32); }

struct Csr {
  int n, entries;
  Array<int> offsets, indices;
  Array<double> values;
};

/// A heat equation on a square grid, or its lower triangle.
static Csr laplacian(int side, bool lowerOnly) {
  const int n = side * side;
  std::vector<int> offsets{0}, indices;
  std::vector<double> values;
  for (int i = 0; i < n; ++i) {
    for (const int j : {i - side, i - 1, i, i + 1, i + side}) {
      if (j < 0 || j >= n || (lowerOnly && j > i) || (j / side != i / side && j % side != i % side)) continue;
      indices.push_back(j);
      values.push_back(i == j ? 4 : -1);
    }
    offsets.push_back(indices.size());
  }
  return {n, offsets.back(), Array<int>(offsets), Array<int>(indices), Array<double>(values)};
}

static cusparseHandle_t handle;
static cudaStream_t stream;
constexpr double kOne = 1;
constexpr auto kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE;
constexpr auto kLevels = CUSPARSE_SOLVE_POLICY_USE_LEVEL;
constexpr int kColumns = 8;

// The matrix

static cusparseSpMatDescr_t lowerForCusparse(const Csr& a) {
  cusparseSpMatDescr_t matrix;
  cusparseFillMode_t lower = CUSPARSE_FILL_MODE_LOWER;
  check(cusparseCreateCsr(&matrix, a.n, a.n, a.entries, a.offsets.data, a.indices.data, a.values.data,
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  check(cusparseSpMatSetAttribute(matrix, CUSPARSE_SPMAT_FILL_MODE, &lower, sizeof lower));
  return matrix;
}

static lcd_matrix forLcd(const Csr& a) {
  return {a.n, a.n, arrayOf(a.offsets), arrayOf(a.indices), arrayOf(a.values), LCD_CSR};
}

// SpSV

static void solveWithCusparse(const Csr& a, const Array<double>& b, Array<double>& x) {
  const cusparseSpMatDescr_t matrix = lowerForCusparse(a);
  const auto algorithm = CUSPARSE_SPSV_ALG_DEFAULT;
  cusparseDnVecDescr_t from, to;
  cusparseSpSVDescr_t solver;
  size_t bytes;
  check(cusparseCreateDnVec(&from, a.n, b.data, CUDA_R_64F));
  check(cusparseCreateDnVec(&to, a.n, x.data, CUDA_R_64F));
  check(cusparseSpSV_createDescr(&solver));
  check(cusparseSpSV_bufferSize(handle, kPlain, &kOne, matrix, from, to, CUDA_R_64F, algorithm, solver, &bytes));
  const Array<char> buffer(bytes);
  check(cusparseSpSV_analysis(handle, kPlain, &kOne, matrix, from, to, CUDA_R_64F, algorithm, solver, buffer.data));
  check(cusparseSpSV_solve(handle, kPlain, &kOne, matrix, from, to, CUDA_R_64F, algorithm, solver));
  check(cudaStreamSynchronize(stream));
  check(cusparseSpSV_destroyDescr(solver));
  check(cusparseDestroyDnVec(from));
  check(cusparseDestroyDnVec(to));
  check(cusparseDestroySpMat(matrix));
}

static void solveWithLcd(const Csr& a, const Array<double>& b, Array<double>& x) {
  const lcd_matrix matrix = forLcd(a);
  lcd_solver solver;
  check(lcd_create_triangular(&solver, &matrix, LCD_LOWER, LCD_STORED_DIAGONAL, LCD_NO_TRANSPOSE, nullptr, stream));
  check(lcd_solve(solver, arrayOf(b), arrayOf(x), stream));
  check(lcd_wait(solver));
  lcd_destroy(solver);
}

// SpSM

static void solveManyWithCusparse(const Csr& a, const Array<double>& b, Array<double>& x) {
  const cusparseSpMatDescr_t matrix = lowerForCusparse(a);
  const auto algorithm = CUSPARSE_SPSM_ALG_DEFAULT;
  cusparseDnMatDescr_t from, to;
  cusparseSpSMDescr_t solver;
  size_t bytes;
  check(cusparseCreateDnMat(&from, a.n, kColumns, a.n, b.data, CUDA_R_64F, CUSPARSE_ORDER_COL));
  check(cusparseCreateDnMat(&to, a.n, kColumns, a.n, x.data, CUDA_R_64F, CUSPARSE_ORDER_COL));
  check(cusparseSpSM_createDescr(&solver));
  check(
      cusparseSpSM_bufferSize(handle, kPlain, kPlain, &kOne, matrix, from, to, CUDA_R_64F, algorithm, solver, &bytes));
  const Array<char> buffer(bytes);
  check(cusparseSpSM_analysis(handle, kPlain, kPlain, &kOne, matrix, from, to, CUDA_R_64F, algorithm, solver,
                              buffer.data));
  check(cusparseSpSM_solve(handle, kPlain, kPlain, &kOne, matrix, from, to, CUDA_R_64F, algorithm, solver));
  check(cudaStreamSynchronize(stream));
  check(cusparseSpSM_destroyDescr(solver));
  check(cusparseDestroyDnMat(from));
  check(cusparseDestroyDnMat(to));
  check(cusparseDestroySpMat(matrix));
}

static void solveManyWithLcd(const Csr& a, const Array<double>& b, Array<double>& x) {
  const lcd_matrix matrix = forLcd(a);
  lcd_solver solver;
  check(lcd_create_triangular(&solver, &matrix, LCD_LOWER, LCD_STORED_DIAGONAL, LCD_NO_TRANSPOSE, nullptr, stream));
  check(lcd_solve_many(solver, kColumns, arrayOf(b), lcd_column_major(a.n), arrayOf(x), lcd_column_major(a.n), stream));
  check(lcd_wait(solver));
  lcd_destroy(solver);
}

// csrilu02 and csric02, which differ only in their names

template <class Info>
static void factorizeWithCusparse(const Csr& a, Array<double>& factors, cusparseStatus_t (*create)(Info*),
                                  auto bufferSize, auto analyse, auto factorize, auto zeroPivot, auto destroy) {
  cusparseMatDescr_t matrix;
  Info info;
  int bytes, row;
  check(cudaMemcpyAsync(factors.data, a.values.data, a.entries * sizeof(double), cudaMemcpyDeviceToDevice, stream));
  check(cusparseCreateMatDescr(&matrix));
  check(create(&info));
  check(bufferSize(handle, a.n, a.entries, matrix, factors.data, a.offsets.data, a.indices.data, info, &bytes));
  const Array<char> buffer(bytes);
  check(analyse(handle, a.n, a.entries, matrix, factors.data, a.offsets.data, a.indices.data, info, kLevels,
                buffer.data));
  check(factorize(handle, a.n, a.entries, matrix, factors.data, a.offsets.data, a.indices.data, info, kLevels,
                  buffer.data));
  check(zeroPivot(handle, info, &row));
  check(destroy(info));
  check(cusparseDestroyMatDescr(matrix));
}

static void factorizeWithLcd(const Csr& a, Array<double>& factors, lcd_factorization kind) {
  const lcd_matrix matrix = forLcd(a);
  lcd_solver factorizer;
  check(lcd_create_factorizer(&factorizer, &matrix, kind, nullptr, stream));
  check(lcd_factorize(factorizer, matrix.values, arrayOf(factors), stream));
  check(lcd_wait(factorizer));
  lcd_destroy(factorizer);
}

static void compare(const char* name, size_t size, auto withCusparse, auto withLcd) {
  Array<double> theirs(size), ours(size);
  withCusparse(theirs);
  withLcd(ours);
  const std::vector<double> expected = theirs.toHost(), actual = ours.toHost();
  double difference = 0, norm = 0;
  for (size_t k = 0; k < size; ++k) {
    difference += std::abs(actual[k] - expected[k]);
    norm += std::abs(expected[k]);
  }
  std::printf("%-9s relative difference %.1e\n", name, difference / norm);
  if (!(difference < 1e-12 * norm)) fail("the results differ");
}

int main() {
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
    std::puts("skipped: this machine has no CUDA device");
    return 77;
  }
  check(cudaStreamCreate(&stream));
  check(cusparseCreate(&handle));
  check(cusparseSetStream(handle, stream));

  const Csr a = laplacian(200, false), lower = laplacian(200, true);
  std::vector<double> sines(a.n * kColumns);
  for (size_t k = 0; k < sines.size(); ++k) sines[k] = std::sin(k);
  const Array<double> many(sines), b(std::vector<double>(sines.begin(), sines.begin() + a.n));

  compare(
      "SpSV", b.size, [&](auto& x) { solveWithCusparse(lower, b, x); }, [&](auto& x) { solveWithLcd(lower, b, x); });
  compare(
      "SpSM", many.size, [&](auto& x) { solveManyWithCusparse(lower, many, x); },
      [&](auto& x) { solveManyWithLcd(lower, many, x); });
  compare(
      "csrilu02", a.entries,
      [&](auto& factors) {
        factorizeWithCusparse(a, factors, cusparseCreateCsrilu02Info, cusparseDcsrilu02_bufferSize,
                              cusparseDcsrilu02_analysis, cusparseDcsrilu02, cusparseXcsrilu02_zeroPivot,
                              cusparseDestroyCsrilu02Info);
      },
      [&](auto& factors) { factorizeWithLcd(a, factors, LCD_ILU0); });
  compare(
      "csric02", lower.entries,
      [&](auto& factors) {
        factorizeWithCusparse(lower, factors, cusparseCreateCsric02Info, cusparseDcsric02_bufferSize,
                              cusparseDcsric02_analysis, cusparseDcsric02, cusparseXcsric02_zeroPivot,
                              cusparseDestroyCsric02Info);
      },
      [&](auto& factors) { factorizeWithLcd(lower, factors, LCD_IC0); });

  check(cusparseDestroy(handle));
  check(cudaStreamDestroy(stream));
}
