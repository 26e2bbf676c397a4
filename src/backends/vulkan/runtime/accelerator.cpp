// The library's entry points.

#include "core/accelerator.h"

#include "backends/vulkan/runtime/event.h"
#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/instance.h"
#include "core/check.h"

namespace rush::vulkan_backend {

// The generator defines it.
void register_all();

namespace {

Address address_of(const void* data) { return reinterpret_cast<Address>(data); }

Event& event_of(EventHandle handle) { return *static_cast<Event*>(handle); }

// Each device has only its default stream.
class VulkanAccelerator final : public Accelerator {
 public:
  void* allocate(size_t bytes, DeviceIndex device) override try {
    return reinterpret_cast<void*>(Gpu::at(device).memory.allocate(bytes));
  } catch (const OutOfMemoryError&) {
    return nullptr;
  }
  void release(void* data, size_t bytes, DeviceIndex device) noexcept override {
    Gpu::release(device, address_of(data), bytes);
  }

  int device_count() override { return static_cast<int>(Gpu::adapters().size()); }
  DeviceIndex current_device() override { return Gpu::current_index(); }
  void set_device(DeviceIndex device) override { Gpu::current_index() = device; }

  DeviceDescription describe_device(DeviceIndex device) override {
    const Adapter& adapter = Gpu::adapters()[device];
    return {.name = adapter.properties.deviceName,
            .major = static_cast<int>(VK_API_VERSION_MAJOR(adapter.properties.apiVersion)),
            .minor = static_cast<int>(VK_API_VERSION_MINOR(adapter.properties.apiVersion)),
            .memory_bytes = adapter.memory_bytes(),
            .driver = adapter.driver,
            .has_float64 = adapter.has_float64};
  }

  // Core Vulkan does not tell what other processes hold.
  size_t free_bytes(DeviceIndex device) override {
    const size_t total = Gpu::adapters()[device].memory_bytes();
    return total - std::min(total, Gpu::at(device).memory.reserved_bytes());
  }

  DeviceActivity activity(DeviceIndex device) override {
    const Driver& driver = Gpu::at(device).driver;
    return {driver.submissions, driver.dispatches, driver.barriers, driver.pipelines,
            driver.memory_allocations};
  }

  bool allows_caching() override { return true; }
  Backend& pinned_memory() override { return load_backend(kCPU); }
  bool is_pinned(const void* /*data*/) override { return false; }

  void copy_within(void* to, const void* from, size_t bytes) override {
    if (bytes == 0) return;
    Gpu& gpu = Gpu::current();
    gpu.queue.add([&](CommandList& list) {
      list.copy(gpu.place_of(address_of(to)), gpu.place_of(address_of(from)), bytes);
    });
  }

  void copy_to_host(void* to, const void* from, size_t bytes) override {
    Gpu& gpu = Gpu::current();
    if (bytes != 0) gpu.queue.download(to, gpu.place_of(address_of(from)), bytes);
    throw_recorded_fault(current_device());
  }

  DeviceStream current(DeviceIndex device) override { return {device}; }
  void make_current(DeviceStream /*stream*/) noexcept override {}
  DeviceStream pooled_stream(DeviceIndex device, bool /*is_urgent*/) override { return {device}; }
  ConfinedStream confined_stream(DeviceIndex /*device*/, int /*most*/) override {
    fail<NotImplementedError>("Vulkan cannot confine work to a part of a device");
  }

  EventHandle create_event(DeviceIndex device, bool is_timed) override {
    return new Event(Gpu::at(device), is_timed);
  }
  void destroy_event(EventHandle event) noexcept override { delete &event_of(event); }
  void record(EventHandle event, DeviceStream /*stream*/) override { event_of(event).record(); }
  bool has_happened(EventHandle event) override { return event_of(event).has_happened(); }
  void wait_for(EventHandle event) override { event_of(event).wait(); }
  void wait_in_stream(DeviceStream /*stream*/, EventHandle event) override { wait_for(event); }
  float milliseconds_between(EventHandle start, EventHandle end) override {
    return static_cast<float>(event_of(end).milliseconds_since(event_of(start)));
  }

  bool is_idle(DeviceStream stream) override {
    Queue& queue = Gpu::at(stream.device).queue;
    return queue.is_done(queue.submit());
  }
  void synchronize(DeviceStream stream) override { synchronize_device(stream.device); }
  void synchronize_device(DeviceIndex device) override { Gpu::at(device).synchronize(); }
  void throw_recorded_fault(DeviceIndex device) override {
    throw_validation_message();
    Gpu::at(device).faults.throw_recorded();
  }
};

}  // namespace
}  // namespace rush::vulkan_backend

extern "C" {

int rush_accelerator_version() { return rush::kAcceleratorVersion; }

rush::Accelerator* rush_open_accelerator() {
  using namespace rush::vulkan_backend;
  Gpu::adapters();
  register_all();
  return new VulkanAccelerator;
}
}
