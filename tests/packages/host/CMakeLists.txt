# A host's project. It takes Rushlight from GIT_URL if that is set, and else as installed.
cmake_minimum_required(VERSION 3.22)
project(host LANGUAGES CXX)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(LIBRARY rushlight::rushlight CACHE STRING "")
# These tests are the host's, and no reason to build Rushlight's.
include(CTest)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(rushlight GIT_REPOSITORY "${GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(rushlight)
else()
  find_package(rushlight 0.1 REQUIRED)
endif()

add_executable(host main.cpp)
target_link_libraries(host PRIVATE ${LIBRARY})
install(TARGETS host)
