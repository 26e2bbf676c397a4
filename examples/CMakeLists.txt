# c_api, classify_image and plugin are absent: they are projects of their own, built against the
# installed package. train_cnn can be built either way.
foreach(example fashion_mnist generate_text embed_sentences)
  add_executable(${example} ${example}/main.cpp)
  target_link_libraries(${example} PRIVATE rushlight::rushlight)
endforeach()

foreach(example train_cnn train_gpt fine_tune)
  add_executable(${example} ${example}/main.cpp)
  target_link_libraries(${example} PRIVATE rushlight::torch)
endforeach()

foreach(example train_distributed plan_sharding)
  add_executable(${example} ${example}/main.cpp)
  target_link_libraries(${example} PRIVATE rushlight::torch rushlight::distributed)
endforeach()
