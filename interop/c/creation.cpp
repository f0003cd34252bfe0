// The lcd_create functions, which pick the C++ solver from the types of the matrix's arrays.

#include "interop/c/handle.h"
#include "interop/c/zero_based.h"
#include "lcd/block_solvers.h"

namespace lcd::c {
namespace {

/// What a solver's constructor takes.
template <class T, class I>
struct Request {
  BlockMatrixView<T, I> matrix;
  Options options;
  Stream stream;
  int base;

  /// `description` says what the solver does, such as which triangle it takes.
  template <template <class, class> class Solver>
  [[nodiscard]] lcd_solver make(const auto& view, const auto& description) const {
    return new Handle<T, I, Solver<T, I>>(Solver<T, I>(view, description, options, stream), *options.device, base);
  }
};

template <class T, class I>
lcd_solver createTyped(const lcd_matrix& matrix, const Options& options, Stream stream, const auto& make) {
  const int base = matrix.index_base;
  const auto values = viewOf<const T>("values", matrix.values);
  const ZeroBased<I> offsets(viewOf<const I>("offsets", matrix.offsets), base, *options.device, stream);
  const ZeroBased<I> indices(viewOf<const I>("indices", matrix.indices), base, *options.device, stream);
  const MatrixView<T, I> blocks(matrix.rows, matrix.columns, storageOf(matrix), offsets.view(), indices.view(), values);
  return make(Request<T, I>{{blocks, shapeOf(matrix)}, options, stream, base});
}

template <class T>
lcd_solver createWithValues(const lcd_matrix& matrix, const Options& options, Stream stream, const auto& make) {
  if (matrix.offsets.type == LCD_INT64) return createTyped<T, std::int64_t>(matrix, options, stream, make);
  if (matrix.offsets.type == LCD_INT32 || matrix.offsets.size == 0)
    return createTyped<T, std::int32_t>(matrix, options, stream, make);
  throw InputError("the type of offsets is " + nameOf(matrix.offsets.type) + "; it must be LCD_INT32 or LCD_INT64");
}

/// `make(request)` gives the handle.
lcd_status create(lcd_solver* solver, const lcd_matrix* matrix, const lcd_options* given, lcd_stream on,
                  const auto& make) {
  return statusOf(matrix ? matrix->index_base : 0, [&] {
    required("solver", solver) = nullptr;
    const lcd_matrix& a = required("matrix", matrix);
    if (a.index_base != 0 && a.index_base != 1)
      throw InputError(fmt::format("index_base is {}; it must be 0 or 1", a.index_base));
    const Options options = optionsOf(given);
    const Stream stream = streamOf(on);
    switch (a.values.type) {
      case LCD_DOUBLE: *solver = createWithValues<double>(a, options, stream, make); break;
      case LCD_FLOAT: *solver = createWithValues<float>(a, options, stream, make); break;
      case LCD_COMPLEX_DOUBLE: *solver = createWithValues<std::complex<double>>(a, options, stream, make); break;
      case LCD_COMPLEX_FLOAT: *solver = createWithValues<std::complex<float>>(a, options, stream, make); break;
      default: throw InputError("the type of values is " + nameOf(a.values.type) + "; it must be real or complex");
    }
  });
}

}  // namespace
}  // namespace lcd::c

using namespace lcd;
using namespace lcd::c;

lcd_status lcd_create_triangular(lcd_solver* solver, const lcd_matrix* matrix, lcd_triangle triangle,
                                 lcd_diagonal diagonal, lcd_operation operation, const lcd_options* options,
                                 lcd_stream stream) {
  return create(solver, matrix, options, stream, [&](const auto& request) {
    const TriangularSystem system = systemOf(triangle, diagonal, operation);
    return request.matrix.shape.size > 1 ? request.template make<BlockTriangularSolver>(request.matrix, system)
                                         : request.template make<TriangularSolver>(request.matrix.blocks, system);
  });
}

lcd_status lcd_create_gauss_seidel(lcd_solver* solver, const lcd_matrix* matrix, lcd_sweep sweep, double omega,
                                   const lcd_options* options, lcd_stream stream) {
  return create(solver, matrix, options, stream, [&](const auto& request) {
    if (matrix->storage != LCD_CSR) throw InputError("a sweep goes row by row, so it needs LCD_CSR");
    const Relaxation relaxation = relaxationOf(sweep, omega);
    return request.matrix.shape.size > 1 ? request.template make<BlockGaussSeidel>(request.matrix, relaxation)
                                         : request.template make<GaussSeidel>(request.matrix.blocks, relaxation);
  });
}

lcd_status lcd_create_preconditioner(lcd_solver* solver, const lcd_matrix* matrix,
                                     const lcd_preconditioning* preconditioning, const lcd_options* options,
                                     lcd_stream stream) {
  return create(solver, matrix, options, stream, [&](const auto& request) {
    return request.template make<Preconditioner>(request.matrix,
                                                 preconditioningOf(required("preconditioning", preconditioning)));
  });
}

lcd_status lcd_create_factorizer(lcd_solver* solver, const lcd_matrix* matrix, lcd_factorization kind,
                                 const lcd_options* options, lcd_stream stream) {
  lcd_matrix pattern = matrix ? *matrix : lcd_matrix{};
  pattern.values = {.type = pattern.values.type};
  return create(solver, matrix ? &pattern : nullptr, options, stream, [&](const auto& request) {
    return request.template make<Factorizer>(request.matrix, preconditioningOf({kind}));
  });
}

lcd_status lcd_create_krylov(lcd_solver* solver, const lcd_matrix* matrix, const lcd_krylov_settings* settings,
                             const lcd_options* options, lcd_stream stream) {
  return create(solver, matrix, options, stream, [&]<class T, class I>(const Request<T, I>& request) {
    return request.template make<LinearSolver>(request.matrix,
                                               settingsOf<T>(settings ? *settings : lcd_krylov_settings{}));
  });
}
