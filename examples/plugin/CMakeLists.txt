cmake_minimum_required(VERSION 3.22)
project(plugin LANGUAGES CXX)

if(NOT TARGET rushlight::rushlight)
  find_package(rushlight REQUIRED)
endif()
add_library(example_plugin MODULE plugin.cpp)
target_link_libraries(example_plugin PRIVATE rushlight::rushlight)
