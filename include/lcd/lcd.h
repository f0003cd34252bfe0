// The C API: triangular solves, sweeps, incomplete factorizations and Krylov solves. C99 or C++. See docs/c-api.md.
//
// Every member of a struct here has zero for its default, so name only those that you need.
#ifndef LCD_LCD_H
#define LCD_LCD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Statuses

typedef enum lcd_status {
  LCD_SUCCESS = 0,
  /// A null pointer, a wrong size, type or setting, arrays that overlap in part, or the wrong kind of solver.
  LCD_INVALID_ARGUMENT = 1,
  /// An offset or index of the matrix is out of range.
  LCD_INVALID_PATTERN = 2,
  /// A row stores no diagonal entry.
  LCD_MISSING_DIAGONAL = 3,
  /// A pivot is zero, a diagonal block is singular, or a pivot of IC0 is not positive.
  LCD_BAD_PIVOT = 4,
  LCD_NOT_CONVERGED = 5,
  LCD_OUT_OF_MEMORY = 6,
  /// There is no such device, or its driver failed.
  LCD_DEVICE_ERROR = 7,
  /// A bug in lcd.
  LCD_INTERNAL_ERROR = 8
} lcd_status;

/// Such as "0.1.0".
const char* lcd_version(void);
/// Such as "LCD_BAD_PIVOT".
const char* lcd_status_name(lcd_status status);
/// The cause of this thread's latest failure, valid until its next one. Rows count from the matrix's `index_base`.
const char* lcd_last_error(void);
/// The row that this message names, counted the same way, or -1 if it names none.
int64_t lcd_last_error_row(void);

// Arrays and matrices

/// A complex number is its real part followed by its imaginary part.
typedef enum lcd_type {
  LCD_DOUBLE = 0,
  LCD_FLOAT = 1,
  LCD_COMPLEX_DOUBLE = 2,
  LCD_COMPLEX_FLOAT = 3,
  LCD_INT32 = 4,
  LCD_INT64 = 5
} lcd_type;

/// On the CPU target both are ordinary memory, and neither is copied.
typedef enum lcd_memory { LCD_HOST = 0, LCD_DEVICE = 1 } lcd_memory;

/// `size` elements that the caller owns. lcd writes only to those that a function names as its output.
typedef struct lcd_array {
  const void* data;
  int64_t size;
  lcd_type type;
  lcd_memory memory;
} lcd_array;

static inline lcd_array lcd_on_host(const void* data, int64_t size, lcd_type type) {
  const lcd_array array = {data, size, type, LCD_HOST};
  return array;
}

static inline lcd_array lcd_on_device(const void* data, int64_t size, lcd_type type) {
  const lcd_array array = {data, size, type, LCD_DEVICE};
  return array;
}

typedef enum lcd_storage { LCD_CSR = 0, LCD_CSC = 1 } lcd_storage;
typedef enum lcd_block_layout { LCD_BLOCK_ROW_MAJOR = 0, LCD_BLOCK_COLUMN_MAJOR = 1 } lcd_block_layout;

/// A compressed sparse matrix. Rows may be unsorted, and duplicates are summed. A solver takes what it needs when it is
/// created, so the arrays may change or go afterwards.
typedef struct lcd_matrix {
  int64_t rows;
  int64_t columns;
  /// One more than there are rows, or under CSC columns.
  lcd_array offsets;
  /// Of the same type as the offsets.
  lcd_array indices;
  lcd_array values;
  lcd_storage storage;
  /// 0 or 1: where offsets and indices start.
  int index_base;
  /// Above 1 the matrix is BSR: its sizes, offsets and indices count blocks, and each block has its square of values.
  int block_size;
  lcd_block_layout block_layout;
} lcd_matrix;

/// Where a block of vectors lies in an array: (i, j) is at `i * row_stride + j * column_stride`.
typedef struct lcd_layout {
  int64_t row_stride;
  int64_t column_stride;
} lcd_layout;

static inline lcd_layout lcd_column_major(int64_t leading) {
  const lcd_layout layout = {1, leading};
  return layout;
}

/// With one column, this is a vector of that stride.
static inline lcd_layout lcd_row_major(int64_t leading) {
  const lcd_layout layout = {leading, 1};
  return layout;
}

