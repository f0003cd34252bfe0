#include "lcd/suitesparse.h"

#include <algorithm>
#include <memory>

#include "lcd/matrix_operations.h"
#include "matrices/segments.h"
#include "matrices/value_types.h"

namespace lcd {
namespace {

using namespace matrices;

template <class T>
constexpr int kCholmodType = ComplexMatrixValue<T> ? CHOLMOD_COMPLEX : CHOLMOD_REAL;

/// CHOLMOD's state, for 32-bit indices or 64-bit ones.
class Cholmod {
 public:
  explicit Cholmod(bool wide) : wide_(wide) {
    (wide ? cholmod_l_start : cholmod_start)(&common);
    common.print = 0;
  }
  Cholmod(const Cholmod&) = delete;
  Cholmod& operator=(const Cholmod&) = delete;
  ~Cholmod() { (wide_ ? cholmod_l_finish : cholmod_finish)(&common); }

  void check() const {
    if (common.status < CHOLMOD_OK)
      throw DeviceError(fmt::format("CHOLMOD failed with status {}; the factor may be too large", common.status));
  }
  auto own(cholmod_factor* factor) {
    const auto release = [this](cholmod_factor* owned) {
      (wide_ ? cholmod_l_free_factor : cholmod_free_factor)(&owned, &common);
    };
    check();
    return std::unique_ptr<cholmod_factor, decltype(release)>(factor, release);
  }

  cholmod_common common{};

 private:
  bool wide_;
};

/// Canonical and by columns, as both libraries want it.
template <class T>
SparseMatrix<T> checkedColumns(const SparseMatrix<T>& matrix) {
  validate(matrix);
  if (matrix.rows != matrix.cols || matrix.rows == 0)
    throw InputError(fmt::format("complete factors need a square matrix with rows, and this one is {} by {}",
                                 matrix.rows, matrix.cols));
  SparseMatrix<T> columns = withStorage(matrix, Storage::Csc);
  canonicalize(columns);
  // Both refuse null arrays.
  columns.indices.reserve(1);
  columns.values.reserve(1);
  return columns;
}

/// Room for a matrix that KLU writes, with the parts of complex values apart.
struct KluMatrix {
  KluMatrix(int n, int entries) : offsets(n + 1), indices(entries + 1), real(entries + 1), imaginary(entries + 1) {}

  template <class T>
  [[nodiscard]] SparseMatrix<T> assembled() const {
    const int n = static_cast<int>(offsets.size()) - 1;
    auto matrix = gatherSegments<T>(n, n, Storage::Csc, [&](int column, const auto& emit) {
      for (int p = offsets[column]; p < offsets[column + 1]; ++p)
        emit(indices[p], convertValue<T>(std::complex(real[p], imaginary[p])));
    });
    canonicalize(matrix);
    return matrix;
  }

