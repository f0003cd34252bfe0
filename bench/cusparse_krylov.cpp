// CG and BiCGStab on cuSPARSE and cuBLAS, with their scalars on the host.

#include <cublas_v2.h>
#include <dlfcn.h>

#include <chrono>
#include <cmath>

#include "bench/cusparse_routines.h"
#include "lcd/matrix_operations.h"

namespace lcd::bench {
namespace {

using DeviceVector = DeviceArray<double>;

/// Jacobi's iterations are cheap, and it needs many more.
constexpr int kMoreForJacobi = 5;

/// cuBLAS takes long to load, so that waits until an operation needs it.
class Blas {
 public:
  static const Blas& instance() {
    static const Blas blas;
    return blas;
  }

  [[nodiscard]] double dot(const DeviceVector& x, const DeviceVector& y) const {
    double sum = 0;
    checkBlas(dot_(handle_, x.size(), x.data(), 1, y.data(), 1, &sum));
    return sum;
  }
  /// y += alpha x.
  void add(double alpha, const DeviceVector& x, DeviceVector& y) const {
    checkBlas(axpy_(handle_, x.size(), &alpha, x.data(), 1, y.data(), 1));
  }
  /// y = x + beta y.
  void blend(const DeviceVector& x, double beta, DeviceVector& y) const {
    const int n = x.size();
    checkBlas(geam_(handle_, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, &kOne, x.data(), n, &beta, y.data(), n, y.data(), n));
  }
  /// y = x times `factors`, element by element.
  void scale(const DeviceVector& factors, const DeviceVector& x, DeviceVector& y) const {
    const int n = x.size();
    checkBlas(dgmm_(handle_, CUBLAS_SIDE_LEFT, n, 1, x.data(), n, factors.data(), 1, y.data(), n));
  }

 private:
  Blas() { checkBlas(find<decltype(&cublasCreate_v2)>("cublasCreate_v2")(&handle_)); }

  static void checkBlas(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) throw DeviceError(fmt::format("cuBLAS: status {}", static_cast<int>(status)));
  }
  template <class Function>
  Function find(const char* name) const {
    void* function = library_ ? dlsym(library_, name) : nullptr;
    if (!function) throw DeviceError(fmt::format("cannot load cuBLAS's {}", name));
    return reinterpret_cast<Function>(function);
  }

  void* library_ = dlopen(fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR).c_str(), RTLD_NOW);
  cublasHandle_t handle_ = nullptr;
  decltype(&cublasDdot_v2) dot_ = find<decltype(dot_)>("cublasDdot_v2");
  decltype(&cublasDaxpy_v2) axpy_ = find<decltype(axpy_)>("cublasDaxpy_v2");
  decltype(&cublasDgeam) geam_ = find<decltype(geam_)>("cublasDgeam");
  decltype(&cublasDdgmm) dgmm_ = find<decltype(dgmm_)>("cublasDdgmm");
};

void copy(const DeviceVector& from, DeviceVector& to) {
  check(cudaMemcpyAsync(to.data(), from.data(), from.size() * sizeof(double), cudaMemcpyDeviceToDevice));
}

/// The vectors and operators of one solver.
struct Krylov {
  Krylov(const Problem& problem, Operands& operands) : problem(problem), operands(operands) {}

  [[nodiscard]] DeviceVector vector() const { return {operands.device, operands.input.size()}; }
  [[nodiscard]] bool isDone(const DeviceVector& residual) const {
    return problem.tolerance > 0 && !(blas.dot(residual, residual) > threshold);
  }

  /// From an x of zero.
  void solve() {
    copy(operands.input, r);
    threshold = problem.tolerance * problem.tolerance * blas.dot(r, r);
    iterations = 0;
    problem.method == Method::Cg ? conjugateGradients() : biCgStab();
  }

  void conjugateGradients() {
    for (double rho = 0; iterations < mostIterations;) {
      precondition(r);
      const double old = std::exchange(rho, blas.dot(r, z));
      iterations++ == 0 ? copy(z, p) : blas.blend(z, rho / old, p);
      multiply(v);
      const double alpha = rho / blas.dot(p, v);
      blas.add(alpha, p, operands.output);
      blas.add(-alpha, v, r);
      if (isDone(r)) return;
    }
  }

  void biCgStab() {
    const DeviceVector& shadow = operands.input;
    double alpha = 0;
    double omega = 0;
    for (double rho = 0; iterations < mostIterations;) {
      const double old = std::exchange(rho, blas.dot(shadow, r));
      if (iterations++ == 0) {
        copy(r, p);
      } else {
        blas.add(-omega, v, p);
        blas.blend(r, rho / old * alpha / omega, p);
      }
      precondition(p);
      multiply(v);
      alpha = rho / blas.dot(shadow, v);
      blas.add(alpha, z, operands.output);
      blas.add(-alpha, v, r);
      if (isDone(r)) return;
      precondition(r);
      multiply(t);
      omega = blas.dot(t, r) / blas.dot(t, t);
      blas.add(omega, z, operands.output);
      blas.add(-omega, t, r);
      if (isDone(r)) return;
    }
  }

