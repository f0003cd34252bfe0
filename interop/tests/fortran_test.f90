! What the example leaves out: each type, sections, blocks, factors and failures.
program fortran_test
  use lcd
  implicit none
  ! The rows are (2 0 0), (1 4 0) and (0 3 8).
  integer, target :: offsets(4) = [1, 2, 4, 6], indices(5) = [1, 1, 2, 2, 3]
  double precision, target :: values(5) = [2, 1, 4, 3, 8]
  double precision, parameter :: b(3) = [2, 9, 30], solution(3) = [1, 2, 3]
  type(lcd_matrix) :: a
  type(c_ptr) :: solver

  a = lcd_matrix(3, 3, lcd_on_host(offsets), lcd_on_host(indices), lcd_on_host(values))
  call each_type_solves()
  call sections_and_leading_dimensions_solve()
  call blocks_are_column_major()
  call factors_count_from_one()
  call failures_count_from_one()

contains

  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (condition) return
    print *, "last error: ", lcd_last_error()
    error stop what
  end subroutine

  integer function create_lower(matrix)
    type(lcd_matrix), intent(in) :: matrix
    create_lower = lcd_create_triangular(solver, matrix, LCD_LOWER, LCD_STORED_DIAGONAL, LCD_NO_TRANSPOSE, &
                                         lcd_options(), c_null_ptr)
  end function

  subroutine each_type_solves()
    integer(c_int64_t), target :: wide_offsets(4), wide_indices(5)
    real, target :: single(5)
    complex(c_double_complex), target :: imaginary(5)
    real :: x(3)
    complex(c_double_complex) :: z(3)
    wide_offsets = offsets
    wide_indices = indices
    single = real(values)
    imaginary = values * (0, 1)

    call lcd_check(create_lower(lcd_matrix(3, 3, lcd_on_host(wide_offsets), lcd_on_host(wide_indices), lcd_on_host(single))))
    call lcd_check(lcd_solve(solver, real(b), x))
    call expect(all(x == solution), "single precision")
    call expect(lcd_update(solver, values) == LCD_INVALID_ARGUMENT, "a wrong type")
    call lcd_destroy(solver)

    call lcd_check(create_lower(lcd_matrix(3, 3, a%offsets, a%indices, lcd_on_host(imaginary))))
    call lcd_check(lcd_solve(solver, b * (0d0, 1d0), z))
    call expect(all(z == solution), "complex values")
    call lcd_destroy(solver)
  end subroutine

  subroutine sections_and_leading_dimensions_solve()
    double precision :: rows(2, 3), tall(5, 2), x(4, 2)
    call lcd_check(create_lower(a))
    rows = 0
    rows(1, :) = b
    call lcd_check(lcd_solve(solver, rows(1, :), rows(2, :)))
    call expect(all(rows(1, :) == b) .and. all(rows(2, :) == solution), "rows of an array")

    tall(:3, 1) = b
    tall(:3, 2) = -b
    x = 7
    call lcd_check(lcd_solve_many(solver, tall, x))
    call expect(all(x(:3, 1) == solution) .and. all(x(:3, 2) == -solution) .and. all(x(4, :) == 7), "leading dimensions")
    call expect(lcd_solve_many(solver, tall, x(:, :1)) == LCD_INVALID_ARGUMENT, "too few columns")
    call expect(lcd_solve_many(solver, tall(:2, :), x) == LCD_INVALID_ARGUMENT, "too few rows")
    call lcd_destroy(solver)
  end subroutine

  subroutine blocks_are_column_major()
    double precision, target :: block(4) = [1, 0, 2, 1]
    double precision :: x(2)
    call lcd_check(create_lower(lcd_matrix(1, 1, lcd_on_host(offsets(:2)), lcd_on_host(indices(:1)), lcd_on_host(block), &
                                           block_size=2)))
    call lcd_check(lcd_solve(solver, [5d0, 2d0], x))
    call expect(all(x == [1, 2]), "a block")
    call lcd_destroy(solver)
  end subroutine

  subroutine factors_count_from_one()
    integer, target :: factor_offsets(4), factor_indices(5)
    double precision :: factors(5)
    type(lcd_info) :: info
    call lcd_check(lcd_create_factorizer(solver, a, LCD_ILU0, lcd_options(target=LCD_TARGET_CPU), c_null_ptr))
    call lcd_check(lcd_get_info(solver, info))
    call expect(info%factor_entries == 5 .and. info%target == LCD_TARGET_CPU, "the information")
    call lcd_check(lcd_get_factor_pattern(solver, lcd_on_host(factor_offsets), lcd_on_host(factor_indices), c_null_ptr))
    call expect(all(factor_offsets == offsets) .and. all(factor_indices == indices), "the factors' pattern")
    call lcd_check(lcd_factorize(solver, values, factors))
    call expect(all(factors == [2d0, 0.5d0, 4d0, 0.75d0, 8d0]), "the factors")
    call lcd_destroy(solver)
  end subroutine

  subroutine failures_count_from_one()
    double precision :: x(3)
    integer :: status
    values(3) = 0
    call lcd_check(lcd_create_gauss_seidel(solver, a, LCD_FORWARD, 1d0, lcd_options(), c_null_ptr))
    x = 0
    status = lcd_solve(solver, b, x)
    call expect(status == LCD_BAD_PIVOT, "a zero pivot")
    call expect(lcd_last_error_row() == 2, "the pivot's row")
    call expect(lcd_last_error() == "zero pivot at row 2 (counting from 1)", "the pivot's message")
    call lcd_destroy(solver)
    call expect(verify(lcd_version(), "0123456789.") == 0, "the version")
  end subroutine

end program
