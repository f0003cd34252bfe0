find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(lcd_bench_common STATIC
  backward_error.cpp
  command_line.cpp
  op.cpp
  op_demos.cpp
  op_factorizations.cpp
  op_gauss_seidel.cpp
  op_krylov.cpp
  op_solves.cpp
  op_spmv.cpp
  op_typed.cpp
  sources.cpp
  subject.cpp
  testbed.cpp
  workload.cpp)
target_include_directories(lcd_bench_common PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(lcd_bench_common
  PUBLIC lcd fmt::fmt-header-only
  PRIVATE CLI11::CLI11 Eigen3::Eigen TBB::tbb SuiteSparse::cxsparse $<TARGET_NAME_IF_EXISTS:lcd-suitesparse> ${CMAKE_DL_LIBS})

# Parsing takes no time to run, and long to optimise.
set_source_files_properties(command_line.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(lcd-bench bench_main.cpp primitives.cpp report.cpp)
target_link_libraries(lcd-bench PRIVATE lcd_bench_common CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(lcd-sweep schedule_request.cpp sweep_main.cpp sweep_table.cpp)
target_link_libraries(lcd-sweep PRIVATE lcd_bench_common)

add_executable(lcd-plot plot_main.cpp)
target_link_libraries(lcd-plot PRIVATE lcd lcd_plots fmt::fmt-header-only nlohmann_json::nlohmann_json)
target_compile_options(lcd-plot PRIVATE -O0)

# A module that the programs load from liblcd's folder, and only when the target is CUDA.
find_package(CUDAToolkit 12.4 QUIET)
if(TARGET CUDA::cusparse AND TARGET CUDA::cudart_static AND CUDAToolkit_NVCC_EXECUTABLE)
  set(LCD_BENCH_CUDA_ARCH sm_90 CACHE STRING "The GPU that the benchmark's CUB and CUDA baselines are compiled for")
  # Not as a CMake language, which would put nvcc's flags before clang-tidy.
  add_custom_command(OUTPUT cuda_primitives.o DEPENDS cuda_primitives.cu DEPFILE cuda_primitives.d
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -O3 -arch=${LCD_BENCH_CUDA_ARCH}
      -diag-suppress 554 -Xcompiler -fPIC -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include -MD -MF cuda_primitives.d
      -c ${CMAKE_CURRENT_SOURCE_DIR}/cuda_primitives.cu -o cuda_primitives.o)
  add_library(lcd-bench-cuda MODULE cusparse_krylov.cpp cusparse_module.cpp cuda_primitives.o)
  target_include_directories(lcd-bench-cuda PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(lcd-bench-cuda PRIVATE lcd fmt::fmt-header-only CUDA::cusparse CUDA::cudart_static
    ${CMAKE_DL_LIBS})
  target_link_options(lcd-bench-cuda PRIVATE LINKER:--as-needed,-z,defs)
  set_source_files_properties(testbed.cpp PROPERTIES
    COMPILE_DEFINITIONS LCD_BENCH_CUDA_MODULE="$<TARGET_FILE_NAME:lcd-bench-cuda>")
  add_dependencies(lcd_bench_common lcd-bench-cuda)
else()
  message(STATUS "No CUDA toolkit with cuSPARSE: lcd-bench gets its CPU baselines alone")
endif()

add_executable(bench_tests tests/checks_test.cpp tests/programs_test.cpp)
target_compile_definitions(bench_tests PRIVATE
  LCD_BENCH="$<TARGET_FILE:lcd-bench>" LCD_SWEEP="$<TARGET_FILE:lcd-sweep>" LCD_PLOT="$<TARGET_FILE:lcd-plot>")
target_link_libraries(bench_tests PRIVATE lcd_bench_common lcd_test_support nlohmann_json::nlohmann_json)
add_dependencies(bench_tests lcd-bench lcd-plot lcd-sweep)
gtest_discover_tests(bench_tests DISCOVERY_MODE PRE_TEST)
