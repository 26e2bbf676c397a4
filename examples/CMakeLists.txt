# classify_image and plugin are absent: they are projects of their own, built against the installed
# package.
add_executable(fashion_mnist fashion_mnist/main.cpp)
target_link_libraries(fashion_mnist PRIVATE rushlight::rushlight)
