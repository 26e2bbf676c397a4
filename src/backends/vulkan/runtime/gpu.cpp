#include "backends/vulkan/runtime/gpu.h"

#include <cstdlib>

#include "backends/vulkan/runtime/instance.h"
#include "core/check.h"
#include "core/os/process.h"

namespace rush::vulkan_backend {
namespace {

constexpr size_t kUnusedBuffers = 1024;

constinit std::atomic<Gpu*> opened[INT8_MAX + 1];
constinit std::atomic<bool> is_forked = false;

// A driver's threads must not be at work while its globals are destroyed.
void finish_all() {
  for (const std::atomic<Gpu*>& slot : opened) {
    Gpu* gpu = slot.load();
    if (gpu == nullptr || is_forked) continue;
    try {
      gpu->queue.finish();
    } catch (const Error&) {
      continue;
    }
    gpu->pipelines.save();
  }
}

}  // namespace

const std::vector<Adapter>& Gpu::adapters() {
  static const std::vector<Adapter>& all = *new std::vector(find_adapters(create_instance()));
  return all;
}

Gpu& Gpu::at(DeviceIndex index) {
  check(!is_forked,
        "Vulkan cannot be used in a forked child of a process that used it. Start the "
        "child anew, as with Python's \"spawn\".");
  if (Gpu* gpu = opened[index].load(std::memory_order_acquire)) return *gpu;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (opened[index] == nullptr) {
    opened[index] = new Gpu(adapters()[index]);
    // After the driver's own handlers, so that it runs before them.
    std::atexit(finish_all);
    os::after_fork_in_child([] { is_forked = true; });
  }
  return *opened[index];
}

DeviceIndex& Gpu::current_index() {
  static constinit thread_local DeviceIndex index = 0;
  return index;
}

Gpu::Gpu(const Adapter& adapter)
    : driver(adapter),
      unused_buffers_(memory.adopt(
          Block::create(driver, kUnusedBuffers * kUnusedBufferBytes, Block::Home::Device))) {
  for (Address& texture : unused_textures_) {
    texture = create_texture({1, 1, 1}, StorageLayout::WidthPacked);
  }
}

Queue::Place Gpu::place_of(Address address) const {
  const auto& block = dynamic_cast<const Block&>(memory.at(address));
  return {&block, address - block.begin()};
}

Address Gpu::create_texture(Texture::Extents extents, StorageLayout layout) {
  std::unique_ptr<Texture> texture = Texture::create(driver, extents, layout);
  const VkImageMemoryBarrier barrier{
      .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
      .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT,
      .oldLayout = VK_IMAGE_LAYOUT_UNDEFINED,
      .newLayout = VK_IMAGE_LAYOUT_GENERAL,
      .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
      .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
      .image = texture->image(),
      .subresourceRange = kWholeImage};
  queue.add([&](CommandList& list) {
    driver.vkCmdPipelineBarrier(list.add({}), VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                                VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 0, nullptr, 0, nullptr, 1,
                                &barrier);
  });
  return memory.adopt(std::move(texture));
}

// Commands run in order, so a range that stays in its pool may be used again at once.
void Gpu::release(DeviceIndex index, Address address, size_t bytes) noexcept {
  if (is_forked) return;
  Gpu& gpu = *opened[index];
  std::unique_ptr<Allocation> unused = gpu.memory.release(address, bytes);
  if (!unused) return;
  try {
    gpu.queue.finish();
  } catch (const Error&) {
    // The device may still use it, and the next call meets the same error.
    gpu.memory.adopt(std::move(unused));
  }
}

void Gpu::synchronize() {
  queue.finish();
  throw_validation_message();
  faults.throw_recorded();
}

Address Gpu::unused_buffer() {
  return unused_buffers_ + unused_buffers_taken_++ % kUnusedBuffers * kUnusedBufferBytes;
}

const Texture& Gpu::unused_texture(bool is_written) {
  return static_cast<const Texture&>(memory.at(unused_textures_[is_written ? 1 : 0]));
}

}  // namespace rush::vulkan_backend
