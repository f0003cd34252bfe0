// The baselines on CUDA. lcd and the runtime API share the primary context, and so their memory.

#include "bench/cusparse_routines.h"
#include "bench/primitives.h"
#include "bench/typed_solve.h"
#include "lcd/matrix_operations.h"

namespace lcd::bench {
namespace {

template <class T, class I>
Sparse describeTriangle(DeviceMatrix<T, I>& matrix, Reading reading) {
  Sparse a = describe(matrix, reading.storage);
  cusparseFillMode_t fill = reading.triangle == Triangle::Lower ? CUSPARSE_FILL_MODE_LOWER : CUSPARSE_FILL_MODE_UPPER;
  check(cusparseSpMatSetAttribute(a, CUSPARSE_SPMAT_FILL_MODE, &fill, sizeof fill));
  check(cusparseSpMatSetAttribute(a, CUSPARSE_SPMAT_DIAG_TYPE, &reading.diagonal, sizeof reading.diagonal));
  return a;
}

/// `matrix` must outlive the routine.
template <class T, class I>
Routine planTypedSpsv(const Library& library, DeviceMatrix<T, I>& matrix, Reading reading, DeviceArray<T>& input,
                      DeviceArray<T>& output, const Device& device) {
  static constexpr T kUnit(1);
  const Sparse a = describeTriangle(matrix, reading);
  const Dense b = describe(input);
  const Dense x = describe(output);
  const Owned<cusparseSpSVDescr_t> analysis(cusparseSpSV_createDescr, cusparseSpSV_destroyDescr);
  const auto call = [=](auto function, auto... last) {
    return function(library, reading.operation, &kUnit, a, b, x, kDataType<T>, CUSPARSE_SPSV_ALG_DEFAULT, analysis,
                    last...);
  };
  std::size_t bytes = 0;
  check(call(cusparseSpSV_bufferSize, &bytes));
  const auto buffer = workspace(device, bytes);
  check(call(cusparseSpSV_analysis, buffer.get()));
  const auto update = [=](DeviceArray<double>& values) {
    check(cusparseSpMatSetValues(a, values.data()));
    check(cusparseSpSV_updateMatrix(library, analysis, values.data(), CUSPARSE_SPSV_UPDATE_GENERAL));
  };
  return {.run = [call, buffer] { check(call(cusparseSpSV_solve)); }, .update = update, .bytes = bytes};
}

Setting typedSpsv(const Library& library, const Problem& problem, Operands& operands) {
  const cusparseOperation_t operation = problem.operation == Operation::None ? CUSPARSE_OPERATION_NON_TRANSPOSE
                                        : problem.operation == Operation::Transpose
                                            ? CUSPARSE_OPERATION_TRANSPOSE
                                            : CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE;
  const Reading reading{Storage::Csr, *problem.triangle, operation};
  return typedSetting("SpSV", problem, operands, [=, &operands](auto& solve) {
    return planTypedSpsv(library, solve.matrix, reading, solve.b, solve.x, operands.device);
  });
}

/// Runs and prepares `steps` in order. `kept` is an array between them.
Routine inSequence(const std::vector<Routine>& steps, const std::shared_ptr<DeviceArray<double>>& kept) {
  Routine all{.run =
                  [steps, kept] {
                    for (const Routine& step : steps) step.run();
                  },
              .prepare =
                  [steps] {
                    for (const Routine& step : steps) step.prepare();
                  },
              .bytes = kept ? kept->size() * sizeof(double) : 0};
  for (const Routine& step : steps) all.bytes += step.bytes;
  return all;
}

std::vector<Setting> sptrsmSettings(const Library& library, const Problem& problem, Operands& operands) {
  const auto matrix = std::make_shared<DeviceMatrix<>>(operands.device, problem.matrix);
  const auto plan = [=, &problem, &operands](cusparseOrder_t order) {
    const std::size_t rows = problem.matrix.rows;
    const std::size_t leading = order == CUSPARSE_ORDER_ROW ? problem.columns() : rows;
    const auto describeBlock = [&](DeviceArray<double>& block) {
      return Owned<cusparseDnMatDescr_t>(cusparseCreateDnMat, cusparseDestroyDnMat, rows, problem.columns(), leading,
                                         block.data(), CUDA_R_64F, order);
    };
    const Sparse a = describeTriangle(*matrix, {Storage::Csr, *problem.triangle});
    const auto b = describeBlock(operands.input);
    const auto x = describeBlock(operands.output);
    const Owned<cusparseSpSMDescr_t> analysis(cusparseSpSM_createDescr, cusparseSpSM_destroyDescr);
    const auto call = [=](auto function, auto... last) {
      return function(library, CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE, &kOne, a, b, x,
                      CUDA_R_64F, CUSPARSE_SPSM_ALG_DEFAULT, analysis, last...);
    };
    std::size_t bytes = 0;
    check(call(cusparseSpSM_bufferSize, &bytes));
    const auto buffer = workspace(operands.device, bytes);
    check(call(cusparseSpSM_analysis, buffer.get()));
    return Routine{.run = [call, matrix, buffer] { check(call(cusparseSpSM_solve)); },
                   .layout = order == CUSPARSE_ORDER_ROW ? Layout::rowMajor(leading) : Layout::columnMajor(leading),
                   .bytes = bytes};
  };
  return {{"SpSM, row-major", std::bind_front(plan, CUSPARSE_ORDER_ROW)},
          {"SpSM, column-major", std::bind_front(plan, CUSPARSE_ORDER_COL)}};
}

/// Each solve gets just its own triangle, so that it skips nothing.
std::vector<Setting> applySettings(const Library& library, const Problem& problem, Operands& operands) {
  const Device& device = operands.device;
  const auto lower =
      std::make_shared<DeviceMatrix<>>(device, triangleOf(problem.factors, Triangle::Lower, Diagonal::Unit));
  const auto upper = std::make_shared<DeviceMatrix<>>(device, triangleOf(problem.factors, Triangle::Upper));
  const auto plan = [=, &operands] {
    const auto middle = std::make_shared<DeviceArray<double>>(device, operands.input.size());
    const Reading unit{.storage = Storage::Csr, .triangle = Triangle::Lower, .diagonal = CUSPARSE_DIAG_TYPE_UNIT};
    return inSequence({planSpsv(library, lower, unit, operands.input, *middle, device),
                       planSpsv(library, upper, {Storage::Csr, Triangle::Upper}, *middle, operands.output, device)},
                      middle);
  };
  return {{"two SpSV", plan}};
}

std::vector<Setting> sptrsvSettings(const Library& library, const Problem& problem, Operands& operands) {
  const auto matrix = std::make_shared<DeviceMatrix<>>(operands.device, problem.matrix);
  const auto setting = [&](const char* name, Reading reading) {
    return Setting{name, [=, &operands] {
                     return planSpsv(library, matrix, reading, operands.input, operands.output, operands.device);
                   }};
  };
  const Triangle triangle = *problem.triangle;
  if (problem.matrix.storage == Storage::Csr) return {setting("SpSV", {Storage::Csr, triangle})};
  const Triangle opposite = triangle == Triangle::Lower ? Triangle::Upper : Triangle::Lower;
  std::vector settings{setting("SpSV, transposed CSR", {Storage::Csr, opposite, CUSPARSE_OPERATION_TRANSPOSE})};
  // Not every release takes a CSC descriptor, and each refusal prints a message, so it is asked once.
  const Setting native = setting("SpSV, CSC", {Storage::Csc, triangle});
  static const bool takesCsc = [&] {
    try {
      native.plan();
      return true;
    } catch (const DeviceError&) {
      return false;
    }
  }();
  if (takesCsc) settings.push_back(native);
  return settings;
}

std::vector<Setting> spmvSettings(const Library& library, const Problem& problem, Operands& operands) {
  const auto matrix = std::make_shared<DeviceMatrix<>>(operands.device, problem.matrix);
  const auto plan = [=, &operands](cusparseSpMVAlg_t algorithm) {
    return planSpmv(library, matrix, algorithm, 1, operands.input, 0, operands.output, operands.device);
  };
  return {{"SpMV", std::bind_front(plan, CUSPARSE_SPMV_ALG_DEFAULT)},
          {"SpMV (ALG1, preprocessed)", std::bind_front(plan, CUSPARSE_SPMV_CSR_ALG1)},
          {"SpMV (ALG2, preprocessed)", std::bind_front(plan, CUSPARSE_SPMV_CSR_ALG2)}};
}

/// x = (L + D)^-1 (b - U x), and for a symmetric sweep then the same with L and U swapped.
std::vector<Setting> gaussSeidelSettings(const Library& library, const Problem& problem, Operands& operands) {
  const Device& device = operands.device;
  struct Half {
    Triangle triangle;
    SharedMatrix solved;
    SharedMatrix multiplied;
  };
  std::vector<Half> halves;
  const auto addHalf = [&](Triangle triangle, Triangle opposite) {
    halves.push_back({triangle, std::make_shared<DeviceMatrix<>>(device, triangleOf(problem.matrix, triangle)),
                      std::make_shared<DeviceMatrix<>>(device, strictTriangleOf(problem.matrix, opposite))});
  };
  addHalf(Triangle::Lower, Triangle::Upper);
  if (problem.sweep == Sweep::Symmetric) addHalf(Triangle::Upper, Triangle::Lower);
  const auto plan = [=, &operands](cusparseSpMVAlg_t algorithm) {
    std::vector<Routine> steps;
    for (const Half& half : halves) {
      const auto rest = std::make_shared<DeviceArray<double>>(device, operands.input.size());
      Routine product = planSpmv(library, half.multiplied, algorithm, -1, operands.output, 1, *rest, device);
      product.prepare = [=, &operands] {
        device.copy(rest->data(), operands.input.data(), rest->size() * sizeof(double));
      };
      steps.push_back(inSequence(
          {product, planSpsv(library, half.solved, {Storage::Csr, half.triangle}, *rest, operands.output, device)},
          rest));
    }
    return inSequence(steps, nullptr);
  };
  return {{"SpMV + SpSV", std::bind_front(plan, CUSPARSE_SPMV_ALG_DEFAULT)},
          {"SpMV (ALG1, preprocessed) + SpSV", std::bind_front(plan, CUSPARSE_SPMV_CSR_ALG1)},
          {"SpMV (ALG2, preprocessed) + SpSV", std::bind_front(plan, CUSPARSE_SPMV_CSR_ALG2)}};
}

/// csrilu02 and csric02 differ only in their names.
template <class Info, auto kCreate, auto kDestroy, auto kBufferSize, auto kAnalyse, auto kFactorize>
Routine planWith(const Library& library, cusparseSolvePolicy_t policy, const SharedMatrix& matrix, double* values,
                 const Device& device) {
  const Owned<cusparseMatDescr_t> general(cusparseCreateMatDescr, cusparseDestroyMatDescr);
  const Owned<Info> info(kCreate, kDestroy);
  const auto call = [=](auto function, auto... last) {
    return function(library, matrix->view.rows, matrix->indices.size(), general, values, matrix->offsets.data(),
                    matrix->indices.data(), info, last...);
  };
  int bytes = 0;
  check(call(kBufferSize, &bytes));
  if (bytes < 0) throw DeviceError("cuSPARSE: the size of the workspace overflows");
  const auto buffer = workspace(device, bytes);
  check(call(kAnalyse, policy, buffer.get()));
  return {.run = [=] { check(call(kFactorize, policy, buffer.get())); }, .bytes = static_cast<std::size_t>(bytes)};
}

std::vector<Setting> factorizationSettings(Factorization kind, const Library& library, const Problem& problem,
                                           Operands& operands) {
  const auto matrix = std::make_shared<DeviceMatrix<>>(operands.device, problem.matrix);
  operands.setOutputTo(operands.input);
  const auto plan = [=, &operands](cusparseSolvePolicy_t policy) {
    Routine routine = planFactorization(library, kind, policy, matrix, operands.output.data(), operands.device);
    routine.prepare = [&operands] { operands.setOutputTo(operands.input); };
    return routine;
  };
  const std::string name = kind == Factorization::Ic0 ? "csric02" : "csrilu02";
  return {{name + ", levels", std::bind_front(plan, CUSPARSE_SOLVE_POLICY_USE_LEVEL)},
          {name + ", no levels", std::bind_front(plan, CUSPARSE_SOLVE_POLICY_NO_LEVEL)}};
}

class Cusparse final : public Vendor {
 public:
  [[nodiscard]] std::string name() const override { return "cuSPARSE"; }

