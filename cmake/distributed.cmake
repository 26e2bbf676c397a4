# librushlight_distributed, and the libraries for MPI and NCCL that it loads on first use.

if(NOT RUSH_BUILD_DISTRIBUTED OR WIN32)
  return()
endif()

function(rush_add_distributed_library target)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                                             BUILD_RPATH_USE_ORIGIN ON)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:rushlight_private>)
  rush_bind_within(${target})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS src/distributed/*.cpp src/distributed/checkpoint/*.cpp
                                    src/distributed/parallel/*.cpp)
rush_add_distributed_library(rushlight_distributed ${sources})
add_library(rushlight::distributed ALIAS rushlight_distributed)
set_target_properties(rushlight_distributed PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                                       EXPORT_NAME distributed)
target_link_libraries(rushlight_distributed PUBLIC $<BUILD_INTERFACE:rushlight>
                                                   $<INSTALL_INTERFACE:${rush_shipped_library}>)
rush_precompile_headers(rushlight_distributed <chrono> <future> <map>)
# Its one kernel. The rest only arranges calls.
target_compile_options(rushlight_distributed PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(src/distributed/combine.cpp PROPERTIES
                            COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> SKIP_PRECOMPILE_HEADERS ON)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(STATUS "Real process groups are left out: they need MPI (see 'make deps')")
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS src/distributed/mpi/*.cpp)
rush_add_distributed_library(rushlight_mpi ${sources})
target_link_libraries(rushlight_mpi PRIVATE rushlight_distributed MPI::MPI_CXX)
set_target_properties(rushlight_mpi PROPERTIES SUFFIX .so)
rush_install(rushlight_mpi)

if(NOT rush_has_cuda)
  return()
endif()
# NCCL has had this header since 2.28.
find_path(RUSH_NCCL_INCLUDE_DIR nccl_device.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(RUSH_NCCL_LIBRARY nccl HINTS "${CUDAToolkit_LIBRARY_DIR}")
if(NOT RUSH_NCCL_INCLUDE_DIR OR NOT RUSH_NCCL_LIBRARY)
  message(STATUS "Collectives on GPUs are left out: they need NCCL 2.28 or later")
  return()
endif()

function(rush_compile_multicast objects)
  set(nvcc_code --gpu-architecture=sm_90 "-I${RUSH_NCCL_INCLUDE_DIR}")
  rush_compile_with_nvcc(list "${PROJECT_SOURCE_DIR}/src/distributed/nccl/multicast_sum.cu")
  set(${objects} ${list} PARENT_SCOPE)
endfunction()
rush_compile_multicast(multicast_objects)

file(GLOB sources CONFIGURE_DEPENDS src/distributed/nccl/*.cpp)
rush_add_distributed_library(rushlight_nccl ${sources} ${multicast_objects})
target_include_directories(rushlight_nccl SYSTEM PRIVATE "${RUSH_NCCL_INCLUDE_DIR}")
target_link_libraries(rushlight_nccl PRIVATE rushlight_distributed CUDA::cudart "${RUSH_NCCL_LIBRARY}")
rush_install(rushlight_nccl)
