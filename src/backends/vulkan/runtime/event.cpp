#include "backends/vulkan/runtime/event.h"

#include "core/check.h"

namespace rush::vulkan_backend {

Event::Event(Gpu& gpu, bool is_timed) : gpu_(gpu) {
  if (!is_timed) return;
  check<NotImplementedError>(gpu.adapter().timestamp_bits > 0,
                             "this Vulkan device has no clock to time its steps with");
  const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                   .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                   .queryCount = 1};
  check_result(gpu.driver.vkCreateQueryPool(gpu.driver.device, &info, nullptr, &timestamp_),
               "create a timestamp");
}

Event::~Event() {
  if (timestamp_ == VK_NULL_HANDLE) return;
  try {
    wait();
  } catch (const Error&) {
    return;
  }
  gpu_.driver.vkDestroyQueryPool(gpu_.driver.device, timestamp_, nullptr);
}

void Event::record() {
  batch_.reset();
  if (timestamp_ == VK_NULL_HANDLE) return;
  gpu_.queue.add([this](CommandList& list) {
    gpu_.driver.vkCmdResetQueryPool(list.add({}), timestamp_, 0, 1);
    gpu_.driver.vkCmdWriteTimestamp(list.add({}), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamp_,
                                    0);
  });
}

uint64_t Event::batch() {
  if (!batch_) batch_ = gpu_.queue.submit();
  return *batch_;
}

bool Event::has_happened() { return gpu_.queue.is_done(batch()); }

void Event::wait() { gpu_.queue.wait_for(batch()); }

uint64_t Event::ticks() {
  wait();
  uint64_t value = 0;
  check_result(gpu_.driver.vkGetQueryPoolResults(gpu_.driver.device, timestamp_, 0, 1, sizeof value,
                                                 &value, sizeof value, VK_QUERY_RESULT_64_BIT),
               "read a timestamp");
  return value;
}

double Event::milliseconds_since(Event& start) {
  const Adapter& adapter = gpu_.adapter();
  const uint64_t elapsed = (ticks() - start.ticks()) & UINT64_MAX >> (64 - adapter.timestamp_bits);
  return static_cast<double>(elapsed) * adapter.properties.limits.timestampPeriod / 1e6;
}

}  // namespace rush::vulkan_backend