  double microsecondsOf(const std::function<void()>& call) override {
    check(cudaEventRecord(start_, nullptr));
    call();
    check(cudaEventRecord(stop_, nullptr));
    check(cudaEventSynchronize(stop_));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_, stop_));
    return milliseconds * 1e3;
  }

  std::vector<Setting> settings(VendorRoutine routine, const Problem& problem, Operands& operands) override {
    switch (routine) {
      case VendorRoutine::Solve: return sptrsvSettings(library_, problem, operands);
      case VendorRoutine::SolveMany: return sptrsmSettings(library_, problem, operands);
      case VendorRoutine::TypedSolve: return {typedSpsv(library_, problem, operands)};
      case VendorRoutine::Sweep: return gaussSeidelSettings(library_, problem, operands);
      case VendorRoutine::ApplyIlu0: return applySettings(library_, problem, operands);
      case VendorRoutine::Ilu0: return factorizationSettings(Factorization::Ilu0, library_, problem, operands);
      case VendorRoutine::Ic0: return factorizationSettings(Factorization::Ic0, library_, problem, operands);
      case VendorRoutine::Krylov: return krylovSettings(library_, problem, operands, false);
      case VendorRoutine::JacobiCg: return krylovSettings(library_, problem, operands, true);
      case VendorRoutine::Spmv: return spmvSettings(library_, problem, operands);
      case VendorRoutine::Triad:
      case VendorRoutine::Stencil:
      case VendorRoutine::Sum:
      case VendorRoutine::Scan: return cudaPrimitiveSettings(routine, operands);
    }
    throw InternalError("a routine has no cuSPARSE baseline");
  }

