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
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

# An installed library finds the others beside it, and bundled dependencies in this folder.
set(rush_bundle_folder rushlight.libs)
set(rush_origin "$ORIGIN")
set(rush_is_elf ON)
if(APPLE)
  set(rush_origin @loader_path)
endif()
if(APPLE OR WIN32)
  set(rush_is_elf OFF)
endif()
set(CMAKE_INSTALL_RPATH "${rush_origin}" "${rush_origin}/${rush_bundle_folder}")
# A wheel takes libraries as they were built.
if(SKBUILD)
  set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
endif()

# For what a project that holds ours builds only if it asks for it.
set(rush_unless_installed EXCLUDE_FROM_ALL)
if(RUSH_INSTALL)
  set(rush_unless_installed)
endif()

function(rush_install target)
  if(RUSH_INSTALL)
    install(TARGETS ${target})
  endif()
endfunction()

# Calls within a library go straight to their target, not through the dynamic linker's tables, and
# a symbol that nothing defines is an error.
function(rush_bind_within target)
  if(NOT rush_is_elf)
    return()
  endif()
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  target_link_options(${target} PRIVATE -Wl,-Bsymbolic-functions -Wl,--as-needed)
  if(NOT RUSH_SANITIZE)
    target_link_options(${target} PRIVATE -Wl,-z,defs)
  endif()
endfunction()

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

# In a build that is not optimised, a pragma of fmt 9 leaves GCC 12 with __OPTIMIZE__ defined, and
# intrinsics that take constants then fail to compile.
if(NOT CMAKE_BUILD_TYPE MATCHES "Rel")
  target_compile_options(rushlight_options INTERFACE "-DFMT_GCC_PRAGMA(text)=")
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # SSE4 is the floor, and Highway adds AVX2 and AVX-512 and nothing else.
  target_compile_options(rushlight_options INTERFACE -msse4.2)
  target_compile_definitions(rushlight_options INTERFACE
    HWY_DISABLE_PCLMUL_AES "HWY_DISABLED_TARGETS=~(HWY_SSE4|HWY_AVX2|HWY_AVX3)")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # NEON alone. Highway's functions ask for the cryptography extension, and GCC inlines them only
  # into code that does too. No such instruction is used.
  target_compile_definitions(rushlight_options INTERFACE HWY_COMPILE_ONLY_STATIC)
  target_compile_options(rushlight_options INTERFACE $<$<CXX_COMPILER_ID:GNU>:-march=armv8-a+crypto>)
  # As on x86, a product is rounded before it is added unless the code says otherwise, and a plain
  # char has a sign.
  target_compile_options(rushlight_options INTERFACE -ffp-contract=off -fsigned-char)
endif()
if(APPLE)
  # For lgamma_r.
  target_compile_definitions(rushlight_options INTERFACE _REENTRANT)
endif()
if(MINGW)
  # GCC spills wide registers to a stack that Windows aligns to 16 bytes only.
  target_compile_options(rushlight_options INTERFACE -Wa,-muse-unaligned-vector-move)
endif()

if(RUSH_SANITIZE)
  set(rush_sanitize_flags -fsanitize=${RUSH_SANITIZE} -fno-sanitize-recover=all
                          -fno-omit-frame-pointer -g1)
  add_compile_options(${rush_sanitize_flags})
  add_link_options(-fsanitize=${RUSH_SANITIZE})
endif()
