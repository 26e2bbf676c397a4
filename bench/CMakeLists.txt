# The programs that the Python scripts here drive. lightness/ compiles its own, as a user would.
foreach(program compile_bench gemm_bench memory_probe model_timer text_bench)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE rushlight_internal)
endforeach()

add_executable(training_steps training/training_steps.cpp)
target_link_libraries(training_steps PRIVATE rushlight::torch)

add_executable(rushlight_decoder language/rushlight_decoder.cpp)
target_link_libraries(rushlight_decoder PRIVATE rushlight_internal)

add_executable(distributed_bench distributed/distributed_bench.cpp)
target_link_libraries(distributed_bench PRIVATE rushlight::torch rushlight::distributed)