 private:
  Owned<cudaEvent_t> start_{cudaEventCreate, cudaEventDestroy};
  Owned<cudaEvent_t> stop_{cudaEventCreate, cudaEventDestroy};
  Library library_{cusparseCreate, cusparseDestroy};
};

}  // namespace

Routine planSpsv(const Library& library, const SharedMatrix& matrix, Reading reading, DeviceArray<double>& input,
                 DeviceArray<double>& output, const Device& device) {
  Routine routine = planTypedSpsv(library, *matrix, reading, input, output, device);
  routine.run = [run = routine.run, matrix] { run(); };
  return routine;
}

Routine planSpmv(const Library& library, const SharedMatrix& matrix, cusparseSpMVAlg_t algorithm, double alpha,
                 DeviceArray<double>& source, double beta, DeviceArray<double>& target, const Device& device) {
  if (beta == 1 && matrix->indices.size() == 0) return {.run = [] {}};
  const Sparse a = describe(*matrix, Storage::Csr);
  const Dense x = describe(source);
  const Dense y = describe(target);
  const auto call = [=](auto function, auto last) {
    return function(library, CUSPARSE_OPERATION_NON_TRANSPOSE, &alpha, a, x, &beta, y, CUDA_R_64F, algorithm, last);
  };
  std::size_t bytes = 0;
  check(call(cusparseSpMV_bufferSize, &bytes));
  const auto buffer = workspace(device, bytes);
  if (algorithm != CUSPARSE_SPMV_ALG_DEFAULT) check(call(cusparseSpMV_preprocess, buffer.get()));
  return {.run = [call, matrix, buffer] { check(call(cusparseSpMV, buffer.get())); }, .bytes = bytes};
}

Routine planFactorization(const Library& library, Factorization kind, cusparseSolvePolicy_t policy,
                          const SharedMatrix& matrix, double* values, const Device& device) {
  const auto plan = kind == Factorization::Ic0
                        ? planWith<csric02Info_t, cusparseCreateCsric02Info, cusparseDestroyCsric02Info,
                                   cusparseDcsric02_bufferSize, cusparseDcsric02_analysis, cusparseDcsric02>
                        : planWith<csrilu02Info_t, cusparseCreateCsrilu02Info, cusparseDestroyCsrilu02Info,
                                   cusparseDcsrilu02_bufferSize, cusparseDcsrilu02_analysis, cusparseDcsrilu02>;
  return plan(library, policy, matrix, values, device);
}

}  // namespace lcd::bench

lcd::bench::Vendor* lcdBenchCreateVendor() { return new lcd::bench::Cusparse; }
