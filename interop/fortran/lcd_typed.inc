! The forms of the generic functions for Fortran's own arrays of one ELEMENT type. lcd.F90 includes this for each.
module TYPED_MODULE
  use lcd_binding
  implicit none
  private

  public :: lcd_on_host
  interface lcd_on_host
    module procedure on_host
  end interface

#ifndef ELEMENT_IS_INDEX
  public :: lcd_solve, lcd_solve_many, lcd_iterate, lcd_update, lcd_factorize
  interface lcd_solve
    module procedure solve
  end interface
  interface lcd_solve_many
    module procedure solve_many
  end interface
  interface lcd_iterate
    module procedure iterate
  end interface
  interface lcd_update
    module procedure update
  end interface
  interface lcd_factorize
    module procedure factorize
  end interface
#endif

contains

  ! The dummy is a contiguous pointer so that the compiler refuses an array that it would have to copy.
  type(lcd_array) function on_host(array)
    ELEMENT, pointer, contiguous, intent(in) :: array(:)
    on_host = lcd_array(c_null_ptr, 0, ELEMENT_CODE, LCD_HOST)
    if (.not. associated(array)) return
    on_host%size = size(array, kind=c_int64_t)
    if (on_host%size > 0) on_host%data = c_loc(array)
  end function

#ifndef ELEMENT_IS_INDEX
  integer(c_int) function solve(solver, b, x)
    type(c_ptr), intent(in) :: solver
    ELEMENT, target, contiguous, intent(in) :: b(:)
    ELEMENT, target, contiguous, intent(inout) :: x(:)
    solve = lcd_solve(solver, on_host(b), on_host(x), c_null_ptr)
  end function

  ! As in LAPACK, the first dimension may be larger than the matrix.
  integer(c_int) function solve_many(solver, b, x)
    type(c_ptr), intent(in) :: solver
    ELEMENT, target, contiguous, intent(in) :: b(:, :)
    ELEMENT, target, contiguous, intent(inout) :: x(:, :)
    ELEMENT, pointer, contiguous :: all_b(:), all_x(:)
    all_b(1:size(b, kind=c_int64_t)) => b
    all_x(1:size(x, kind=c_int64_t)) => x
    solve_many = lcd_solve_many(solver, size(b, 2, c_int64_t), on_host(all_b), lcd_layout(1, size(b, 1, c_int64_t)), &
                                on_host(all_x), lcd_layout(1, size(x, 1, c_int64_t)), c_null_ptr)
  end function

  integer(c_int) function iterate(solver, b, x, result)
    type(c_ptr), intent(in) :: solver
    ELEMENT, target, contiguous, intent(in) :: b(:)
    ELEMENT, target, contiguous, intent(inout) :: x(:)
    type(lcd_result), intent(out) :: result
    iterate = lcd_iterate(solver, on_host(b), on_host(x), result, c_null_ptr)
  end function

  integer(c_int) function update(solver, values)
    type(c_ptr), intent(in) :: solver
    ELEMENT, target, contiguous, intent(in) :: values(:)
    update = lcd_update(solver, on_host(values), c_null_ptr)
  end function

  integer(c_int) function factorize(factorizer, values, factors)
    type(c_ptr), intent(in) :: factorizer
    ELEMENT, target, contiguous, intent(in) :: values(:)
    ELEMENT, target, contiguous, intent(inout) :: factors(:)
    factorize = lcd_factorize(factorizer, on_host(values), on_host(factors), c_null_ptr)
  end function
#endif

end module
#undef TYPED_MODULE
#undef ELEMENT
#undef ELEMENT_CODE
