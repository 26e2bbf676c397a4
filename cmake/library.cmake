# librushlight: the sources under src/, and those that the generator writes from its tables.

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/(backends/(cuda|vulkan)|distributed)/")
if(WIN32)
  list(FILTER library_sources EXCLUDE REGEX "/src/core/os/posix/")
else()
  list(FILTER library_sources EXCLUDE REGEX "/src/core/os/windows/")
endif()
file(GLOB_RECURSE cpu_sources CONFIGURE_DEPENDS src/backends/cpu/*.cpp)
file(GLOB_RECURSE operator_tables CONFIGURE_DEPENDS src/ops/*.ops src/ops/*.derivatives)
file(GLOB generator_sources CONFIGURE_DEPENDS tools/generator/*.py)

# The tables decide which headers exist, so the generator runs when CMake configures, and a change
# to a table configures again. It rewrites only the files whose text changed.
set(rush_generated "${PROJECT_BINARY_DIR}/generated")
set(run_generator "${CMAKE_COMMAND}" -E chdir "${PROJECT_SOURCE_DIR}/tools"
                  "${Python_EXECUTABLE}" -B -m generator "${PROJECT_SOURCE_DIR}" "${rush_generated}")
execute_process(COMMAND ${run_generator} COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${operator_tables}
                                                               ${generator_sources})
file(GLOB generated_sources "${rush_generated}/src/*.cpp")

# A kernel file may gain its registration function without any table changing.
add_custom_command(OUTPUT "${rush_generated}/registration.stamp"
                   BYPRODUCTS "${rush_generated}/src/register_cpu.cpp"
                   COMMAND ${run_generator}
                   COMMAND "${CMAKE_COMMAND}" -E touch "${rush_generated}/registration.stamp"
                   DEPENDS ${cpu_sources}
                   COMMENT "Listing the CPU kernels")

set(unicode_tables "${PROJECT_BINARY_DIR}/unicode/unicode_tables.inc")
add_custom_command(OUTPUT "${unicode_tables}"
                   COMMAND "${Python_EXECUTABLE}" -B -m unicode.tables "${unicode_tables}"
                   WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/tools"
                   DEPENDS tools/unicode/tables.py tools/unicode/classes.py tools/unicode/classes.txt
                   COMMENT "Writing the Unicode tables")
add_custom_target(unicode_tables DEPENDS "${unicode_tables}")
set_source_files_properties(src/text/unicode.cpp PROPERTIES
                            INCLUDE_DIRECTORIES "${PROJECT_BINARY_DIR}/unicode")

add_library(rushlight SHARED ${library_sources} ${generated_sources} "${unicode_tables}"
                             "${rush_generated}/registration.stamp")
add_dependencies(rushlight unicode_tables)
add_library(rushlight::rushlight ALIAS rushlight)
# What is installed under that name: see shipped_libraries.cmake.
set(rush_shipped_library rushlight)
if(rush_is_elf)
  set(rush_shipped_library rushlight_shipped)
endif()
set_target_properties(rushlight PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                           INSTALL_RPATH_USE_LINK_PATH ON)
target_compile_features(rushlight PUBLIC cxx_std_20)
target_include_directories(rushlight PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${rush_generated}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# What the library's own sources see.
add_library(rushlight_private INTERFACE)
target_include_directories(rushlight_private INTERFACE src "${rush_generated}/internal")
target_link_libraries(rushlight_private INTERFACE rushlight_options fmt::fmt hwy::hwy
                                                  Threads::Threads)
set(rush_link_libraries rushlight_private simdjson::simdjson ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_link_libraries(rushlight PRIVATE "$<BUILD_INTERFACE:${rush_link_libraries}>")

rush_precompile_headers(rushlight)
rush_bind_within(rushlight)

# With a header precompiled at -O2, GCC stops vectorising loops under Highway's target pragmas.
set_source_files_properties(${cpu_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>
                                                      SKIP_PRECOMPILE_HEADERS ON)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_property(SOURCE src/backends/cpu/gemm/finish_tile.cpp APPEND
               PROPERTY COMPILE_OPTIONS -fschedule-insns -fsched-pressure)
endif()
if(MINGW)
  # In strict C++ it hides the Bessel functions.
  set_property(SOURCE src/backends/cpu/pointwise/special.cpp APPEND
               PROPERTY COMPILE_OPTIONS -std=gnu++20)
endif()
set_source_files_properties(src/capi/settings.cpp PROPERTIES
                            COMPILE_DEFINITIONS RUSH_VERSION="${PROJECT_VERSION}")
set_source_files_properties(src/data/stb_decoder.cpp PROPERTIES
                            COMPILE_FLAGS "-isystem \"${RUSH_STB_DIR}\"")
set_source_files_properties(${generated_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

# The other sources compile just as without a sanitizer, so ccache has them from that build.
if(RUSH_SANITIZE_ONLY)
  get_target_property(options rushlight COMPILE_OPTIONS)
  list(REMOVE_ITEM options ${rush_sanitize_flags})
  set_property(TARGET rushlight PROPERTY COMPILE_OPTIONS ${options})
  set(sanitized ${library_sources} ${generated_sources})
  list(FILTER sanitized INCLUDE REGEX "${RUSH_SANITIZE_ONLY}")
  set_source_files_properties(${sanitized} PROPERTIES COMPILE_OPTIONS "${rush_sanitize_flags};-O0"
                                                      SKIP_PRECOMPILE_HEADERS ON)
endif()

# libtorch's headers and names. They lie in a folder of their own, which only this target adds.
include("${CMAKE_CURRENT_LIST_DIR}/compat_headers.cmake")
add_library(rushlight_torch INTERFACE)
add_library(rushlight::torch ALIAS rushlight_torch)
set_target_properties(rushlight_torch PROPERTIES EXPORT_NAME torch)
target_link_libraries(rushlight_torch INTERFACE $<BUILD_INTERFACE:rushlight>
                                                $<INSTALL_INTERFACE:${rush_shipped_library}>)
target_include_directories(rushlight_torch INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/compat>
  $<BUILD_INTERFACE:${rush_generated_compat}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/rushlight/compat>)

# For our programs and tests, which use the internals too.
add_library(rushlight_internal INTERFACE)
target_link_libraries(rushlight_internal INTERFACE rushlight rushlight_private)
if(rush_is_elf)
  target_link_options(rushlight_internal INTERFACE -Wl,--as-needed)
endif()
