// Solves a small system from C, takes new values, and shows what a failure says.

#include <lcd/lcd.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void check(lcd_status status) {
  if (status == LCD_SUCCESS) return;
  fprintf(stderr, "%s: %s\n", lcd_status_name(status), lcd_last_error());
  exit(1);
}

static int solves_to(lcd_solver solver, double first) {
  const double b[] = {2, 4, 10};
  double x[] = {0, 0, 0};
  lcd_result result;
  check(lcd_iterate(solver, lcd_on_host(b, 3, LCD_DOUBLE), lcd_on_host(x, 3, LCD_DOUBLE), &result, NULL));
  printf("x = %g %g %g, residual %.1e\n", x[0], x[1], x[2], result.relative_residual);
  return fabs(x[0] - first) + fabs(x[1] - 2 * first) + fabs(x[2] - 3 * first) < 1e-7;
}

int main(void) {
  const int32_t offsets[] = {0, 2, 5, 7};
  const int32_t indices[] = {0, 1, 0, 1, 2, 1, 2};
  double values[] = {4, -1, -1, 4, -1, -1, 4};
  const lcd_matrix a = {.rows = 3,
                        .columns = 3,
                        .offsets = lcd_on_host(offsets, 4, LCD_INT32),
                        .indices = lcd_on_host(indices, 7, LCD_INT32),
                        .values = lcd_on_host(values, 7, LCD_DOUBLE)};

  lcd_solver solver;
  check(lcd_create_krylov(&solver, &a, NULL, NULL, NULL));
  if (!solves_to(solver, 1)) return 1;
  for (int k = 0; k < 7; ++k) values[k] *= 2;
  check(lcd_update(solver, a.values, NULL));
  if (!solves_to(solver, 0.5)) return 1;
  lcd_destroy(solver);

  values[0] = 0;
  const lcd_preconditioning ilu = {.kind = LCD_ILU0};
  const lcd_status status = lcd_create_preconditioner(&solver, &a, &ilu, NULL, NULL);
  printf("%s: %s\n", lcd_status_name(status), lcd_last_error());
  return status == LCD_BAD_PIVOT ? 0 : 1;
}
