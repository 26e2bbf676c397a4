# classify_image and plugin are absent: they are projects of their own, built against the installed
# package. train_cnn can be built either way.
add_executable(fashion_mnist fashion_mnist/main.cpp)
target_link_libraries(fashion_mnist PRIVATE rushlight::rushlight)

foreach(example train_cnn train_gpt fine_tune)
  add_executable(${example} ${example}/main.cpp)
  target_link_libraries(${example} PRIVATE rushlight::torch)
endforeach()
