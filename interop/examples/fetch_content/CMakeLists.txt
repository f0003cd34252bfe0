# Builds lcd as part of a project of your own: cmake -S fetch_content -B build -DLCD_REPOSITORY=URL -DLCD_REVISION=TAG
cmake_minimum_required(VERSION 3.25)
project(lcd_fetch_content_example LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(lcd GIT_REPOSITORY ${LCD_REPOSITORY} GIT_TAG ${LCD_REVISION})
FetchContent_MakeAvailable(lcd)

add_executable(dsl_example ../dsl/example.cpp)
target_link_libraries(dsl_example PRIVATE lcd::lcd)
