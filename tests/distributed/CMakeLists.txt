# *_test.cpp run in one process, and ranks/*_test.cpp on each rank of a real job.

function(add_distributed_tests program pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  add_executable(${program} ${sources})
  target_include_directories(${program} PRIVATE ..)
  target_link_libraries(${program} PRIVATE rushlight_internal rushlight_distributed ${ARGN})
  target_compile_options(${program} PRIVATE -O0)
endfunction()

add_distributed_tests(distributed_tests *_test.cpp GTest::gtest_main rapidcheck)
add_test(NAME distributed COMMAND distributed_tests --gtest_brief=1
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_property(TEST distributed PROPERTY ENVIRONMENT RC_PARAMS=seed=1)

if(NOT TARGET rushlight_mpi OR NOT MPIEXEC_EXECUTABLE)
  return()
endif()
add_distributed_tests(distributed_rank_tests ranks/*.cpp GTest::gtest)
add_dependencies(distributed_rank_tests rushlight_mpi)

# Open MPI's settings, which keep the job on this machine. It frees little of its own memory.
set(settings OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1
             OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_btl_tcp_if_include=lo
             OMPI_MCA_oob_tcp_if_include=lo ASAN_OPTIONS=detect_leaks=0 RUSH_NUM_THREADS=1)
foreach(ranks 2 3 4)
  foreach(transport vader tcp)
    set(name distributed.${transport}.${ranks})
    add_test(NAME ${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
             COMMAND "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                     $<TARGET_FILE:distributed_rank_tests> --gtest_brief=1)
    set_property(TEST ${name} PROPERTY ENVIRONMENT ${settings} OMPI_MCA_btl=self,${transport})
    set_property(TEST ${name} PROPERTY PROCESSORS 2)
  endforeach()
endforeach()
# One job also compares every call, which shows that checking mode refuses none that is right.
set_property(TEST distributed.vader.3 APPEND PROPERTY ENVIRONMENT TORCH_DISTRIBUTED_DEBUG=DETAIL)
