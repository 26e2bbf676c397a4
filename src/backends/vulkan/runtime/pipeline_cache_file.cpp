#include "backends/vulkan/runtime/pipeline_cache_file.h"

#include <filesystem>
#include <fstream>

#include "core/check.h"
#include "core/os/output_file.h"

namespace rush::vulkan_backend {
namespace {

// The cache only grows, so one past this starts anew.
constexpr uintmax_t kMostBytes = uintmax_t{256} << 20;

// With the contents' FNV-1a hash.
std::string header_for(std::string_view contents) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : contents) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return format_message("rushlight pipelines 1 {:016x}\n", hash);
}

}  // namespace

std::string read_pipeline_cache(const std::string& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  const size_t header_size = header_for("").size();
  if (error || size < header_size || size > kMostBytes) return "";
  std::string bytes(size, '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(size));
  std::string contents = bytes.substr(header_size);
  return bytes.starts_with(header_for(contents)) ? contents : "";
}

void write_pipeline_cache(const std::string& path, std::string_view contents) try {
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  os::OutputFile file(path);
  file.write(header_for(contents));
  file.write(contents);
  file.commit();
} catch (const FileError&) {
  return;
}

}  // namespace rush::vulkan_backend
