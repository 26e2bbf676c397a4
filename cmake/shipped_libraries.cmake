# The two forms in which librushlight is installed. Both are links of the objects of `rushlight`,
# which exports everything, for the tests.

# The shared libraries that ours needs. A fetched dependency is static, and becomes part of ours.
set(rush_needed_libraries)
set(fetched_objects)
foreach(dependency fmt::fmt simdjson::simdjson ZLIB::ZLIB)
  get_target_property(is_installed ${dependency} IMPORTED)
  if(is_installed)
    get_target_property(file ${dependency} LOCATION)
    list(APPEND rush_needed_libraries "${file}")
  else()
    list(APPEND fetched_objects $<TARGET_OBJECTS:${dependency}>)
  endif()
endforeach()

function(rush_add_shipped_library target kind)
  add_library(${target} ${kind} ${rush_unless_installed} $<TARGET_OBJECTS:rushlight> ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME rushlight LINKER_LANGUAGE CXX)
  target_compile_features(${target} INTERFACE cxx_std_20)
  target_include_directories(${target} INTERFACE
    "$<BUILD_INTERFACE:$<TARGET_PROPERTY:rushlight,INTERFACE_INCLUDE_DIRECTORIES>>"
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PRIVATE "$<BUILD_INTERFACE:${rush_link_libraries}>")
endfunction()

# Nothing registers itself from a static initialiser, so the linker keeps all that a program needs.
rush_add_shipped_library(rushlight_static STATIC ${fetched_objects})
add_library(rushlight::static ALIAS rushlight_static)
set_target_properties(rushlight_static PROPERTIES EXPORT_NAME static
                      ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/shipped")

if(NOT rush_is_elf)
  return()
endif()

set(users)
foreach(user rushlight_cli rushlight_cuda rushlight_distributed rushlight_mpi rushlight_nccl
             rushlight_python rushlight_vulkan)
  if(TARGET ${user})
    list(APPEND users ${user})
  endif()
endforeach()
list(TRANSFORM users REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE user_files)
set(exports "${PROJECT_BINARY_DIR}/shipped/exports.map")
add_custom_command(OUTPUT "${exports}"
                   COMMAND "${Python_EXECUTABLE}" -B -m generator.exports $<TARGET_FILE:rushlight>
                           --users ${user_files} --version ${PROJECT_VERSION} --nm "${CMAKE_NM}"
                           --headers "${PROJECT_SOURCE_DIR}/include" "${rush_generated}/include"
                           --output "${exports}"
                   WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/tools"
                   DEPENDS rushlight ${users} tools/generator/exports.py
                   COMMENT "Listing the exported symbols")

rush_add_shipped_library(rushlight_shipped SHARED "${exports}")
set_target_properties(rushlight_shipped PROPERTIES
                      EXPORT_NAME rushlight VERSION ${PROJECT_VERSION} SOVERSION 0
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/shipped"
                      LINK_DEPENDS "${exports}" INSTALL_RPATH_USE_LINK_PATH ON)
rush_bind_within(rushlight_shipped)
target_link_options(rushlight_shipped PRIVATE "LINKER:--version-script=${exports}")
