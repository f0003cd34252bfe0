add_library(lcd_petsc MODULE
  inodes.cpp local_matrix.cpp local_solver.cpp placement.cpp plugin.cpp settings.cpp shifts.cpp)
set_target_properties(lcd_petsc PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(lcd_petsc PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(lcd_petsc PRIVATE lcd lcd_petsc_and_mpi fmt::fmt-header-only TBB::tbb)
# PETSc unloads plug-ins when it finishes, but lcd's threads and caches last as long as the process.
target_link_options(lcd_petsc PRIVATE LINKER:--as-needed,-z,defs,-z,nodelete)
