! The module `lcd`, over the C API of lcd/lcd.h. Fortran 2018. See docs/fortran.md.

! The C API as it is, but that indices start at 1 and blocks are column-major by default.
module lcd_binding
  use, intrinsic :: iso_c_binding
  implicit none

  enum, bind(c)
    enumerator :: LCD_SUCCESS = 0, LCD_INVALID_ARGUMENT, LCD_INVALID_PATTERN, LCD_MISSING_DIAGONAL, LCD_BAD_PIVOT
    enumerator :: LCD_NOT_CONVERGED, LCD_OUT_OF_MEMORY, LCD_DEVICE_ERROR, LCD_INTERNAL_ERROR
    enumerator :: LCD_DOUBLE = 0, LCD_FLOAT, LCD_COMPLEX_DOUBLE, LCD_COMPLEX_FLOAT, LCD_INT32, LCD_INT64
    enumerator :: LCD_HOST = 0, LCD_DEVICE
    enumerator :: LCD_CSR = 0, LCD_CSC
    enumerator :: LCD_BLOCK_ROW_MAJOR = 0, LCD_BLOCK_COLUMN_MAJOR
    enumerator :: LCD_TARGET_AUTO = 0, LCD_TARGET_CUDA, LCD_TARGET_HIP, LCD_TARGET_CPU, LCD_TARGET_SIM32, LCD_TARGET_SIM64
    enumerator :: LCD_LOWER = 0, LCD_UPPER
    enumerator :: LCD_STORED_DIAGONAL = 0, LCD_UNIT_DIAGONAL
    enumerator :: LCD_NO_TRANSPOSE = 0, LCD_TRANSPOSE, LCD_CONJUGATE_TRANSPOSE
    enumerator :: LCD_FORWARD = 0, LCD_BACKWARD, LCD_SYMMETRIC
    enumerator :: LCD_AUTO_PRECONDITIONER = 0, LCD_ILU0, LCD_IC0, LCD_DILU, LCD_SSOR, LCD_JACOBI, LCD_NO_PRECONDITIONER
    enumerator :: LCD_NATURAL = 0, LCD_AMD, LCD_RCM, LCD_MULTICOLOR
    enumerator :: LCD_AUTO_METHOD = 0, LCD_CG, LCD_BICGSTAB, LCD_GMRES
  end enum

  type, bind(c) :: lcd_array
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: size = 0
    integer(c_int) :: type = LCD_DOUBLE, memory = LCD_HOST
  end type

  type, bind(c) :: lcd_matrix
    integer(c_int64_t) :: rows = 0, columns = 0
    type(lcd_array) :: offsets = lcd_array(), indices = lcd_array(), values = lcd_array()
    integer(c_int) :: storage = LCD_CSR, index_base = 1, block_size = 1, block_layout = LCD_BLOCK_COLUMN_MAJOR
  end type

  type, bind(c) :: lcd_layout
    integer(c_int64_t) :: row_stride = 1, column_stride = 0
  end type

  type, bind(c) :: lcd_options
    integer(c_int) :: target = LCD_TARGET_AUTO, device = 0
    integer(c_int64_t) :: expected_runs = 0, memory_budget = 0
    integer(c_int) :: tune = 0, nondeterministic = 0
    type(c_funptr) :: allocate = c_null_funptr, deallocate = c_null_funptr
    type(c_ptr) :: allocator = c_null_ptr
  end type

  type, bind(c) :: lcd_preconditioning
    integer(c_int) :: kind = LCD_AUTO_PRECONDITIONER, ordering = LCD_NATURAL
    real(c_double) :: omega = 1
  end type

  type, bind(c) :: lcd_krylov_settings
    integer(c_int) :: method = LCD_AUTO_METHOD
    type(lcd_preconditioning) :: preconditioning = lcd_preconditioning()
    real(c_double) :: tolerance = 0
    integer(c_int64_t) :: max_iterations = 0
    integer(c_int) :: restart = 0
  end type

  type, bind(c) :: lcd_result
    integer(c_int64_t) :: iterations = 0
    real(c_double) :: relative_residual = 0
    integer(c_int) :: method = LCD_AUTO_METHOD, preconditioner = LCD_AUTO_PRECONDITIONER
  end type

  type, bind(c) :: lcd_info
    integer(c_int) :: target = LCD_TARGET_AUTO
    integer(c_int64_t) :: bytes = 0, factor_entries = 0
  end type

  ! A solver is a type(c_ptr). A stream is one too, and c_null_ptr is the default stream.
  interface
    integer(c_int) function lcd_create_triangular(solver, matrix, triangle, diagonal, operation, options, stream) bind(c)
      import
      type(c_ptr), intent(out) :: solver
      type(lcd_matrix), intent(in) :: matrix
      integer(c_int), value :: triangle, diagonal, operation
      type(lcd_options), intent(in) :: options
      type(c_ptr), value :: stream
    end function

    integer(c_int) function lcd_create_gauss_seidel(solver, matrix, sweep, omega, options, stream) bind(c)
      import
      type(c_ptr), intent(out) :: solver
      type(lcd_matrix), intent(in) :: matrix
      integer(c_int), value :: sweep
      real(c_double), value :: omega
      type(lcd_options), intent(in) :: options
      type(c_ptr), value :: stream
    end function

    integer(c_int) function lcd_create_preconditioner(solver, matrix, preconditioning, options, stream) bind(c)
      import
      type(c_ptr), intent(out) :: solver
      type(lcd_matrix), intent(in) :: matrix
      type(lcd_preconditioning), intent(in) :: preconditioning
      type(lcd_options), intent(in) :: options
      type(c_ptr), value :: stream
    end function

    integer(c_int) function lcd_create_factorizer(solver, matrix, kind, options, stream) bind(c)
      import
      type(c_ptr), intent(out) :: solver
      type(lcd_matrix), intent(in) :: matrix
      integer(c_int), value :: kind
      type(lcd_options), intent(in) :: options
      type(c_ptr), value :: stream
    end function

    integer(c_int) function lcd_create_krylov(solver, matrix, settings, options, stream) bind(c)
      import
      type(c_ptr), intent(out) :: solver
      type(lcd_matrix), intent(in) :: matrix
      type(lcd_krylov_settings), intent(in) :: settings
      type(lcd_options), intent(in) :: options
      type(c_ptr), value :: stream
    end function

    subroutine lcd_destroy(solver) bind(c)
      import
      type(c_ptr), value :: solver
    end subroutine

    integer(c_int) function lcd_prepare_many(solver, columns, layout) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), value :: columns
      type(lcd_layout), value :: layout
    end function

    integer(c_int) function lcd_get_factor_pattern(factorizer, offsets, indices, stream) bind(c)
      import
      type(c_ptr), value :: factorizer, stream
      type(lcd_array), value :: offsets, indices
    end function

    integer(c_int) function lcd_wait(solver) bind(c)
      import
      type(c_ptr), value :: solver
    end function

    integer(c_int) function lcd_get_info(solver, info) bind(c)
      import
      type(c_ptr), value :: solver
      type(lcd_info), intent(out) :: info
    end function

    integer(c_int64_t) function lcd_last_error_row() bind(c)
      import
    end function

    type(c_ptr) function lcd_c_last_error() bind(c, name="lcd_last_error")
      import
    end function

    type(c_ptr) function lcd_c_version() bind(c, name="lcd_version")
      import
    end function

    integer(c_size_t) function lcd_c_length(string) bind(c, name="strlen")
      import
      type(c_ptr), value :: string
    end function
  end interface

  ! These are generic: lcd_typed.inc adds the forms that take Fortran's own arrays.
  interface lcd_solve
    integer(c_int) function lcd_c_solve(solver, b, x, stream) bind(c, name="lcd_solve")
      import
      type(c_ptr), value :: solver, stream
      type(lcd_array), value :: b, x
    end function
  end interface

  interface lcd_solve_many
    integer(c_int) function lcd_c_solve_many(solver, columns, b, b_layout, x, x_layout, stream) &
      bind(c, name="lcd_solve_many")
      import
      type(c_ptr), value :: solver, stream
      integer(c_int64_t), value :: columns
      type(lcd_array), value :: b, x
      type(lcd_layout), value :: b_layout, x_layout
    end function
  end interface

  interface lcd_iterate
    integer(c_int) function lcd_c_iterate(solver, b, x, result, stream) bind(c, name="lcd_iterate")
      import
      type(c_ptr), value :: solver, stream
      type(lcd_array), value :: b, x
      type(lcd_result), intent(out) :: result
    end function
  end interface

  interface lcd_update
    integer(c_int) function lcd_c_update(solver, values, stream) bind(c, name="lcd_update")
      import
      type(c_ptr), value :: solver, stream
      type(lcd_array), value :: values
    end function
  end interface

  interface lcd_factorize
    integer(c_int) function lcd_c_factorize(factorizer, values, factors, stream) bind(c, name="lcd_factorize")
      import
      type(c_ptr), value :: factorizer, stream
      type(lcd_array), value :: values, factors
    end function
  end interface
