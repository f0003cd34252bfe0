find_library(Z3_LIBRARY z3 REQUIRED)

lcd_mlir_component(analysis
  accumulation.cpp
  carries.cpp
  dependences.cpp
  facts.cpp
  formulas.cpp
  if_conversion.cpp
  inspected_tasks.cpp
  late_values.cpp
  linearity.cpp
  nest_measures.cpp
  nests.cpp
  prover.cpp
  report.cpp
  structure.cpp
  LINK ${Z3_LIBRARY})
