add_executable(transform_tests
  codegen_test.cpp
  dataflow_test.cpp
  dependences_test.cpp
  graph_test.cpp
  plans_test.cpp
  scheduler_test.cpp
  staging_test.cpp)
target_link_libraries(transform_tests PRIVATE lcd lcd_test_support)

find_program(PTXAS ptxas PATHS /usr/local/cuda/bin ENV CUDA_HOME PATH_SUFFIXES bin)
target_compile_definitions(transform_tests PRIVATE LCD_PTXAS="$<$<BOOL:${PTXAS}>:${PTXAS}>")
gtest_discover_tests(transform_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
