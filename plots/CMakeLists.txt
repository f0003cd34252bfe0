add_library(lcd_plots STATIC svg.cpp)
target_include_directories(lcd_plots PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(lcd_plots PRIVATE lcd fmt::fmt-header-only)
