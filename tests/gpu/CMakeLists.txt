# Tests of kernels beside the CPU's, which the test programs of CUDA and of Vulkan both link.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gpu_test_objects OBJECT ${sources})
target_include_directories(gpu_test_objects PUBLIC ..)
target_link_libraries(gpu_test_objects PUBLIC rushlight_internal GTest::gtest ${CMAKE_DL_LIBS})
target_compile_options(gpu_test_objects PRIVATE -O0)
rush_precompile_headers(gpu_test_objects <gtest/gtest.h>)
