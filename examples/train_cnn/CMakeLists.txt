# A project of its own. For libtorch it would say find_package(Torch) and link ${TORCH_LIBRARIES}.
cmake_minimum_required(VERSION 3.22)
project(train_cnn LANGUAGES CXX)

find_package(rushlight REQUIRED)
add_executable(train_cnn main.cpp)
target_link_libraries(train_cnn PRIVATE rushlight::torch)
