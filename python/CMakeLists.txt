# The package is assembled in <build>/python/rushlight.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package "${PROJECT_BINARY_DIR}/python/rushlight")
file(GLOB module_sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(rushlight_python NB_DOMAIN rushlight NB_SUPPRESS_WARNINGS PROTECT_STACK
                    ${module_sources})
target_link_libraries(rushlight_python PRIVATE rushlight_internal rushlight_distributed)
set_target_properties(rushlight_python PROPERTIES OUTPUT_NAME _C
                                                  LIBRARY_OUTPUT_DIRECTORY "${package}")
# A RUNPATH would hide the interpreter's own search path, and so load the system's libstdc++ where
# conda has a newer one. `import torch` would then fail after `import rushlight`.
target_link_options(rushlight_python PRIVATE $<$<PLATFORM_ID:Linux>:-Wl,--disable-new-dtags>)

file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/rushlight"
     rushlight/*.py rushlight/*.pyi rushlight/py.typed)
foreach(file IN LISTS package_files)
  configure_file("rushlight/${file}" "${package}/${file}" COPYONLY)
endforeach()

# The operators' functions, methods and stubs. A change to a table or to a file above configures again.
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
execute_process(COMMAND "${Python_EXECUTABLE}" -B -m generator.stubs "${PROJECT_SOURCE_DIR}" "${generated}"
                WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/tools" COMMAND_ERROR_IS_FATAL ANY)
file(COPY "${generated}/" DESTINATION "${package}")

# As pyproject.toml does for an installed package, this lets torch.compile find the back end.
set(metadata "${PROJECT_BINARY_DIR}/python/rushlight-${PROJECT_VERSION}.dist-info")
file(WRITE "${metadata}/METADATA" "Metadata-Version: 2.1\nName: rushlight\nVersion: ${PROJECT_VERSION}\n")
file(WRITE "${metadata}/entry_points.txt" "[torch_dynamo_backends]\nrushlight = rushlight._backend:backend\n")

if(SKBUILD)
  install(TARGETS rushlight_python LIBRARY DESTINATION rushlight COMPONENT python)
  install(DIRECTORY "${generated}/" DESTINATION rushlight COMPONENT python)
endif()
