find_package(FastFloat REQUIRED)
find_package(LibArchive REQUIRED)

lcd_component(matrices
  blocks.cpp
  canonical_form.cpp
  conversions.cpp
  generators.cpp
  input_file.cpp
  line_parser.cpp
  load_matrix.cpp
  market_entries.cpp
  market_header.cpp
  market_reader.cpp
  market_writer.cpp
  matrix_facts.cpp
  normalization.cpp
  ordering.cpp
  output_file.cpp
  parallel_ranges.cpp
  pattern_error.cpp
  products.cpp
  submatrices.cpp
  LINK FastFloat::fast_float LibArchive::LibArchive SuiteSparse::amd SuiteSparse::colamd)

if(LCD_WITH_GPL)
  add_library(lcd-suitesparse SHARED suitesparse.cpp)
  add_library(lcd::suitesparse ALIAS lcd-suitesparse)
  target_include_directories(lcd-suitesparse PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(lcd-suitesparse INTERFACE LCD_WITH_GPL)
  target_link_libraries(lcd-suitesparse PUBLIC lcd SuiteSparse::cholmod SuiteSparse::klu PRIVATE fmt::fmt-header-only)
endif()

if(NOT LCD_BUILD_TESTS)
  return()
endif()
add_executable(matrices_tests
  tests/collection_test.cpp
  tests/facts_test.cpp
  tests/generators_test.cpp
  tests/operations_test.cpp
  tests/ordering_test.cpp
  tests/reading_test.cpp
  tests/writing_test.cpp)
target_link_libraries(matrices_tests PRIVATE lcd lcd_test_support LibArchive::LibArchive)
gtest_discover_tests(matrices_tests DISCOVERY_MODE PRE_TEST)