// Options

/// Auto is CUDA if a device is present, else HIP, else the CPU. The last two run GPU code on the CPU, to check it.
typedef enum lcd_target {
  LCD_TARGET_AUTO = 0,
  LCD_TARGET_CUDA = 1,
  LCD_TARGET_HIP = 2,
  LCD_TARGET_CPU = 3,
  LCD_TARGET_SIM32 = 4,
  LCD_TARGET_SIM64 = 5
} lcd_target;

typedef struct lcd_options {
  lcd_target target;
  /// The GPU's ordinal.
  int device;
  /// How many solves are to come, which weighs planning against running. By default, many.
  int64_t expected_runs;
  /// The device memory that a plan may hold, in bytes. By default four times the matrix, or 256 MB if that is more.
  int64_t memory_budget;
  /// Not zero: times a few schedules, and takes the fastest.
  int tune;
  /// Not zero: permits atomic updates, whose last bits vary from run to run.
  int nondeterministic;
  /// Your own source of device memory: both or neither. `allocate` gives memory aligned to 256 bytes, or null.
  void* (*allocate)(void* allocator, size_t bytes);
  void (*deallocate)(void* allocator, void* memory, size_t bytes);
  void* allocator;
} lcd_options;

/// A `cudaStream_t` or `hipStream_t`; null is the default stream. The CPU ignores it.
typedef void* lcd_stream;

// Creating solvers. Each function analyses the matrix after the work on `stream`, and waits. `options` may be null.
// After a failure `*solver` is null.

/// Threads may share one.
typedef struct lcd_solver_state* lcd_solver;

typedef enum lcd_triangle { LCD_LOWER = 0, LCD_UPPER = 1 } lcd_triangle;
/// A unit diagonal is all ones, whatever is stored there.
typedef enum lcd_diagonal { LCD_STORED_DIAGONAL = 0, LCD_UNIT_DIAGONAL = 1 } lcd_diagonal;
typedef enum lcd_operation { LCD_NO_TRANSPOSE = 0, LCD_TRANSPOSE = 1, LCD_CONJUGATE_TRANSPOSE = 2 } lcd_operation;

/// `lcd_solve` then solves `operation(triangle of A) x = b`. The other triangle may be stored, and is ignored.
lcd_status lcd_create_triangular(lcd_solver* solver, const lcd_matrix* matrix, lcd_triangle triangle,
                                 lcd_diagonal diagonal, lcd_operation operation, const lcd_options* options,
                                 lcd_stream stream);

typedef enum lcd_sweep { LCD_FORWARD = 0, LCD_BACKWARD = 1, LCD_SYMMETRIC = 2 } lcd_sweep;

/// `lcd_solve` then improves x by one sweep: of Gauss-Seidel if `omega` is 1, else of SOR. The matrix is CSR or BSR.
/// Columns of CSR beyond the last row are a halo, whose values x holds after the unknowns.
lcd_status lcd_create_gauss_seidel(lcd_solver* solver, const lcd_matrix* matrix, lcd_sweep sweep, double omega,
                                   const lcd_options* options, lcd_stream stream);

/// Auto and none are for Krylov solvers alone.
typedef enum lcd_factorization {
  LCD_AUTO_PRECONDITIONER = 0,
  LCD_ILU0 = 1,
  /// In natural order only the lower triangle is read.
  LCD_IC0 = 2,
  LCD_DILU = 3,
  LCD_SSOR = 4,
  LCD_JACOBI = 5,
  LCD_NO_PRECONDITIONER = 6
} lcd_factorization;

typedef enum lcd_ordering { LCD_NATURAL = 0, LCD_AMD = 1, LCD_RCM = 2, LCD_MULTICOLOR = 3 } lcd_ordering;

typedef struct lcd_preconditioning {
  lcd_factorization kind;
  /// Of the factors. Vectors and messages keep the caller's numbering.
  lcd_ordering ordering;
  /// Of SSOR; by default 1.
  double omega;
} lcd_preconditioning;

