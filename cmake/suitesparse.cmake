# lcd_find_suitesparse(PART...) defines SuiteSparse::PART for each, since SuiteSparse 5 ships no CMake package.
function(lcd_find_suitesparse)
  find_path(SUITESPARSE_INCLUDE_DIR amd.h PATH_SUFFIXES suitesparse REQUIRED)
  foreach(part IN LISTS ARGN)
    if(NOT TARGET SuiteSparse::${part})
      find_library(SUITESPARSE_${part}_LIBRARY ${part} REQUIRED)
      add_library(SuiteSparse::${part} UNKNOWN IMPORTED)
      set_target_properties(SuiteSparse::${part} PROPERTIES
        IMPORTED_LOCATION ${SUITESPARSE_${part}_LIBRARY}
        INTERFACE_INCLUDE_DIRECTORIES ${SUITESPARSE_INCLUDE_DIR})
    endif()
  endforeach()
endfunction()
