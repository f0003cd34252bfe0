! The benchmark's calls of the Fortran module.

subroutine set_up_in_fortran(solver, n, entries, offsets, indices, values, on_device) bind(c)
  use lcd
  implicit none
  type(c_ptr), intent(out) :: solver
  integer(c_int), value :: n, entries
  integer(c_int), target, intent(in) :: offsets(n + 1), indices(entries)
  real(c_double), target, intent(in) :: values(entries)
  logical(c_bool), value :: on_device
  type(lcd_matrix) :: a

  a = lcd_matrix(n, n, lcd_on_host(offsets), lcd_on_host(indices), lcd_on_host(values))
  a%offsets%memory = merge(LCD_DEVICE, LCD_HOST, on_device)
  a%indices%memory = a%offsets%memory
  a%values%memory = a%offsets%memory
  call lcd_check(lcd_create_preconditioner(solver, a, lcd_preconditioning(LCD_ILU0), lcd_options(), c_null_ptr))
end subroutine

subroutine refresh_in_fortran(solver, entries, values, on_device) bind(c)
  use lcd
  implicit none
  type(c_ptr), value :: solver
  integer(c_int), value :: entries
  real(c_double), target, intent(in) :: values(entries)
  logical(c_bool), value :: on_device

  if (on_device) then
    call lcd_check(lcd_update(solver, lcd_array(c_loc(values), entries, LCD_DOUBLE, LCD_DEVICE), c_null_ptr))
  else
    call lcd_check(lcd_update(solver, values))
  end if
end subroutine

subroutine apply_in_fortran(solver, n, b, x, on_device) bind(c)
  use lcd
  implicit none
  type(c_ptr), value :: solver
  integer(c_int), value :: n
  real(c_double), target, intent(in) :: b(n)
  real(c_double), target, intent(inout) :: x(n)
  logical(c_bool), value :: on_device

  if (on_device) then
    call lcd_check(lcd_solve(solver, lcd_array(c_loc(b), n, LCD_DOUBLE, LCD_DEVICE), &
                             lcd_array(c_loc(x), n, LCD_DOUBLE, LCD_DEVICE), c_null_ptr))
  else
    call lcd_check(lcd_solve(solver, b, x))
  end if
end subroutine
