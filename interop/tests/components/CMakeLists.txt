cmake_minimum_required(VERSION 3.25)
project(lcd_components LANGUAGES CXX)

find_package(lcd REQUIRED COMPONENTS suitesparse petsc)
add_executable(direct direct.cpp)
target_link_libraries(direct PRIVATE lcd::suitesparse)
file(GENERATE OUTPUT plugin CONTENT $<TARGET_FILE:lcd::petsc>)
