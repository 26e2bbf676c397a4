#pragma once

#include <string>

namespace rush::vulkan_backend {

/// What the environment asks for. docs/vulkan.md lists the variables.
struct Settings {
  bool validates = false;
  /// Treats every device as one with the least limits that Vulkan allows.
  bool has_minimum_limits = false;
  bool hides_float64 = false;
  bool hides_addresses = false;
  bool hides_textures = false;
  bool hides_unified_memory = false;
  /// Empty if pipelines are not kept on disk.
  std::string cache_folder;
};

/// Read on first use.
const Settings& settings();

}  // namespace rush::vulkan_backend
