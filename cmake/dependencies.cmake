# Each dependency is used as installed, and otherwise fetched at a pinned release.

include(FetchContent)

set(rush_source_hwy google/highway 1.2.0)
set(rush_source_fmt fmtlib/fmt 10.2.1)
set(rush_source_simdjson simdjson/simdjson v3.10.1)
set(rush_source_CLI11 CLIUtils/CLI11 v2.4.2)
set(rush_source_GTest google/googletest v1.15.2)

# A macro, so that what find_package defines reaches the caller.
macro(rush_require package)
  find_package(${package} CONFIG QUIET)
  if(NOT ${package}_FOUND)
    rush_fetch(${package})
  endif()
endmacro()

function(rush_fetch package)
  list(GET rush_source_${package} 0 repository)
  list(GET rush_source_${package} 1 release)
  message(STATUS "${package} is not installed (see 'make deps'): fetching ${release}")
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  foreach(switch BUILD_SHARED_LIBS BUILD_TESTING HWY_ENABLE_CONTRIB HWY_ENABLE_EXAMPLES
                 HWY_ENABLE_INSTALL HWY_ENABLE_TESTS FMT_INSTALL INSTALL_GTEST)
    set(${switch} OFF)
  endforeach()
  FetchContent_Declare(${package} GIT_REPOSITORY "https://github.com/${repository}.git"
                       GIT_TAG ${release} GIT_SHALLOW ON)
  FetchContent_MakeAvailable(${package})
  # Only what we link is built, and nothing of it is installed.
  FetchContent_GetProperties(${package} SOURCE_DIR folder)
  set_property(DIRECTORY "${folder}" PROPERTY EXCLUDE_FROM_ALL ON)
endfunction()

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
rush_require(hwy)
rush_require(fmt)
rush_require(simdjson)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()

# stb_image is one header, with no CMake package and no releases.
find_path(RUSH_STB_DIR stb_image.h PATH_SUFFIXES stb)
if(NOT RUSH_STB_DIR)
  message(STATUS "stb is not installed (see 'make deps'): fetching it")
  FetchContent_Declare(stb GIT_REPOSITORY https://github.com/nothings/stb.git
                       GIT_TAG f75e8d1cad7d90d72ef7a4661f1b994ef78b4e31)
  FetchContent_MakeAvailable(stb)
  set(RUSH_STB_DIR "${stb_SOURCE_DIR}")
endif()