  const Problem& problem;
  Operands& operands;
  const Blas& blas = Blas::instance();
  DeviceVector r = vector(), p = vector(), v = vector(), t = vector(), z = vector(), middle = vector();
  /// z = M^-1 `from`.
  std::function<void(DeviceVector& from)> precondition;
  /// `to` = A p for CG, and A z for BiCGStab.
  std::function<void(DeviceVector& to)> multiply;
  std::function<void(DeviceVector& values)> update;
  std::int64_t mostIterations = problem.mostIterations;
  double threshold = 0;
  std::int64_t iterations = 0;
};

void planProduct(Krylov& k, const Library& library, const SharedMatrix& matrix) {
  DeviceVector& source = k.problem.method == Method::Cg ? k.p : k.z;
  const auto into = [&](DeviceVector& to) {
    return planSpmv(library, matrix, CUSPARSE_SPMV_CSR_ALG1, 1, source, 0, to, k.operands.device).run;
  };
  k.multiply = [&k, intoV = into(k.v), intoT = k.problem.method == Method::Cg ? nullptr : into(k.t)](DeviceVector& to) {
    (&to == &k.v ? intoV : intoT)();
  };
}

/// `factors` has the pattern to factorize, and takes `values`.
void planIncomplete(Krylov& k, const Library& library, const SharedMatrix& factors, const DeviceVector& values,
                    cusparseSolvePolicy_t policy) {
  const Device& device = k.operands.device;
  const bool isCg = k.problem.method == Method::Cg;
  copy(values, factors->values);
  const Routine factorization = planFactorization(library, isCg ? Factorization::Ic0 : Factorization::Ilu0, policy,
                                                  factors, factors->values.data(), device);
  factorization.run();
  const Reading first{.storage = Storage::Csr,
                      .triangle = Triangle::Lower,
                      .diagonal = isCg ? CUSPARSE_DIAG_TYPE_NON_UNIT : CUSPARSE_DIAG_TYPE_UNIT};
  const Reading second = isCg ? Reading{Storage::Csr, Triangle::Lower, CUSPARSE_OPERATION_TRANSPOSE}
                              : Reading{Storage::Csr, Triangle::Upper};
  // SpSV is tied to its vectors, and a copy costs far less than a second analysis.
  const auto input = isCg ? nullptr : std::make_shared<DeviceVector>(k.vector());
  k.precondition = [factorization, input,
                    down = planSpsv(library, factors, first, isCg ? k.r : *input, k.middle, device).run,
                    up = planSpsv(library, factors, second, k.middle, k.z, device).run](DeviceVector& from) {
    if (input) copy(from, *input);
    down();
    up();
  };
}

/// The policy changes nothing but the set-up, so the quicker is found without solving with both.
cusparseSolvePolicy_t quickerPolicy(const Library& library, Factorization kind, const SharedMatrix& factors,
                                    const DeviceVector& values, const Device& device) {
  const auto timeOf = [&](cusparseSolvePolicy_t policy) {
    copy(values, factors->values);
    device.synchronize();
    const auto start = std::chrono::steady_clock::now();
    const Routine routine = planFactorization(library, kind, policy, factors, factors->values.data(), device);
    routine.run();
    device.synchronize();
    return std::chrono::steady_clock::now() - start;
  };
  // The first time loads the kernels.
  const auto leastOf = [&](cusparseSolvePolicy_t policy) { return std::min(timeOf(policy), timeOf(policy)); };
  return std::ranges::min({CUSPARSE_SOLVE_POLICY_USE_LEVEL, CUSPARSE_SOLVE_POLICY_NO_LEVEL}, {}, leastOf);
}

