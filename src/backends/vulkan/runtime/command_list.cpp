#include "backends/vulkan/runtime/command_list.h"

#include "backends/vulkan/runtime/pipelines.h"

namespace rush::vulkan_backend {
namespace {

constexpr uint32_t kSetsPerPool = 128;
constexpr VkPipelineStageFlags kWork =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags kAccesses =
    kWrites | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

VkDescriptorPool create_descriptor_pool(Driver& driver) {
  const VkDescriptorPoolSize sizes[] = {
      {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 2 * kSetsPerPool},
      {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, kMostOperands * kSetsPerPool},
      {VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, kMostOperands * kSetsPerPool},
      {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, kMostOperands * kSetsPerPool}};
  const VkDescriptorPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = kSetsPerPool,
                                        .poolSizeCount = std::size(sizes),
                                        .pPoolSizes = sizes};
  VkDescriptorPool pool = VK_NULL_HANDLE;
  check_result(driver.vkCreateDescriptorPool(driver.device, &info, nullptr, &pool),
               "create descriptors");
  return pool;
}

}  // namespace

CommandList::~CommandList() {
  driver_.vkDestroyCommandPool(driver_.device, pool_, nullptr);
  for (const VkDescriptorPool pool : descriptor_pools_) {
    driver_.vkDestroyDescriptorPool(driver_.device, pool, nullptr);
  }
}

void CommandList::begin() {
  if (pool_ == VK_NULL_HANDLE) {
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .queueFamilyIndex = driver_.adapter.queue_family};
    check_result(driver_.vkCreateCommandPool(driver_.device, &pool, nullptr, &pool_),
                 "create a command pool");
    const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = pool_,
                                           .commandBufferCount = 1};
    check_result(driver_.vkAllocateCommandBuffers(driver_.device, &info, &buffer_),
                 "create a command buffer");
  }
  check_result(driver_.vkResetCommandPool(driver_.device, pool_, 0), "reuse a command buffer");
  for (const VkDescriptorPool pool : descriptor_pools_) {
    driver_.vkResetDescriptorPool(driver_.device, pool, 0);
  }
  hazards_.clear();
  sets_ = page_ = page_offset_ = page_reached_ = 0;
  commands_ = dispatches_ = barriers_ = host_bytes_ = 0;
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check_result(driver_.vkBeginCommandBuffer(buffer_, &info), "begin a command buffer");
  add_barrier(kWork, kAccesses);
}

void CommandList::end() {
  add_barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
  check_result(driver_.vkEndCommandBuffer(buffer_), "end a command buffer");
}

void CommandList::add_barrier(VkPipelineStageFlags waiting, VkAccessFlags accesses) {
  const VkMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                .srcAccessMask = kWrites,
                                .dstAccessMask = accesses};
  driver_.vkCmdPipelineBarrier(buffer_, kWork, waiting, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

VkCommandBuffer CommandList::add(ArrayRef<Touch> touches) {
  if (hazards_.needs_barrier_before(touches)) {
    add_barrier(kWork, kAccesses);
    ++barriers_;
  }
  ++commands_;
  return buffer_;
}

void CommandList::copy(Place to, Place from, size_t bytes) {
  const VkBufferCopy region{.srcOffset = from.offset, .dstOffset = to.offset, .size = bytes};
  add({{from.address(), from.address() + bytes, false},
       {to.address(), to.address() + bytes, true}});
  driver_.vkCmdCopyBuffer(buffer_, from.block->buffer(), to.block->buffer(), 1, &region);
}

void CommandList::dispatch(ArrayRef<Touch> touches, uint32_t groups_across, uint32_t groups_down) {
  driver_.vkCmdDispatch(add(touches), groups_across, groups_down, 1);
  ++dispatches_;
}

CommandList::Place CommandList::host_memory(size_t bytes, size_t reach) {
  const size_t alignment = driver_.adapter.limits.uniform_alignment;
  // A transfer may write to its memory, so that must lie past what earlier shaders could read.
  if (reach == 0) page_offset_ = rounded_up(std::max(page_offset_, page_reached_), alignment);
  reach = std::max(reach, bytes);
  for (; page_ < pages_.size() && page_offset_ + reach > pages_[page_]->size(); ++page_) {
    page_offset_ = page_reached_ = 0;
  }
  if (page_ == pages_.size()) {
    pages_.push_back(Block::create(driver_, std::max(reach, page_bytes_), Block::Home::Host));
  }
  const size_t taken = rounded_up(bytes, alignment);
  page_reached_ = std::max(page_reached_, page_offset_ + reach);
  host_bytes_ += taken;
  return {pages_[page_].get(), std::exchange(page_offset_, page_offset_ + taken)};
}

VkDescriptorSet CommandList::descriptors(VkDescriptorSetLayout layout) {
  const size_t pool = sets_ / kSetsPerPool;
  if (pool == descriptor_pools_.size()) {
    descriptor_pools_.push_back(create_descriptor_pool(driver_));
  }
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = descriptor_pools_[pool],
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check_result(driver_.vkAllocateDescriptorSets(driver_.device, &info, &set), "take descriptors");
  ++sets_;
  return set;
}

}  // namespace rush::vulkan_backend
