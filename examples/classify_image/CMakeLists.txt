# A project of its own, which uses an installed Rushlight. See README.md.
cmake_minimum_required(VERSION 3.20)
project(classify_image LANGUAGES CXX)

find_package(rushlight REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)

add_executable(classify_image main.cpp)
target_include_directories(classify_image SYSTEM PRIVATE ${STB_INCLUDE_DIR})
target_link_libraries(classify_image PRIVATE rushlight::rushlight)