void planBlocks(Krylov& k, const Library& library, const SharedMatrix& a, cusparseSolvePolicy_t policy) {
  constexpr cusparseDirection_t kByRows = CUSPARSE_DIRECTION_ROW;
  constexpr cusparseOperation_t kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  const Device& device = k.operands.device;
  const int rows = a->view.rows;
  const int blocks = a->indices.size();
  const int size = k.problem.shape.size;
  const auto lu = std::make_shared<DeviceVector>(device, a->values.size());
  const Owned<cusparseMatDescr_t> general(cusparseCreateMatDescr, cusparseDestroyMatDescr);
  const Owned<bsrilu02Info_t> info(cusparseCreateBsrilu02Info, cusparseDestroyBsrilu02Info);
  const auto onFactors = [=](auto function, auto... last) {
    check(function(library, kByRows, rows, blocks, general, lu->data(), a->offsets.data(), a->indices.data(), size,
                   info, last...));
  };
  int bytes = 0;
  copy(a->values, *lu);
  onFactors(cusparseDbsrilu02_bufferSize, &bytes);
  const auto buffer = workspace(device, bytes);
  onFactors(cusparseDbsrilu02_analysis, policy, buffer.get());

  const auto planSolve = [&](cusparseFillMode_t fill, cusparseDiagType_t diagonal) {
    const Owned<cusparseMatDescr_t> triangle(cusparseCreateMatDescr, cusparseDestroyMatDescr);
    check(cusparseSetMatFillMode(triangle, fill));
    check(cusparseSetMatDiagType(triangle, diagonal));
    const Owned<bsrsv2Info_t> levels(cusparseCreateBsrsv2Info, cusparseDestroyBsrsv2Info);
    check(cusparseDbsrsv2_bufferSize(library, kByRows, kPlain, rows, blocks, triangle, lu->data(), a->offsets.data(),
                                     a->indices.data(), size, levels, &bytes));
    const auto room = workspace(device, bytes);
    check(cusparseDbsrsv2_analysis(library, kByRows, kPlain, rows, blocks, triangle, lu->data(), a->offsets.data(),
                                   a->indices.data(), size, levels, policy, room.get()));
    return [=](const DeviceVector& from, DeviceVector& to) {
      check(cusparseDbsrsv2_solve(library, kByRows, kPlain, rows, blocks, &kOne, triangle, lu->data(),
                                  a->offsets.data(), a->indices.data(), size, levels, from.data(), to.data(), policy,
                                  room.get()));
    };
  };
  k.precondition = [&k, down = planSolve(CUSPARSE_FILL_MODE_LOWER, CUSPARSE_DIAG_TYPE_UNIT),
                    up = planSolve(CUSPARSE_FILL_MODE_UPPER, CUSPARSE_DIAG_TYPE_NON_UNIT)](DeviceVector& from) {
    down(from, k.middle);
    up(k.middle, k.z);
  };
  const auto current = std::make_shared<const double*>(a->values.data());
  k.multiply = [=, &k](DeviceVector& to) {
    constexpr double kZero = 0;
    check(cusparseDbsrmv(library, kByRows, kPlain, rows, rows, blocks, &kOne, general, *current, a->offsets.data(),
                         a->indices.data(), size, k.z.data(), &kZero, to.data()));
  };
  k.update = [=](DeviceVector& values) {
    *current = values.data();
    copy(values, *lu);
    onFactors(cusparseDbsrilu02, policy, buffer.get());
  };
  k.update(a->values);
}

}  // namespace

std::vector<Setting> krylovSettings(const Library& library, const Problem& problem, Operands& operands, bool jacobi) {
  const Device& device = operands.device;
  const auto matrix = std::make_shared<DeviceMatrix<>>(device, problem.matrix);
  const auto setting = [&](std::string name, const std::function<void(Krylov&)>& plan) {
    return Setting{std::move(name), [plan, &problem, &operands] {
                     const auto k = std::make_shared<Krylov>(problem, operands);
                     plan(*k);
                     return Routine{
                         .run = [k] { k->solve(); }, .update = k->update, .iterations = [k] { return k->iterations; }};
                   }};
  };
  if (problem.shape.size > 1)
    return {setting("bsrilu02 and bsrsv2, levels",
                    [=](Krylov& k) { planBlocks(k, library, matrix, CUSPARSE_SOLVE_POLICY_USE_LEVEL); }),
            setting("bsrilu02 and bsrsv2, no levels",
                    [=](Krylov& k) { planBlocks(k, library, matrix, CUSPARSE_SOLVE_POLICY_NO_LEVEL); })};
  if (jacobi) {
    Vector reciprocals = diagonalOf(problem.matrix);
    for (double& value : reciprocals) value = 1 / value;
    return {setting("Jacobi CG", [=, inverse = std::make_shared<DeviceVector>(device, reciprocals)](Krylov& k) {
      k.mostIterations *= kMoreForJacobi;
      planProduct(k, library, matrix);
      k.precondition = [inverse, &k](DeviceVector& from) { k.blas.scale(*inverse, from, k.z); };
    })};
  }
  const bool isCg = problem.method == Method::Cg;
  const auto factors =
      std::make_shared<DeviceMatrix<>>(device, isCg ? triangleOf(problem.matrix, Triangle::Lower) : problem.matrix);
  const auto values = std::make_shared<DeviceVector>(device, factors->values.size());
  copy(factors->values, *values);
  const cusparseSolvePolicy_t policy =
      quickerPolicy(library, isCg ? Factorization::Ic0 : Factorization::Ilu0, factors, *values, device);
  return {setting(isCg ? "csric02, SpSV and SpMV" : "csrilu02, SpSV and SpMV", [=](Krylov& k) {
    planProduct(k, library, matrix);
    planIncomplete(k, library, factors, *values, policy);
  })};
}

}  // namespace lcd::bench
