# The CUDA back end's tests. docs/cuda-testing.md describes the programs and the folders.

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
file(GLOB test_kernels CONFIGURE_DEPENDS *.cu)

add_library(cuda_test_settings INTERFACE)
target_include_directories(cuda_test_settings INTERFACE ..)
target_include_directories(cuda_test_settings SYSTEM INTERFACE ${rush_cuda_include_folders})
target_link_libraries(cuda_test_settings INTERFACE rushlight_internal)

# Both programs link the same objects.
add_library(cuda_test_objects OBJECT ${test_sources})
target_link_libraries(cuda_test_objects PUBLIC cuda_test_settings GTest::gtest ${CMAKE_DL_LIBS})
target_compile_options(cuda_test_objects PRIVATE -O0)
rush_precompile_headers(cuda_test_objects <gtest/gtest.h>)

function(add_cuda_tests program name back_end is_simulated)
  add_executable(${program} main.cpp ${ARGN})
  target_link_libraries(${program} PRIVATE cuda_test_objects gpu_test_objects ${back_end})
  target_compile_options(${program} PRIVATE -O0)
  set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS
               "RUSH_BACK_END_FILE=\"$<TARGET_PROPERTY:BACK_END_FILE>\""
               "RUSH_SIMULATED=$<TARGET_PROPERTY:IS_SIMULATED>")
  set_target_properties(${program} PROPERTIES BACK_END_FILE lib${back_end}.so
                                              IS_SIMULATED ${is_simulated})
  add_test(NAME ${name} COMMAND ${program} --gtest_brief=1
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT RUSH_NUM_THREADS=2 SKIP_RETURN_CODE 77)
endfunction()

rush_compile_with_nvcc(test_kernel_objects ${test_kernels})
add_cuda_tests(cuda_tests cuda rushlight_cuda false ${test_kernel_objects})
target_link_libraries(cuda_tests PRIVATE CUDA::cudart)

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  message(STATUS "The CUDA simulator is left out: it needs GCC")
  return()
endif()

# The simulator, which takes the place of libcudart. It calls AddressSanitizer but is not checked by
# it, and must not pick up the checked copies of templates that other libraries hold.
file(GLOB simulator_sources CONFIGURE_DEPENDS
     simulator/api/*.cpp simulator/language/*.cpp simulator/machine/*.cpp)
add_library(cuda_simulator SHARED ${simulator_sources})
target_include_directories(cuda_simulator PUBLIC ..)
target_include_directories(cuda_simulator SYSTEM PUBLIC ${rush_cuda_include_folders})
target_link_libraries(cuda_simulator PUBLIC rushlight_options Threads::Threads)
target_compile_options(cuda_simulator PRIVATE -O2 -fno-semantic-interposition -fcf-protection=none)
target_link_options(cuda_simulator PUBLIC -fsanitize=address PRIVATE -Wl,-Bsymbolic-functions)

# How g++ compiles a .cu file. Each load and store becomes a call, which the simulator intercepts.
set(sanitize -fsanitize=address -fno-omit-frame-pointer -g1)
set(kernel_options ${sanitize} -O1 -fsanitize=alignment -fno-sanitize-recover=all
                   -fno-sanitize-address-use-after-scope --param=asan-use-after-return=0
                   --param=asan-instrumentation-with-call-threshold=0 -fno-plt -Wno-unknown-pragmas
                   -include cuda/simulator/language/language.h)
# GCC gives a template's __shared__ variable a type of section that the assembler warns of.
list(APPEND kernel_options -Wa,--no-warn)
# nvcc fuses a multiplication with the addition after it, which changes the last bit.
list(APPEND kernel_options -ffp-contract=fast -fexpensive-optimizations)
include(CheckCXXSourceRuns)
check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"fma\"); }" RUSH_HAS_X86_FMA)
if(RUSH_HAS_X86_FMA)
  list(APPEND kernel_options -mfma)
endif()

function(add_simulated_kernels target)
  target_sources(${target} PRIVATE ${ARGN} simulator/attach.cpp)
  set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "${kernel_options}")
  target_include_directories(${target} BEFORE PRIVATE simulator/overrides stand_ins/include)
  target_link_libraries(${target} PUBLIC cuda_simulator)
  target_link_options(${target} PRIVATE -fsanitize=alignment
                      "LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/simulator/shared_memory.ld")
  foreach(bytes 1 2 4 8 16 N)
    target_link_options(${target} PRIVATE
                        "LINKER:--wrap=__asan_load${bytes},--wrap=__asan_store${bytes}")
  endforeach()
endfunction()

# The back end, from the same host objects and kernels, with stand-ins for NVIDIA's libraries.
file(GLOB_RECURSE stand_ins CONFIGURE_DEPENDS stand_ins/*.cpp)
list(FILTER stand_ins EXCLUDE REGEX "_test\\.cpp$")
set_property(SOURCE ${stand_ins} PROPERTY COMPILE_OPTIONS ${sanitize} -O1)
set_property(SOURCE stand_ins/nvrtc.cpp PROPERTY COMPILE_DEFINITIONS
             RUSH_NVRTC_FILE="${CUDA_nvrtc_LIBRARY}" RUSH_HOST_COMPILER="${CMAKE_CXX_COMPILER}"
             RUSH_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
add_library(rushlight_cuda_simulated SHARED)
add_simulated_kernels(rushlight_cuda_simulated ${rush_cuda_device_sources} ${test_kernels})
target_sources(rushlight_cuda_simulated PRIVATE ${stand_ins})
target_link_libraries(rushlight_cuda_simulated PRIVATE rushlight_cuda_host cuda_test_settings)
target_compile_options(rushlight_cuda_simulated PRIVATE -fno-semantic-interposition)
target_link_options(rushlight_cuda_simulated PRIVATE -Wl,-Bsymbolic-functions -Wl,-z,defs)

file(GLOB simulated_test_sources CONFIGURE_DEPENDS */*_test.cpp)
add_cuda_tests(cuda_simulated_tests cuda.simulated rushlight_cuda_simulated true
               ${simulated_test_sources})

# The simulator's own tests, which need nothing of the library.
file(GLOB self_tests CONFIGURE_DEPENDS simulator/tests/*_test.cpp)
file(GLOB self_test_kernels CONFIGURE_DEPENDS simulator/tests/*_test.cu)
add_executable(cuda_simulator_tests ${self_tests})
add_simulated_kernels(cuda_simulator_tests ${self_test_kernels})
target_link_libraries(cuda_simulator_tests PRIVATE GTest::gtest_main)
target_compile_options(cuda_simulator_tests PRIVATE -O0)
add_test(NAME cuda.simulator COMMAND cuda_simulator_tests --gtest_brief=1)
