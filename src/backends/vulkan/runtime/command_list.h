#pragma once

#include <memory>

#include "backends/vulkan/runtime/allocation.h"
#include "backends/vulkan/runtime/hazards.h"

namespace rush::vulkan_backend {

/// A command buffer with the descriptors and the host memory that its commands read. It waits for
/// all lists before it, and the host sees what it wrote.
class CommandList {
 public:
  /// A range of a block.
  struct Place {
    const Block* block;
    size_t offset;

    Address address() const { return block->begin() + offset; }
    std::byte* data() const { return block->mapped() + offset; }
  };

  /// Its host memory comes in pages of this size, or larger.
  CommandList(Driver& driver, size_t page_bytes) : driver_(driver), page_bytes_(page_bytes) {}
  CommandList(const CommandList&) = delete;
  CommandList& operator=(const CommandList&) = delete;
  ~CommandList();

  /// Drops what it held, which the device must be done with.
  void begin();
  void end();

  /// Returns the buffer to put one command in, after a barrier if that needs one.
  VkCommandBuffer add(ArrayRef<Touch> touches);
  void copy(Place to, Place from, size_t bytes);
  void dispatch(ArrayRef<Touch> touches, uint32_t groups_across, uint32_t groups_down);

  /// Both last until the next `begin`. At least `reach` bytes follow the place in its block.
  Place host_memory(size_t bytes, size_t reach = 0);
  VkDescriptorSet descriptors(VkDescriptorSetLayout layout);

  VkCommandBuffer buffer() const { return buffer_; }
  size_t commands() const { return commands_; }
  size_t dispatches() const { return dispatches_; }
  size_t barriers() const { return barriers_; }
  size_t host_bytes() const { return host_bytes_; }

 private:
  void add_barrier(VkPipelineStageFlags waiting, VkAccessFlags accesses);

  Driver& driver_;
  size_t page_bytes_;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer buffer_ = VK_NULL_HANDLE;
  Hazards hazards_;

  std::vector<VkDescriptorPool> descriptor_pools_;
  size_t sets_ = 0;
  std::vector<std::unique_ptr<Block>> pages_;
  size_t page_ = 0;
  size_t page_offset_ = 0;
  size_t page_reached_ = 0;

  size_t commands_ = 0;
  size_t dispatches_ = 0;
  size_t barriers_ = 0;
  size_t host_bytes_ = 0;
};

}  // namespace rush::vulkan_backend
