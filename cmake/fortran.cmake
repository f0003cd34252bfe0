# lcd_add_fortran_module(SOURCE) defines lcd::fortran, if the project has enabled Fortran. A module file suits only the
# compiler that wrote it, so each project compiles its own.
function(lcd_add_fortran_module source)
  if(NOT CMAKE_Fortran_COMPILER_LOADED OR TARGET lcd::fortran)
    return()
  endif()
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/lcd_fortran)
  add_library(lcd_fortran STATIC EXCLUDE_FROM_ALL ${source})
  add_library(lcd::fortran ALIAS lcd_fortran)
  set_target_properties(lcd_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${modules} POSITION_INDEPENDENT_CODE ON)
  target_include_directories(lcd_fortran PUBLIC ${modules})
  target_link_libraries(lcd_fortran PUBLIC lcd::lcd)
endfunction()
