# Settings for this folder and those below it. None of them reaches a project that uses ours.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

# Only the kernels gain from -O3; they ask for it.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

find_program(RUSH_CCACHE ccache)
if(RUSH_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let checkouts share the cache. Precompiled headers need the sloppiness.
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_NOHASHDIR=1
                                  CCACHE_SLOPPINESS=pch_defines,time_macros "${RUSH_CCACHE}")
endif()

# Parsing these, and any that follow `target`, is half the time of a typical file. None of ours is
# listed, so that a change to one rebuilds only its users.
function(rush_precompile_headers target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <atomic> <bit> <cmath> <cstring> <functional> <limits> <memory> <numeric>
    <optional> <span> <string> <string_view> <tuple> <utility> <vector> <fmt/core.h> ${ARGN})
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
endfunction()

add_library(rushlight_options INTERFACE)
target_compile_options(rushlight_options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -Wno-psabi -fno-math-errno
  # GCC 12 reports overlaps and overflows that cannot happen, inside the standard library.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-array-bounds -Wno-stringop-overflow>
  $<$<BOOL:${RUSH_WARNINGS_AS_ERRORS}>:-Werror>)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # SSE4 is the floor, and Highway adds AVX2 and AVX-512 and nothing else.
  target_compile_options(rushlight_options INTERFACE -msse4.2)
  target_compile_definitions(rushlight_options INTERFACE
    HWY_DISABLE_PCLMUL_AES "HWY_DISABLED_TARGETS=~(HWY_SSE4|HWY_AVX2|HWY_AVX3)")
endif()

if(RUSH_SANITIZE)
  set(rush_sanitize_flags -fsanitize=${RUSH_SANITIZE} -fno-sanitize-recover=all
                          -fno-omit-frame-pointer -g1)
  add_compile_options(${rush_sanitize_flags})
  add_link_options(-fsanitize=${RUSH_SANITIZE})
endif()
