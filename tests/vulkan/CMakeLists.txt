# The Vulkan back end's tests. docs/vulkan.md says how they run.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(vulkan_tests ${sources})
target_link_libraries(vulkan_tests PRIVATE gpu_test_objects rushlight_vulkan)
target_compile_options(vulkan_tests PRIVATE -O0)
rush_precompile_headers(vulkan_tests <gtest/gtest.h>)

function(add_vulkan_tests name filter)
  add_test(NAME ${name} COMMAND vulkan_tests --gtest_brief=1 "--gtest_filter=${filter}"
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "RUSH_NUM_THREADS=2;${ARGN}"
                                          SKIP_RETURN_CODE 77)
endfunction()

add_vulkan_tests(vulkan.own "Vulkan*")
add_vulkan_tests(vulkan.own.restricted "Vulkan*" RUSH_VULKAN_RESTRICT=limits,unified_memory,float64)
add_vulkan_tests(vulkan.own.in_pieces "VulkanLargeTensor.*" RUSH_VULKAN_RESTRICT=addresses)

# `make test` leaves these out: a software driver takes minutes to compile their pipelines. Vulkan
# has no int8 kernels. The many pipelines of formulas and casts turn on no limit of the device.
# A process compiles on one core, so they run in shards.
foreach(shard RANGE 3)
  set(share GTEST_TOTAL_SHARDS=4 GTEST_SHARD_INDEX=${shard})
  add_vulkan_tests(vulkan.kernels.${shard} "-Vulkan*:Int8.*" ${share})
  add_vulkan_tests(vulkan.kernels.restricted.${shard} "-Vulkan*:Int8.*:Pointwise.*:Copy.Casts*"
                   ${share} RUSH_VULKAN_RESTRICT=limits,unified_memory LP_NATIVE_VECTOR_WIDTH=128)
  set_tests_properties(vulkan.kernels.${shard} vulkan.kernels.restricted.${shard}
                       PROPERTIES LABELS full TIMEOUT 3600 COST 1000)
endforeach()
