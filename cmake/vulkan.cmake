# librushlight_vulkan: the Vulkan back end, which librushlight loads on first use. It links no part
# of Vulkan. `rush_has_vulkan` says whether it is built.

set(rush_has_vulkan OFF)
if(NOT RUSH_BUILD_VULKAN OR WIN32)
  return()
endif()
find_path(RUSH_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
find_path(RUSH_VOLK_INCLUDE_DIR volk.c HINTS ENV VULKAN_SDK PATH_SUFFIXES include include/volk)
find_program(RUSH_GLSLC glslc HINTS ENV VULKAN_SDK PATH_SUFFIXES bin)
if(NOT RUSH_VULKAN_INCLUDE_DIR OR NOT RUSH_VOLK_INCLUDE_DIR OR NOT RUSH_GLSLC)
  message(STATUS "The Vulkan back end is left out: it needs Vulkan's headers, volk and glslc")
  return()
endif()
set(rush_has_vulkan ON)

set(vulkan_folder "${PROJECT_SOURCE_DIR}/src/backends/vulkan")
include("${CMAKE_CURRENT_LIST_DIR}/vulkan_shaders.cmake")

file(GLOB_RECURSE vulkan_sources CONFIGURE_DEPENDS "${vulkan_folder}/*.cpp")
set(vulkan_registration "${PROJECT_BINARY_DIR}/vulkan/register_vulkan.cpp")
add_custom_command(OUTPUT "${vulkan_registration}"
                   COMMAND "${Python_EXECUTABLE}" -B -m generator.registration "${vulkan_folder}"
                           rush::vulkan_backend "${vulkan_registration}"
                   WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/tools"
                   DEPENDS ${vulkan_sources}
                   COMMENT "Listing the Vulkan kernels")

add_library(rushlight_vulkan SHARED ${vulkan_sources} "${vulkan_registration}" ${shader_sources})
target_include_directories(rushlight_vulkan SYSTEM PUBLIC "${RUSH_VULKAN_INCLUDE_DIR}"
                                                          "${RUSH_VOLK_INCLUDE_DIR}")
target_link_libraries(rushlight_vulkan PRIVATE rushlight_internal ${CMAKE_DL_LIBS})
# Host code only prepares dispatches.
target_compile_options(rushlight_vulkan PRIVATE $<$<CONFIG:Release>:-O1>)
rush_bind_within(rushlight_vulkan)
if(RUSH_SANITIZE)
  target_compile_options(rushlight_vulkan PRIVATE -O0)
endif()
rush_precompile_headers(rushlight_vulkan <deque> <map> <mutex> <shared_mutex>)
set_target_properties(rushlight_vulkan PROPERTIES SUFFIX .so)
rush_install(rushlight_vulkan)
