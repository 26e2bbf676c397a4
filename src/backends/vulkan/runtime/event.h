#pragma once

#include "backends/vulkan/runtime/gpu.h"

namespace rush::vulkan_backend {

/// A point in a device's queue, with the time at which the device passed it if asked.
class Event {
 public:
  Event(Gpu& gpu, bool is_timed);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  void record();
  bool has_happened();
  void wait();
  /// Both are timed. It waits for them.
  double milliseconds_since(Event& start);

 private:
  uint64_t batch();
  uint64_t ticks();

  Gpu& gpu_;
  VkQueryPool timestamp_ = VK_NULL_HANDLE;
  /// Its batch, or one after it. It is found on first need, so that recording submits nothing.
  std::optional<uint64_t> batch_ = 0;
};

}  // namespace rush::vulkan_backend
