# The examples, as a project of a user's own. Each is built if what it needs is there.
#
#   cmake -S examples -B build -DCMAKE_PREFIX_PATH=WHERE_LCD_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(lcd_examples LANGUAGES C CXX)

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
endif()
find_package(lcd 0.1 REQUIRED)

add_executable(dsl_example dsl/example.cpp)
target_link_libraries(dsl_example PRIVATE lcd::lcd)

add_executable(c_example c/example.c)
target_link_libraries(c_example PRIVATE lcd::lcd m)

if(TARGET lcd::fortran)
  add_executable(fortran_example fortran/example.f90)
  target_link_libraries(fortran_example PRIVATE lcd::fortran)
endif()

find_package(Eigen3 QUIET)
if(Eigen3_FOUND)
  add_executable(eigen_example eigen/example.cpp)
  target_link_libraries(eigen_example PRIVATE lcd::lcd Eigen3::Eigen)
endif()

# This one does not link lcd. PETSc loads the plug-in when it is asked to.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(PETSC QUIET IMPORTED_TARGET PETSc)
endif()
if(PETSC_FOUND)
  find_package(MPI REQUIRED COMPONENTS C)
  add_executable(petsc_example petsc/example.c)
  target_link_libraries(petsc_example PRIVATE PkgConfig::PETSC MPI::MPI_C)
endif()
