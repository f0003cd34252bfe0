lcd_component(solvers
  bicgstab.cpp
  block_solvers.cpp
  checked_pattern.cpp
  conjugate_gradients.cpp
  direct_solver.cpp
  entry_order.cpp
  entrywise_factors.cpp
  factor_pattern.cpp
  factorizer.cpp
  forecast.cpp
  gauss_seidel.cpp
  gmres.cpp
  krylov.cpp
  linear_solver.cpp
  preconditioner.cpp
  stored_matrix.cpp
  strategies.cpp
  strided_columns.cpp
  triangular_solver.cpp)

# These trace a loop once or enqueue it, for every type: optimising them would take long and gain nothing.
set_source_files_properties(bicgstab.cpp block_solvers.cpp conjugate_gradients.cpp entry_order.cpp
  entrywise_factors.cpp factorizer.cpp gmres.cpp krylov.cpp PROPERTIES COMPILE_OPTIONS -O0)
