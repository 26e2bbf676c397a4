#include "backends/vulkan/runtime/pipelines.h"

#include "backends/vulkan/runtime/pipeline_cache_file.h"
#include "backends/vulkan/runtime/settings.h"
#include "core/check.h"

namespace rush::vulkan_backend {
namespace {

// The UUID changes with the driver's version.
std::string cache_path(const VkPhysicalDeviceProperties& properties) {
  if (settings().cache_folder.empty()) return "";
  std::string path = format_message("{}/{:x}-{:x}-", settings().cache_folder, properties.vendorID,
                                    properties.deviceID);
  for (const uint8_t byte : properties.pipelineCacheUUID) path += format_message("{:02x}", byte);
  return path + ".pipelines";
}

VkDescriptorSetLayout create_descriptor_layout(Driver& driver, const PipelineKey& key) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  const auto add = [&](uint32_t binding, VkDescriptorType type) {
    bindings.push_back({binding, type, 1, VK_SHADER_STAGE_COMPUTE_BIT});
  };
  for (uint32_t i = 0; i < kFirstBufferBinding; ++i) add(i, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER);
  for (uint32_t i = 0; i < key.operands; ++i) {
    if (!key.shader->is_addressed) add(kFirstBufferBinding + i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER);
    if (!key.shader->has_textures) continue;
    add(kFirstTextureBinding + i,
        i < key.inputs ? VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE : VK_DESCRIPTOR_TYPE_STORAGE_IMAGE);
  }
  const VkDescriptorSetLayoutCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = static_cast<uint32_t>(bindings.size()),
      .pBindings = bindings.data()};
  VkDescriptorSetLayout layout = VK_NULL_HANDLE;
  check_result(driver.vkCreateDescriptorSetLayout(driver.device, &info, nullptr, &layout),
               "describe a shader's bindings");
  return layout;
}

}  // namespace

Pipelines::Pipelines(Driver& driver)
    : driver_(driver), path_(cache_path(driver.adapter.properties)) {
  const std::string saved = path_.empty() ? "" : read_pipeline_cache(path_);
  saved_bytes_ = saved.size();
  const VkPipelineCacheCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                       .initialDataSize = saved.size(),
                                       .pInitialData = saved.empty() ? nullptr : saved.data()};
  check_result(driver.vkCreatePipelineCache(driver.device, &info, nullptr, &cache_),
               "create a pipeline cache");
}

const Pipelines::Program& Pipelines::program_for(const PipelineKey& key) {
  if (const auto known = programs_.find(key.shader); known != programs_.end()) return known->second;
  Program program{.layouts = {.descriptors = create_descriptor_layout(driver_, key)}};
  const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .setLayoutCount = 1,
                                          .pSetLayouts = &program.layouts.descriptors};
  check_result(
      driver_.vkCreatePipelineLayout(driver_.device, &layout, nullptr, &program.layouts.layout),
      "lay out a pipeline");
  const VkShaderModuleCreateInfo module{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = key.shader->code.size_bytes(),
                                        .pCode = key.shader->code.data()};
  check_result(driver_.vkCreateShaderModule(driver_.device, &module, nullptr, &program.module),
               "load a shader");
  return programs_[key.shader] = program;
}

const Pipeline& Pipelines::get(const PipelineKey& key) {
  const std::lock_guard lock(mutex_);
  if (const auto known = pipelines_.find(key); known != pipelines_.end()) return known->second;
  const Program& program = program_for(key);
  std::vector<VkSpecializationMapEntry> entries;
  for (uint32_t id = 0; id < key.constants.size(); ++id) {
    entries.push_back({id, id * uint32_t{sizeof(int32_t)}, sizeof(int32_t)});
  }
  const VkSpecializationInfo constants{static_cast<uint32_t>(entries.size()), entries.data(),
                                       entries.size() * sizeof(int32_t), key.constants.data()};
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = program.module,
                .pName = "main",
                .pSpecializationInfo = &constants},
      .layout = program.layouts.layout};
  Pipeline pipeline = program.layouts;
  check_result(
      driver_.vkCreateComputePipelines(driver_.device, cache_, 1, &info, nullptr, &pipeline.handle),
      "compile a pipeline");
  ++driver_.pipelines;
  return pipelines_[key] = pipeline;
}

void Pipelines::save() {
  const std::lock_guard lock(mutex_);
  size_t bytes = 0;
  driver_.vkGetPipelineCacheData(driver_.device, cache_, &bytes, nullptr);
  if (path_.empty() || bytes <= saved_bytes_) return;
  std::string contents(bytes, '\0');
  if (driver_.vkGetPipelineCacheData(driver_.device, cache_, &bytes, contents.data()) != 0) return;
  contents.resize(bytes);
  write_pipeline_cache(path_, contents);
  saved_bytes_ = bytes;
}

}  // namespace rush::vulkan_backend
