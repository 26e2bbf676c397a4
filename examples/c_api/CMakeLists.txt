# A project of its own, in C alone, which uses an installed Rushlight.
cmake_minimum_required(VERSION 3.22)
project(run_model LANGUAGES C)

find_package(rushlight REQUIRED)
add_executable(run_model main.c)
target_link_libraries(run_model PRIVATE rushlight::rushlight)
