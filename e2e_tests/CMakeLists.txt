# One program, so that a GPU host needs a single file to run every test.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(lcd-e2e-tests ${sources})
target_link_libraries(lcd-e2e-tests PRIVATE lcd lcd_test_support SuiteSparse::cxsparse $<TARGET_NAME_IF_EXISTS:lcd-suitesparse>
  ${CMAKE_DL_LIBS})
gtest_discover_tests(lcd-e2e-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
