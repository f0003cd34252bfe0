! Solves a heat equation on a square grid with 1-based CSR arrays, and then a triangle for a block of vectors.
program example
  use lcd
  implicit none
  integer, parameter :: side = 40, n = side * side
  integer, target :: offsets(n + 1), indices(5 * n)
  double precision, target :: values(5 * n)
  double precision :: b(n), x(n), many_b(n + 3, 2), many_x(n, 2)
  type(lcd_matrix) :: a
  type(lcd_result) :: result
  type(c_ptr) :: solver
  integer :: row, entries

  entries = 0
  do row = 1, n
    offsets(row) = entries + 1
    if (row > side) call add(row - side, -1d0)
    if (mod(row, side) /= 1) call add(row - 1, -1d0)
    call add(row, 4d0)
    if (mod(row, side) /= 0) call add(row + 1, -1d0)
    if (row <= n - side) call add(row + side, -1d0)
  end do
  offsets(n + 1) = entries + 1
  a = lcd_matrix(n, n, lcd_on_host(offsets), lcd_on_host(indices(:entries)), lcd_on_host(values(:entries)))

  ! With the sums of the rows for b, the solution is all ones.
  b = [(sum(values(offsets(row):offsets(row + 1) - 1)), row = 1, n)]
  x = 0
  call lcd_check(lcd_create_krylov(solver, a, lcd_krylov_settings(tolerance=1d-10), lcd_options(), c_null_ptr))
  call lcd_check(lcd_iterate(solver, b, x, result))
  print '(a, i0, a, es8.1)', "iterations: ", result%iterations, ", error:", maxval(abs(x - 1))
  if (.not. all(abs(x - 1) < 1d-7)) error stop "wrong solution"

  ! New values on the same pattern need no new analysis.
  call lcd_check(lcd_update(solver, 2 * values(:entries)))
  call lcd_check(lcd_solve(solver, b, x))
  if (.not. all(abs(x - 0.5d0) < 1d-7)) error stop "wrong solution after the update"
  call lcd_destroy(solver)

  do row = 1, n
    associate (first => offsets(row), last => offsets(row + 1) - 1)
      many_b(row, :) = [1, 2] * sum(values(first:last), mask=indices(first:last) <= row)
    end associate
  end do
  call lcd_check(lcd_create_triangular(solver, a, LCD_LOWER, LCD_STORED_DIAGONAL, LCD_NO_TRANSPOSE, lcd_options(), &
                                       c_null_ptr))
  call lcd_check(lcd_solve_many(solver, many_b, many_x))
  if (.not. all(abs(many_x - spread([1, 2], 1, n)) < 1d-12)) error stop "wrong triangular solutions"
  call lcd_destroy(solver)

contains

  subroutine add(column, value)
    integer, intent(in) :: column
    double precision, intent(in) :: value
    entries = entries + 1
    indices(entries) = column
    values(entries) = value
  end subroutine

end program