/// Factorizes the matrix. `lcd_solve` then solves with both factors in one run.
lcd_status lcd_create_preconditioner(lcd_solver* solver, const lcd_matrix* matrix,
                                     const lcd_preconditioning* preconditioning, const lcd_options* options,
                                     lcd_stream stream);

/// For `lcd_factorize`, which gives you the factors. Of the matrix's values only the type is read.
lcd_status lcd_create_factorizer(lcd_solver* solver, const lcd_matrix* matrix, lcd_factorization kind,
                                 const lcd_options* options, lcd_stream stream);

typedef enum lcd_method { LCD_AUTO_METHOD = 0, LCD_CG = 1, LCD_BICGSTAB = 2, LCD_GMRES = 3 } lcd_method;

/// What is left to auto is picked from the matrix, and changed when it fails.
typedef struct lcd_krylov_settings {
  lcd_method method;
  lcd_preconditioning preconditioning;
  /// For the 2-norm of b - A x over that of b. By default 1e-8, and 1e-4 in single precision.
  double tolerance;
  /// By default 10,000 for each method that is tried.
  int64_t max_iterations;
  /// Of GMRES; by default 30.
  int restart;
} lcd_krylov_settings;

/// `lcd_solve` and `lcd_iterate` then solve A x = b from the guess in x, and wait. `settings` may be null.
lcd_status lcd_create_krylov(lcd_solver* solver, const lcd_matrix* matrix, const lcd_krylov_settings* settings,
                             const lcd_options* options, lcd_stream stream);

/// Waits for the solver's work, and frees it. Null is allowed.
void lcd_destroy(lcd_solver solver);

// Running. With device arrays a call only enqueues work on the stream, so it can be captured in a graph, and `lcd_wait`
// reports a bad pivot. With host arrays it waits, and reports one itself. A solver stays usable after a failure.

/// Writes x. For a triangular solver or a preconditioner it may be b.
lcd_status lcd_solve(lcd_solver solver, lcd_array b, lcd_array x, lcd_stream stream);

/// Solves for each of `columns` right-hand sides, with a triangular solver that has no blocks. x may be b if their
/// layouts are equal.
lcd_status lcd_solve_many(lcd_solver solver, int64_t columns, lcd_array b, lcd_layout b_layout, lcd_array x,
                          lcd_layout x_layout, lcd_stream stream);
/// The first `lcd_solve_many` on the device with more columns, or a new row stride, allocates. This does so ahead.
lcd_status lcd_prepare_many(lcd_solver solver, int64_t columns, lcd_layout layout);

typedef struct lcd_result {
  int64_t iterations;
  /// Computed from the x that is returned.
  double relative_residual;
  /// What gave x.
  lcd_method method;
  lcd_factorization preconditioner;
} lcd_result;

/// `lcd_solve` for a Krylov solver. It also fills `*result`, on success and with `LCD_NOT_CONVERGED`.
lcd_status lcd_iterate(lcd_solver solver, lcd_array b, lcd_array x, lcd_result* result, lcd_stream stream);

/// Takes new values for the same entries, in the same order, and repeats no analysis. Factors are computed again.
lcd_status lcd_update(lcd_solver solver, lcd_array values, lcd_stream stream);

/// Writes the factors of the matrix with these values. IC0 gives L in CSR; the others give L and U in one matrix of the
/// input's storage, with L's unit diagonal implied. Rows come out sorted and free of duplicates.
lcd_status lcd_factorize(lcd_solver factorizer, lcd_array values, lcd_array factors, lcd_stream stream);
/// Writes the offsets and indices of the factors, in the matrix's index base, and waits.
lcd_status lcd_get_factor_pattern(lcd_solver factorizer, lcd_array offsets, lcd_array indices, lcd_stream stream);

/// Waits for the solver's work, and reports the earliest failure since the last report.
lcd_status lcd_wait(lcd_solver solver);

typedef struct lcd_info {
  /// Where the solver runs; never auto.
  lcd_target target;
  /// The device memory that it holds.
  int64_t bytes;
  /// Of a factorizer: how many indices its factors have.
  int64_t factor_entries;
} lcd_info;

lcd_status lcd_get_info(lcd_solver solver, lcd_info* info);

#ifdef __cplusplus
}
#endif

#endif