end module

#define TYPED_MODULE lcd_for_double
#define ELEMENT real(c_double)
#define ELEMENT_CODE LCD_DOUBLE
#include "lcd_typed.inc"

#define TYPED_MODULE lcd_for_float
#define ELEMENT real(c_float)
#define ELEMENT_CODE LCD_FLOAT
#include "lcd_typed.inc"

#define TYPED_MODULE lcd_for_complex_double
#define ELEMENT complex(c_double_complex)
#define ELEMENT_CODE LCD_COMPLEX_DOUBLE
#include "lcd_typed.inc"

#define TYPED_MODULE lcd_for_complex_float
#define ELEMENT complex(c_float_complex)
#define ELEMENT_CODE LCD_COMPLEX_FLOAT
#include "lcd_typed.inc"

#define ELEMENT_IS_INDEX

#define TYPED_MODULE lcd_for_int32
#define ELEMENT integer(c_int32_t)
#define ELEMENT_CODE LCD_INT32
#include "lcd_typed.inc"

#define TYPED_MODULE lcd_for_int64
#define ELEMENT integer(c_int64_t)
#define ELEMENT_CODE LCD_INT64
#include "lcd_typed.inc"

module lcd
  use lcd_binding
  use lcd_for_double
  use lcd_for_float
  use lcd_for_complex_double
  use lcd_for_complex_float
  use lcd_for_int32
  use lcd_for_int64
  implicit none

  private :: copy_text

contains

  function lcd_last_error() result(text)
    character(:), allocatable :: text
    call copy_text(lcd_c_last_error(), text)
  end function

  function lcd_version() result(text)
    character(:), allocatable :: text
    call copy_text(lcd_c_version(), text)
  end function

  ! Stops the program with the cause, unless the status is LCD_SUCCESS.
  subroutine lcd_check(status)
    integer(c_int), intent(in) :: status
    character(:), allocatable :: message
    if (status == LCD_SUCCESS) return
    message = "lcd: " // lcd_last_error()
    error stop message
  end subroutine

  subroutine copy_text(string, text)
    type(c_ptr), intent(in) :: string
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: characters(:)
    call c_f_pointer(string, characters, [lcd_c_length(string)])
    allocate (character(size(characters)) :: text)
    text = transfer(characters, text)
  end subroutine

end module
