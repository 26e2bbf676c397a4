# classify_image is absent: it is a project of its own, built against the installed package.
find_package(ZLIB REQUIRED)
add_executable(fashion_mnist fashion_mnist/main.cpp)
target_link_libraries(fashion_mnist PRIVATE rushlight::rushlight ZLIB::ZLIB)
