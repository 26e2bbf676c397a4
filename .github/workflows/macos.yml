# This has not yet run on GitHub, and the library has never been compiled on a Mac.
name: macOS

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: brew install ninja molten-vk shaderc vulkan-headers vulkan-loader vulkan-validationlayers vulkan-volk
      - name: Build
        run: |
          cmake --preset release -DRUSH_BUILD_DISTRIBUTED=OFF -DRUSH_BUILD_EXAMPLES=OFF
          cmake --build build/release
      - name: Test on the CPU
        run: ctest --test-dir build/release --output-on-failure --exclude-regex vulkan
      - name: Test on the GPU, through MoltenVK
        run: |
          prefix=$(brew --prefix)
          export DYLD_FALLBACK_LIBRARY_PATH="$prefix/lib" VK_LAYER_PATH="$prefix/share/vulkan/explicit_layer.d"
          export VK_DRIVER_FILES="$prefix/etc/vulkan/icd.d/MoltenVK_icd.json"
          # Without a device this fails, where ctest would skip.
          build/release/bin/vulkan_tests --gtest_brief=1 '--gtest_filter=-Int8.*'
