set(generated)
foreach(part op-decls op-defs typedef-decls typedef-defs dialect-decls dialect-defs)
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(OUTPUT ${part}.inc DEPENDS dialect.td
    COMMAND mlir-tblgen -gen-${part} ${includes} ${CMAKE_CURRENT_SOURCE_DIR}/dialect.td -o ${part}.inc)
  list(APPEND generated ${part}.inc)
endforeach()

lcd_mlir_component(frontend
  arithmetic.cpp
  constant_checks.cpp
  dialect.cpp
  map_tasks.cpp
  narrowed_extrema.cpp
  program.cpp
  promote_variables.cpp
  tracer.cpp
  ${generated})
