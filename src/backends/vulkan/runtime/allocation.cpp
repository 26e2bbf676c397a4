#include "backends/vulkan/runtime/allocation.h"

#include <bit>

#include "core/check.h"

namespace rush::vulkan_backend {
namespace {

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kMapped =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kCached = kMapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

// Above all that a host maps, and never used twice. A gap keeps the ends of neighbours apart.
Address reserve_addresses(size_t bytes) {
  constexpr size_t kGap = 4096;
  static std::atomic<Address> next = Address{1} << 54;
  return next.fetch_add(rounded_up(bytes, kGap) + kGap);
}

}  // namespace

Allocation::Allocation(Driver& driver, size_t size, StorageLayout layout)
    : driver_(driver), begin_(reserve_addresses(size)), size_(size), layout_(layout) {}

Allocation::~Allocation() { driver_.vkFreeMemory(driver_.device, memory_, nullptr); }

VkMemoryPropertyFlags Allocation::allocate(const VkMemoryRequirements& needs,
                                           ArrayRef<VkMemoryPropertyFlags> choices) {
  const VkPhysicalDeviceMemoryProperties& memory = driver_.adapter.memory;
  const VkMemoryAllocateFlagsInfo addressable{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                              .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  for (const VkMemoryPropertyFlags wanted : choices) {
    for (uint32_t index = 0; index < memory.memoryTypeCount; ++index) {
      const VkMemoryType& type = memory.memoryTypes[index];
      if ((needs.memoryTypeBits >> index & 1U) == 0 || (type.propertyFlags & wanted) != wanted ||
          needs.size > memory.memoryHeaps[type.heapIndex].size) {
        continue;
      }
      const VkMemoryAllocateInfo info{
          .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
          .pNext = driver_.adapter.has_addresses ? &addressable : nullptr,
          .allocationSize = needs.size,
          .memoryTypeIndex = index};
      VkDeviceMemory made = VK_NULL_HANDLE;
      check_result(driver_.vkAllocateMemory(driver_.device, &info, nullptr, &made),
                   "allocate memory");
      memory_ = made;
      ++driver_.memory_allocations;
      return wanted;
    }
  }
  fail<OutOfMemoryError>("out of memory: the Vulkan device has no heap for {} bytes", needs.size);
}

std::unique_ptr<Block> Block::create(Driver& driver, size_t bytes, Home home) {
  const Adapter& adapter = driver.adapter;
  check<OutOfMemoryError>(bytes <= adapter.limits.allocation_bytes,
                          "out of memory: the Vulkan device allocates at most {} bytes at once",
                          adapter.limits.allocation_bytes);
  std::unique_ptr<Block> block(new Block(driver, bytes));
  VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                          .size = bytes,
                          .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                   VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                   VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  if (home == Home::Host) info.usage |= VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
  if (adapter.has_addresses) info.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  check_result(driver.vkCreateBuffer(driver.device, &info, nullptr, &block->buffer_),
               "create a buffer");

  VkMemoryRequirements needs;
  driver.vkGetBufferMemoryRequirements(driver.device, block->buffer_, &needs);
  std::vector<VkMemoryPropertyFlags> choices{kLocal};
  if (adapter.has_unified_memory) choices = {kLocal | kCached, kLocal | kMapped, kLocal};
  if (home == Home::Host) choices = {kCached, kMapped};
  const VkMemoryPropertyFlags found = block->allocate(needs, choices);
  check_result(driver.vkBindBufferMemory(driver.device, block->buffer_, block->memory_, 0),
               "give a buffer its memory");

  if ((found & kMapped) == kMapped) {
    void* data = nullptr;
    check_result(driver.vkMapMemory(driver.device, block->memory_, 0, VK_WHOLE_SIZE, 0, &data),
                 "map memory");
    block->mapped_ = static_cast<std::byte*>(data);
    block->is_cached_ = (found & kCached) == kCached;
  }
  if (adapter.has_addresses) {
    const VkBufferDeviceAddressInfo query{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                          .buffer = block->buffer_};
    block->device_address_ = driver.vkGetBufferDeviceAddress(driver.device, &query);
  }
  return block;
}

Block::~Block() { driver_.vkDestroyBuffer(driver_.device, buffer_, nullptr); }

std::array<int, 3> Texture::shifts_of(Extents extents) {
  const auto bits = [&](int axis) { return static_cast<int>(std::bit_width(extents[axis] - 1)); };
  return {2 + bits(0), 2 + bits(0) + bits(1), 2 + bits(0) + bits(1) + bits(2)};
}

std::unique_ptr<Texture> Texture::create(Driver& driver, Extents extents, StorageLayout layout) {
  constexpr VkFormat kFormat = VK_FORMAT_R32G32B32A32_SFLOAT;
  std::unique_ptr<Texture> texture(new Texture(driver, shifts_of(extents), layout));
  const VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_3D,
                               .format = kFormat,
                               .extent = {extents[0], extents[1], extents[2]},
                               .mipLevels = 1,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .tiling = VK_IMAGE_TILING_OPTIMAL,
                               .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT};
  check_result(driver.vkCreateImage(driver.device, &info, nullptr, &texture->image_),
               "create a texture");
  VkMemoryRequirements needs;
  driver.vkGetImageMemoryRequirements(driver.device, texture->image_, &needs);
  texture->allocate(needs, {kLocal});
  check_result(driver.vkBindImageMemory(driver.device, texture->image_, texture->memory_, 0),
               "give a texture its memory");
  const VkImageViewCreateInfo view{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                   .image = texture->image_,
                                   .viewType = VK_IMAGE_VIEW_TYPE_3D,
                                   .format = kFormat,
                                   .subresourceRange = kWholeImage};
  check_result(driver.vkCreateImageView(driver.device, &view, nullptr, &texture->view_),
               "view a texture");
  return texture;
}

Texture::~Texture() {
  driver_.vkDestroyImageView(driver_.device, view_, nullptr);
  driver_.vkDestroyImage(driver_.device, image_, nullptr);
}

}  // namespace rush::vulkan_backend
