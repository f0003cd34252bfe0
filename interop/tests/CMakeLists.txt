add_executable(interop_tests c_api_test.cpp eigen_test.cpp)
target_compile_options(interop_tests PRIVATE -O0)
target_link_libraries(interop_tests PRIVATE lcd lcd_test_support Eigen3::Eigen)
gtest_discover_tests(interop_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)

# Never built here, but clang-tidy finds their flags.
add_library(lcd_examples OBJECT EXCLUDE_FROM_ALL ../examples/c/example.c ../examples/dsl/example.cpp
  ../examples/eigen/example.cpp every_solver.cpp)
target_link_libraries(lcd_examples PRIVATE lcd Eigen3::Eigen)

if(TARGET lcd-suitesparse)
  target_sources(lcd_examples PRIVATE components/direct.cpp)
  target_link_libraries(lcd_examples PRIVATE lcd-suitesparse)
endif()

if(TARGET lcd_petsc)
  target_sources(lcd_examples PRIVATE ../examples/petsc/example.c)
  target_link_libraries(lcd_examples PRIVATE lcd_petsc_and_mpi)
  add_executable(petsc_tests petsc_test.cpp)
  target_compile_options(petsc_tests PRIVATE -O0)
  target_link_libraries(petsc_tests PRIVATE lcd lcd_test_support lcd_petsc_and_mpi)
endif()

add_test(NAME Interfaces.BenchmarkAgreesOnEveryPath COMMAND lcd-bench-interfaces gen:5pt-8)

# lcd_package_test(NAME FUNCTION [ARGUMENT...]) runs a function of package_test.sh.
function(lcd_package_test name)
  add_test(NAME Package.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh ${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(Package.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
  if(NOT name MATCHES "^(Installs|CleansUp)$")
    set_tests_properties(Package.${name} PROPERTIES FIXTURES_REQUIRED installed)
  endif()
endfunction()

lcd_package_test(Installs install_and_move)
lcd_package_test(CleansUp clean_up)
set_tests_properties(Package.Installs PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(Package.CleansUp PROPERTIES FIXTURES_CLEANUP installed)

lcd_package_test(ExportsOnlyItsOwnSymbols own_symbols)
lcd_package_test(RunsWithoutAToolchainAndBesideAnotherLlvm stands_alone ${PROJECT_VERSION} ${LLVM_LIBRARY_DIR})
lcd_package_test(ExamplesRunWithGcc examples gcc g++)
lcd_package_test(ExamplesRunWithClang examples clang-22 clang++-22)
lcd_package_test(EveryHeaderCompilesAndLinksWithGcc headers)
lcd_package_test(GivesItsComponents components)
lcd_package_test(PkgConfigServesC pkg_config_c)
lcd_package_test(PkgConfigServesFortran pkg_config_fortran)
lcd_package_test(CudaExampleCompiles cuda_compiles)
lcd_package_test(CudaExampleAgreesWithCusparse cuda_runs)
set_tests_properties(Package.CudaExampleAgreesWithCusparse PROPERTIES DEPENDS Package.CudaExampleCompiles)
lcd_package_test(FetchContentGivesTheLibraryAlone fetch_content ${CMAKE_C_COMPILER} ${CMAKE_CXX_COMPILER})
lcd_package_test(TarballRuns tarball)
lcd_package_test(DebianPackagesRun debian_packages)
# CPack stages both in one folder.
set_tests_properties(Package.TarballRuns Package.DebianPackagesRun PROPERTIES RESOURCE_LOCK cpack)

foreach(ranks 1 2 4)
  lcd_package_test(PetscAgreesOn${ranks}Ranks petsc_agrees ${ranks})
  set_tests_properties(Package.PetscAgreesOn${ranks}Ranks PROPERTIES PROCESSORS ${ranks})
endforeach()
lcd_package_test(PetscRanksTakeAGpuEach petsc_gpus)
