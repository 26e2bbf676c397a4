#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace rush::vulkan_backend {

/// What a shader computes in. Its operands may have any dtype that converts to that.
enum class Arithmetic : uint8_t { Float32, Float64, Int64 };

/// One of the forms that the build makes of a file in `shaders/`.
struct CompiledShader {
  std::string_view name;
  Arithmetic arithmetic;
  /// Any operand may be a texture.
  bool has_textures;
  /// It reaches buffers by their addresses, and not through bindings.
  bool is_addressed;
  std::span<const uint32_t> code;
};

/// cmake/vulkan.cmake defines it.
std::span<const CompiledShader> compiled_shaders();

}  // namespace rush::vulkan_backend
