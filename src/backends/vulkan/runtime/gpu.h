#pragma once

#include <rushlight/device.h>

#include "backends/vulkan/runtime/faults.h"
#include "backends/vulkan/runtime/memory.h"
#include "backends/vulkan/runtime/pipelines.h"
#include "backends/vulkan/runtime/queue.h"

namespace rush::vulkan_backend {

/// All that belongs to one device. It is opened on first use, and never closed.
class Gpu {
 public:
  /// Throws, and says why, if there are none.
  static const std::vector<Adapter>& adapters();
  static Gpu& at(DeviceIndex index);
  /// Where this thread's kernels run.
  static DeviceIndex& current_index();
  static Gpu& current() { return at(current_index()); }

  const Adapter& adapter() const { return driver.adapter; }
  Queue::Place place_of(Address address) const;

  /// Ready for shaders.
  Address create_texture(Texture::Extents extents, StorageLayout layout);
  /// For what `memory` or `create_texture` gave. If the driver gets memory back, it waits first.
  static void release(DeviceIndex index, Address address, size_t bytes) noexcept;

  /// Waits, and throws what kernels or the validation layers found.
  void synchronize();

  /// For bindings that a shader declares and does not use. Consecutive calls give different ranges,
  /// so that these cause no barriers.
  Address unused_buffer();
  const Texture& unused_texture(bool is_written);
  static constexpr size_t kUnusedBufferBytes = 256;

  Driver driver;
  Memory memory{driver};
  Pipelines pipelines{driver};
  Queue queue{driver};
  Faults faults{driver, memory};

 private:
  explicit Gpu(const Adapter& adapter);

  Address unused_buffers_;
  std::atomic<size_t> unused_buffers_taken_ = 0;
  Address unused_textures_[2] = {};
};

}  // namespace rush::vulkan_backend
