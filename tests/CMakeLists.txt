# Each folder's *_test.cpp files make one program, <folder>_tests.

rush_require(GTest)
find_package(rapidcheck CONFIG REQUIRED)

file(GLOB folders RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS *)
list(REMOVE_ITEM folders cuda distributed fuzz gpu vulkan)
foreach(folder ${folders})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(${folder}_tests ${sources})
  target_include_directories(${folder}_tests PRIVATE .)
  target_link_libraries(${folder}_tests PRIVATE rushlight_internal GTest::gtest_main rapidcheck)
  if(RUSH_SANITIZE)
    target_compile_definitions(${folder}_tests PRIVATE RUSH_SANITIZED)
  endif()
  # Tests spend more time compiling than running, apart from the kernels' plain references.
  if(folder STREQUAL "backends" AND NOT RUSH_SANITIZE)
    target_compile_options(${folder}_tests PRIVATE $<$<CONFIG:Release>:-O1>)
  else()
    target_compile_options(${folder}_tests PRIVATE -O0)
  endif()

  set(capabilities avx512)
  set(thread_counts 2)
  if(folder STREQUAL "backends")
    set(capabilities default avx2 avx512)
    set(thread_counts 1 2 3)
  endif()
  foreach(capability ${capabilities})
    foreach(threads ${thread_counts})
      set(name ${folder})
      if(folder STREQUAL "backends")
        set(name ${folder}.${capability}.${threads})
      endif()
      add_test(NAME ${name} COMMAND ${folder}_tests --gtest_brief=1
               WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
      set_property(TEST ${name} PROPERTY ENVIRONMENT RUSH_CPU_CAPABILITY=${capability}
                   RUSH_NUM_THREADS=${threads} "RC_PARAMS=seed=${threads}")
    endforeach()
  endforeach()
endforeach()

# The ceiling `avx512` excludes AMX. Tests that need it have Amx in their names.
add_test(NAME backends.amx COMMAND backends_tests --gtest_brief=1 --gtest_filter=*Amx*
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_property(TEST backends.amx PROPERTY ENVIRONMENT RUSH_CPU_CAPABILITY=amx RUSH_NUM_THREADS=2
             "RC_PARAMS=seed=1")

add_subdirectory(fuzz)
if(TARGET rushlight_distributed)
  add_subdirectory(distributed)
endif()
if(rush_has_cuda OR rush_has_vulkan)
  add_subdirectory(gpu)
endif()
if(rush_has_cuda)
  add_subdirectory(cuda)
endif()
if(rush_has_vulkan)
  add_subdirectory(vulkan)
endif()

# Programs written for libtorch, which compat/test_programs.py runs.
file(GLOB programs CONFIGURE_DEPENDS compat/programs/*.cpp)
foreach(source ${programs})
  cmake_path(GET source STEM name)
  add_executable(program_${name} ${source})
  target_link_libraries(program_${name} PRIVATE rushlight::torch Threads::Threads)
  target_compile_options(program_${name} PRIVATE -O0 -Wall -Wextra)
endforeach()

# It writes the traces that exported/test_traces.py gives to PyTorch.
add_executable(write_traces exported/write_traces.cpp)
target_link_libraries(write_traces PRIVATE rushlight)
target_compile_options(write_traces PRIVATE -O0)

# It answers the requests of text/driver.py.
add_executable(tokenize text/tokenize.cpp)
target_link_libraries(tokenize PRIVATE rushlight_internal)
target_compile_options(tokenize PRIVATE -O0)

# The plug-ins that tests load.
add_subdirectory(../examples/plugin plugin)
add_library(faulty_plugin MODULE dispatch/faulty_plugin.cpp)
target_link_libraries(faulty_plugin PRIVATE rushlight)
add_dependencies(dispatch_tests faulty_plugin)
set_property(SOURCE dispatch/library_test.cpp PROPERTY COMPILE_DEFINITIONS
             RUSH_FAULTY_PLUGIN="$<TARGET_FILE:faulty_plugin>")
