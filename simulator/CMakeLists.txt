# Static where the system has it, so that programs need no Boost where they run.
find_package(Boost REQUIRED CONFIG)
find_library(BOOST_CONTEXT_LIBRARY NAMES libboost_context.a boost_context REQUIRED NAMES_PER_DIR)

lcd_mlir_component(simulator_codegen instrumentation.cpp simulated_target.cpp)
lcd_component(simulator launch.cpp memory.cpp reports.cpp simulated_backend.cpp LINK Boost::headers ${BOOST_CONTEXT_LIBRARY})

if(NOT LCD_BUILD_TESTS)
  return()
endif()
add_executable(simulator_tests tests/faults_test.cpp tests/generated_faults_test.cpp)
target_compile_options(simulator_tests PRIVATE -O0)
target_link_libraries(simulator_tests PRIVATE lcd lcd_test_support)
gtest_discover_tests(simulator_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
