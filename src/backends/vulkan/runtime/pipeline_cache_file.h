#pragma once

// The driver's pipeline cache on disk. Drivers trust what they are given, so the file has a
// checksum. It is only a cache: one that is missing, damaged or of another version reads as empty.

#include <string>
#include <string_view>

namespace rush::vulkan_backend {

std::string read_pipeline_cache(const std::string& path);

/// Whole or not at all. It ignores errors.
void write_pipeline_cache(const std::string& path, std::string_view contents);

}  // namespace rush::vulkan_backend
