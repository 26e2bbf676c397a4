# librushlight_cuda: the CUDA back end, which librushlight loads on first use.
#
# If it is built, `rush_has_cuda` is true, and these serve to build the same code another way:
#   rushlight_cuda_host         a target with the objects of the .cpp files
#   rush_cuda_device_sources    the .cu files
#   rush_cuda_include_folders   the toolkit's and cuDNN's headers

set(rush_has_cuda OFF)
if(NOT RUSH_BUILD_CUDA)
  return()
endif()
find_package(CUDAToolkit 12.8 QUIET)
if(CUDAToolkit_FOUND)
  find_path(RUSH_CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(RUSH_CUDNN_LIBRARY cudnn HINTS "${CUDAToolkit_LIBRARY_DIR}")
endif()
if(NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT RUSH_CUDNN_INCLUDE_DIR OR NOT RUSH_CUDNN_LIBRARY)
  message(STATUS "The CUDA back end is left out: it needs the CUDA toolkit and cuDNN")
  return()
endif()
set(rush_has_cuda ON)

# One virtual architecture for all the real ones, so that nvcc's front end runs once for each file.
set(RUSH_CUDA_ARCHITECTURE compute_80 CACHE STRING "The oldest GPU that the kernels are written for")
set(RUSH_CUDA_CODE "sm_80,sm_90,compute_80" CACHE STRING
    "The machine code (sm_*) and PTX (compute_*) that the CUDA back end holds")

set(cuda_folder "${PROJECT_SOURCE_DIR}/src/backends/cuda")
file(GLOB_RECURSE cuda_host_sources CONFIGURE_DEPENDS "${cuda_folder}/*.cpp")
file(GLOB_RECURSE rush_cuda_device_sources CONFIGURE_DEPENDS "${cuda_folder}/*.cu")
include("${CMAKE_CURRENT_LIST_DIR}/cuda_embedded_headers.cmake")
set(rush_cuda_include_folders ${CUDAToolkit_INCLUDE_DIRS} "${RUSH_CUDNN_INCLUDE_DIR}")

set(cuda_registration "${PROJECT_BINARY_DIR}/cuda/register_cuda.cpp")
add_custom_command(OUTPUT "${cuda_registration}"
                   COMMAND "${Python_EXECUTABLE}" -B -m generator.registration "${cuda_folder}"
                           rush::cuda_backend "${cuda_registration}"
                   WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/tools"
                   DEPENDS ${cuda_host_sources} ${rush_cuda_device_sources}
                   COMMENT "Listing the CUDA kernels")

add_library(rushlight_cuda_host OBJECT ${cuda_host_sources} "${cuda_registration}")
target_include_directories(rushlight_cuda_host SYSTEM PUBLIC ${rush_cuda_include_folders})
target_link_libraries(rushlight_cuda_host PUBLIC rushlight_internal ${CMAKE_DL_LIBS})
# Host code only prepares launches.
target_compile_options(rushlight_cuda_host PRIVATE $<$<CONFIG:Release>:-O1>
                                                   -fno-semantic-interposition)
rush_precompile_headers(rushlight_cuda_host <map> <mutex> <cuda_runtime.h>)

# nvcc is called directly, since CMake's CUDA language knows C++20 only from 3.25.2 on.
set(include_folders "$<TARGET_PROPERTY:rushlight_cuda,INCLUDE_DIRECTORIES>")
set(include_folders "$<FILTER:${include_folders},EXCLUDE,^/usr/include$>")
set(nvcc ${CMAKE_CXX_COMPILER_LAUNCHER} "${CUDAToolkit_NVCC_EXECUTABLE}" -ccbin "${CMAKE_CXX_COMPILER}"
         -std=c++20 -O1 --expt-relaxed-constexpr -Xcompiler=-fPIC,-fvisibility-inlines-hidden
         "-I$<JOIN:${include_folders},$<SEMICOLON>-I>")
if(RUSH_WARNINGS_AS_ERRORS)
  list(APPEND nvcc --Werror=all-warnings)
endif()

set(nvcc_code --gpu-architecture=${RUSH_CUDA_ARCHITECTURE} --gpu-code=${RUSH_CUDA_CODE})

# Sets `objects` to what the .cu files that follow compile to, for the GPUs of `nvcc_code`.
function(rush_compile_with_nvcc objects)
  set(list)
  foreach(source ${ARGN})
    string(REPLACE "${PROJECT_BINARY_DIR}/cuda/" "" name "${source}")
    string(REPLACE "${PROJECT_SOURCE_DIR}/" "" name "${name}")
    set(object "${PROJECT_BINARY_DIR}/cuda/${name}.o")
    cmake_path(GET object PARENT_PATH object_folder)
    file(MAKE_DIRECTORY "${object_folder}")
    add_custom_command(OUTPUT "${object}"
                       COMMAND ${nvcc} ${nvcc_code} -MD -MF "${object}.d" -c "${source}" -o "${object}"
                       DEPENDS "${source}"
                       DEPFILE "${object}.d"
                       COMMENT "Building CUDA object ${name}.o"
                       COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND list "${object}")
  endforeach()
  set(${objects} ${list} PARENT_SCOPE)
endfunction()

# nvcc spends three seconds on the headers of each file. This has it compile the .cu files of some
# folders as one, so the names in their unnamed namespaces must differ.
set(cuda_units ${rush_cuda_device_sources})
function(rush_join_cuda_folders unit)
  set(includes)
  foreach(folder ${ARGN})
    file(GLOB sources "${cuda_folder}/${folder}/*.cu")
    list(REMOVE_ITEM cuda_units ${sources})
    foreach(source ${sources})
      string(APPEND includes "#include \"${source}\"\n")
    endforeach()
  endforeach()
  set(joined "${PROJECT_BINARY_DIR}/cuda/joined/${unit}.cu")
  file(CONFIGURE OUTPUT "${joined}" CONTENT "${includes}" @ONLY)
  set(cuda_units ${cuda_units} "${joined}" PARENT_SCOPE)
endfunction()
rush_join_cuda_folders(indexing arrangement indexing)
rush_join_cuda_folders(images distance images pooling recurrent vision)
rush_join_cuda_folders(rows loss normalization softmax)
rush_join_cuda_folders(lines ordering reduction)

rush_compile_with_nvcc(cuda_objects ${cuda_units})
add_library(rushlight_cuda SHARED ${cuda_objects})
set_target_properties(rushlight_cuda PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
# Not the driver's library: without one, the back end must still load, to say so.
target_link_libraries(rushlight_cuda PRIVATE
  rushlight_cuda_host CUDA::cudart CUDA::cublasLt CUDA::cublas CUDA::cufft CUDA::cusolver CUDA::nvrtc
  "${RUSH_CUDNN_LIBRARY}")
rush_bind_within(rushlight_cuda)
rush_install(rushlight_cuda)
