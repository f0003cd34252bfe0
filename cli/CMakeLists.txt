find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(lcd_cli
  command_line.cpp
  explain.cpp
  factorize.cpp
  gauss_seidel.cpp
  info.cpp
  inputs.cpp
  main.cpp
  measurement.cpp
  pictures.cpp
  report.cpp
  solve.cpp
  sptrsv.cpp)
set_target_properties(lcd_cli PROPERTIES OUTPUT_NAME lcd)
target_include_directories(lcd_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(lcd_cli PRIVATE
  lcd lcd_plots $<TARGET_NAME_IF_EXISTS:lcd-suitesparse> CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json)
# Parsing and printing take no time to run, and most of this folder's time to optimise.
set_source_files_properties(command_line.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(NOT LCD_BUILD_TESTS)
  return()
endif()
# It has the real driver's name, so it stays out of the folder where other programs look for libraries.
add_library(old_cuda_driver SHARED tests/old_driver.cpp)
set_target_properties(old_cuda_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/old_driver)

add_executable(cli_tests tests/commands_test.cpp tests/errors_test.cpp tests/faults_test.cpp tests/solve_test.cpp)
add_dependencies(cli_tests lcd_cli old_cuda_driver)
target_compile_definitions(cli_tests PRIVATE
  LCD_PROGRAM="$<TARGET_FILE:lcd_cli>" LCD_OLD_DRIVER_FOLDER="$<TARGET_FILE_DIR:old_cuda_driver>"
  LCD_MANUAL="${PROJECT_SOURCE_DIR}/docs/cli.md")
target_compile_options(cli_tests PRIVATE -O0)
target_link_libraries(cli_tests PRIVATE lcd lcd_test_support nlohmann_json::nlohmann_json)
gtest_discover_tests(cli_tests DISCOVERY_MODE PRE_TEST)