  std::vector<int> offsets;
  std::vector<int> indices;
  std::vector<double> real;
  std::vector<double> imaginary;
};

klu_common kluDefaults() {
  klu_common common;
  klu_defaults(&common);
  return common;
}

}  // namespace

template <class T>
CompleteFactors<T> factorsOf(const cholmod_factor& factor) {
  if (factor.xtype != kCholmodType<T>)
    throw InputError(fmt::format("the CHOLMOD factor holds no {} values", ComplexMatrixValue<T> ? "complex" : "real"));
  if (factor.minor < factor.n) throw InputError(fmt::format("CHOLMOD gave this factor up at column {}", factor.minor));
  const bool wide = factor.itype == CHOLMOD_LONG;
  Cholmod cholmod(wide);
  const auto copy = cholmod.own(
      (wide ? cholmod_l_copy_factor : cholmod_copy_factor)(const_cast<cholmod_factor*>(&factor), &cholmod.common));
  (wide ? cholmod_l_change_factor : cholmod_change_factor)(copy->xtype, copy->is_ll, /*to_super=*/0, /*to_packed=*/1,
                                                           /*to_monotonic=*/1, copy.get(), &cholmod.common);
  cholmod.check();

  const auto at = [wide](const void* array, std::int64_t k) {
    return wide ? static_cast<const std::int64_t*>(array)[k] : static_cast<const int*>(array)[k];
  };
  const auto* values = static_cast<const T*>(copy->x);
  const int n = checkedEntryCount<int>(static_cast<std::int64_t>(copy->n));
  // A column starts with its diagonal entry, where L D L^H keeps D.
  const auto columnsOf = [&](const auto& valueOf) {
    return gatherSegments<T>(n, n, Storage::Csc, [&](int column, const auto& emit) {
      const std::int64_t first = at(copy->p, column);
      for (std::int64_t p = first; p < first + at(copy->nz, column); ++p)
        emit(static_cast<int>(at(copy->i, p)),
             valueOf(copy->is_ll || p > first ? values[p] : T{1}, copy->is_ll ? T{1} : values[first]));
    });
  };
  CompleteFactors<T> factors{.lower = columnsOf([](T l, T) { return l; }),
                             .upper = columnsOf([](T l, T d) { return d * conjugate(l); })};
  factors.upper.storage = Storage::Csr;
  for (int k = 0; k < n; ++k) factors.rowOrder.push_back(static_cast<int>(at(copy->Perm, k)));
  factors.columnOrder = factors.rowOrder;
  return factors;
}

template <class T>
CompleteFactors<T> factorsOf(const klu_symbolic& symbolic, const klu_numeric& numeric) {
  const int n = symbolic.n;
  if (numeric.n != n || numeric.nblocks != symbolic.nblocks)
    throw InputError("KLU's numeric object does not belong to this symbolic one");
  KluMatrix l(n, numeric.lnz);
  KluMatrix u(n, numeric.unz);
  KluMatrix f(n, numeric.nzoff);
  CompleteFactors<T> factors{.blockStarts = std::vector<int>(symbolic.nblocks + 1),
                             .rowOrder = std::vector<int>(n),
                             .columnOrder = std::vector<int>(n),
                             .rowScales = std::vector<double>(n)};
  klu_common common = kluDefaults();
  const auto arraysOf = [](KluMatrix& m) {
    if constexpr (ComplexMatrixValue<T>)
      return std::tuple(m.offsets.data(), m.indices.data(), m.real.data(), m.imaginary.data());
    else
      return std::tuple(m.offsets.data(), m.indices.data(), m.real.data());
  };
  const auto extract = std::get<ComplexMatrixValue<T> ? 1 : 0>(std::tuple(klu_extract, klu_z_extract));
  if (!std::apply(extract,
                  std::tuple_cat(std::tuple(const_cast<klu_numeric*>(&numeric), const_cast<klu_symbolic*>(&symbolic)),
                                 arraysOf(l), arraysOf(u), arraysOf(f),
                                 std::tuple(factors.rowOrder.data(), factors.columnOrder.data(),
                                            factors.rowScales.data(), factors.blockStarts.data(), &common))))
    throw InputError(fmt::format("KLU cannot give its factors: status {}", common.status));
  factors.blockStarts.pop_back();
  factors.lower = l.assembled<T>();
  factors.upper = u.assembled<T>();
  factors.couplings = f.assembled<T>();
  return factors;
}

template <class T>
CompleteFactors<T> choleskyFactors(const SparseMatrix<T>& matrix, std::optional<Ordering> ordering) {
  SparseMatrix<T> a = checkedColumns(matrix);
  cholmod_sparse view{.nrow = static_cast<std::size_t>(a.rows),
                      .ncol = static_cast<std::size_t>(a.cols),
                      .nzmax = a.values.size(),
                      .p = a.offsets.data(),
                      .i = a.indices.data(),
                      .x = a.values.data(),
                      .stype = -1,
                      .itype = CHOLMOD_INT,
                      .xtype = kCholmodType<T>,
                      .dtype = CHOLMOD_DOUBLE,
                      .sorted = 1,
                      .packed = 1};
  Cholmod cholmod(false);
  cholmod_common& common = cholmod.common;
  common.final_ll = 1;
  // Merging unequal columns into supernodes would store zeros.
  std::ranges::fill(common.nrelax, 0);
  std::ranges::fill(common.zrelax, 0);
  std::vector<int> order;
  if (ordering) {
    order = orderOf(patternOf(a), *ordering);
    common.nmethods = 1;
    common.method[0].ordering = CHOLMOD_GIVEN;
    common.postorder = 0;
  }
  const auto factor = cholmod.own(cholmod_analyze_p(&view, ordering ? order.data() : nullptr, nullptr, 0, &common));
  cholmod_factorize(&view, factor.get(), &common);
  cholmod.check();
  if (factor->minor < factor->n)
    throw LoopFailure("the matrix is not positive definite: Cholesky fails at row",
                      static_cast<int*>(factor->Perm)[factor->minor], {});
  return factorsOf<T>(*factor);
}

template <class T>
CompleteFactors<T> luFactors(const SparseMatrix<T>& matrix, std::optional<Ordering> ordering) {
  SparseMatrix<T> a = checkedColumns(matrix);
  klu_common common = kluDefaults();
  // The default of 0.001 favours the diagonal, and lets the factors grow.
  common.tol = 0.1;
  std::vector<int> order = ordering ? orderOf(patternOf(a), *ordering) : std::vector<int>();
  const auto releaseSymbolic = [&](klu_symbolic* owned) { klu_free_symbolic(&owned, &common); };
  const auto releaseNumeric = [&](klu_numeric* owned) {
    (ComplexMatrixValue<T> ? klu_z_free_numeric : klu_free_numeric)(&owned, &common);
  };
  const std::unique_ptr<klu_symbolic, decltype(releaseSymbolic)> symbolic(
      ordering ? klu_analyze_given(a.rows, a.offsets.data(), a.indices.data(), order.data(), order.data(), &common)
               : klu_analyze(a.rows, a.offsets.data(), a.indices.data(), &common),
      releaseSymbolic);
  const std::unique_ptr<klu_numeric, decltype(releaseNumeric)> numeric(
      symbolic
          ? (ComplexMatrixValue<T> ? klu_z_factor : klu_factor)(
                a.offsets.data(), a.indices.data(), reinterpret_cast<double*>(a.values.data()), symbolic.get(), &common)
          : nullptr,
      releaseNumeric);
  if (common.status == KLU_SINGULAR)
    throw LoopFailure("the matrix is singular: no pivot in column", common.singular_col, {});
  if (!numeric)
    throw DeviceError(fmt::format("KLU failed with status {}; the factors may be too large", common.status));
  return factorsOf<T>(*symbolic, *numeric);
}

template <class T>
CompleteFactors<T> completeFactors(const SparseMatrix<T>& matrix, std::optional<Ordering> ordering) {
  const SparseMatrix<T> a = checkedColumns(matrix);
  if (conjugateTransposed(a) != a) return luFactors(a, ordering);
  try {
    return choleskyFactors(a, ordering);
  } catch (const LoopFailure&) {
    return luFactors(a, ordering);
  }
}

#define LCD_INSTANTIATE(T)                                                                      \
  template CompleteFactors<T> factorsOf(const cholmod_factor&);                                 \
  template CompleteFactors<T> factorsOf(const klu_symbolic&, const klu_numeric&);               \
  template CompleteFactors<T> choleskyFactors(const SparseMatrix<T>&, std::optional<Ordering>); \
  template CompleteFactors<T> luFactors(const SparseMatrix<T>&, std::optional<Ordering>);       \
  template CompleteFactors<T> completeFactors(const SparseMatrix<T>&, std::optional<Ordering>);
LCD_INSTANTIATE(double)
LCD_INSTANTIATE(std::complex<double>)

}  // namespace lcd
