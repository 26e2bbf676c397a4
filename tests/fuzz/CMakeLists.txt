# fuzz_tests replays what fuzzing has found. With the preset `fuzz` there are also the fuzzers.

add_library(fuzz_targets OBJECT targets.cpp json_mutator.cpp)
target_include_directories(fuzz_targets PUBLIC ..)
target_link_libraries(fuzz_targets PUBLIC rushlight_internal)

add_executable(fuzz_tests findings_test.cpp)
target_link_libraries(fuzz_tests PRIVATE fuzz_targets GTest::gtest_main)
target_compile_options(fuzz_tests PRIVATE -O0)
add_test(NAME fuzz COMMAND fuzz_tests --gtest_brief=1 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")

if(NOT RUSH_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(blind_fuzzer EXCLUDE_FROM_ALL blind_fuzzer.cpp)
  target_link_libraries(blind_fuzzer PRIVATE fuzz_targets)
  return()
endif()
# Only the parsers' branches should steer the search.
set_source_files_properties(json_mutator.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
add_custom_target(fuzzers)
foreach(name zip graph tokenizer size_expression pickle npy safetensors schema load_and_run)
  add_executable(${name}_fuzzer fuzzer.cpp)
  target_compile_definitions(${name}_fuzzer PRIVATE RUSH_FUZZ_TARGET="${name}")
  target_link_libraries(${name}_fuzzer PRIVATE fuzz_targets)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name}_fuzzer)
endforeach()
