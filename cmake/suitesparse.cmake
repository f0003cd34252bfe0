# SuiteSparse 5 ships no CMake package, so its libraries are found one by one, as SuiteSparse::amd and so on.

option(LCD_WITH_GPL "Build lcd::suitesparse, which links CHOLMOD (GPL) and KLU (LGPL)" ON)

find_path(SUITESPARSE_INCLUDE_DIR amd.h PATH_SUFFIXES suitesparse REQUIRED)
set(parts amd colamd cxsparse)
if(LCD_WITH_GPL)
  list(APPEND parts cholmod klu)
endif()
foreach(part IN LISTS parts)
  find_library(SUITESPARSE_${part}_LIBRARY ${part} REQUIRED)
  add_library(SuiteSparse::${part} UNKNOWN IMPORTED)
  set_target_properties(SuiteSparse::${part} PROPERTIES
    IMPORTED_LOCATION ${SUITESPARSE_${part}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${SUITESPARSE_INCLUDE_DIR})
endforeach()
