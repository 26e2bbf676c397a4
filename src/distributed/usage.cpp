#include <rushlight/distributed/usage.h>

#include <atomic>

#include "core/caching_allocator.h"
#include "core/current_device.h"
#include "core/meta_memory.h"
#include "distributed/traffic.h"

namespace rush::distributed {
namespace {

std::atomic<uint64_t> calls = 0;
std::atomic<uint64_t> sent = 0;
std::atomic<uint64_t> received = 0;

}  // namespace

void detail::count_traffic(uint64_t bytes_sent, uint64_t bytes_received) {
  ++calls;
  sent += bytes_sent;
  received += bytes_received;
}

Traffic traffic() { return {calls, sent, received}; }

void reset_traffic() { calls = sent = received = 0; }

MemoryUse memory_use(Device device) {
  if (device.is_meta()) return {meta_memory::bytes_in_use(), meta_memory::peak()};
  const auto statistics = CachingAllocator::of(resolve_device(device)).statistics();
  return {statistics.bytes_in_use, statistics.peak_in_use};
}

void reset_peak_memory(Device device) {
  if (device.is_meta()) return meta_memory::reset_peak();
  CachingAllocator::of(resolve_device(device)).reset_peaks();
}

}  // namespace rush::distributed
