#pragma once

#include <map>
#include <mutex>

#include "backends/vulkan/runtime/driver.h"
#include "backends/vulkan/runtime/shaders.h"

namespace rush::vulkan_backend {

/// These are as in shaders/include/operands.glsl.
inline constexpr uint32_t kMostOperands = 7;
inline constexpr uint32_t kFirstBufferBinding = 2;
inline constexpr uint32_t kFirstTextureBinding = kFirstBufferBinding + kMostOperands;

struct PipelineKey {
  const CompiledShader* shader;
  /// A shader's inputs come before its outputs.
  uint32_t inputs;
  uint32_t operands;
  /// By their ids: the operands' dtypes and layouts, and what the kernel chose.
  std::vector<int32_t> constants;

  auto operator<=>(const PipelineKey&) const = default;
};

struct Pipeline {
  VkPipeline handle;
  VkPipelineLayout layout;
  VkDescriptorSetLayout descriptors;
};

/// Each is made on first use, and kept until the process ends.
class Pipelines {
 public:
  explicit Pipelines(Driver& driver);

  const Pipeline& get(const PipelineKey& key);
  /// Writes the driver's cache to disk, if it has grown.
  void save();

 private:
  // A shader's module, and a pipeline's layouts.
  struct Program {
    VkShaderModule module;
    Pipeline layouts;
  };

  const Program& program_for(const PipelineKey& key);

  Driver& driver_;
  std::string path_;
  VkPipelineCache cache_ = VK_NULL_HANDLE;
  size_t saved_bytes_ = 0;
  std::mutex mutex_;
  std::map<const CompiledShader*, Program> programs_;
  std::map<PipelineKey, Pipeline> pipelines_;
};

}  // namespace rush::vulkan_backend
