find_package(CLI11 REQUIRED)

add_library(lcd_demo STATIC demo.cpp)
target_include_directories(lcd_demo PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(lcd_demo PUBLIC lcd PRIVATE CLI11::CLI11 fmt::fmt)

foreach(demo sptrsv gauss_seidel spilu0 longest_path flow_accumulation kaczmarz projected_gauss_seidel iir_filter)
  add_executable(${demo} ${demo}.cpp)
  target_link_libraries(${demo} PRIVATE lcd_demo)
  add_test(NAME Demo.${demo} COMMAND ${demo})
  add_test(NAME Demo.${demo}.whole_matrix COMMAND ${demo} gen:shuffled-27pt-8 --max-n 0 --execution-mode sync_free)
  add_test(NAME Demo.${demo}.simulated COMMAND ${demo} --max-n 48 --target sim64)
endforeach()
add_test(NAME Demo.spilu0.tuned COMMAND spilu0 --execution-mode wavefront --threads-per-block 64 --thread-unroll 4)

# These need no matrix.
foreach(demo pi scans heat)
  add_executable(${demo} ${demo}.cpp)
  target_link_libraries(${demo} PRIVATE lcd fmt::fmt)
  add_test(NAME Demo.${demo} COMMAND ${demo})
endforeach()
