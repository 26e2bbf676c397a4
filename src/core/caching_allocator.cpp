#include "core/caching_allocator.h"

#include <algorithm>
#include <bit>
#include <iterator>

#include "core/accelerator.h"
#include "core/check.h"
#include "core/limit_checks.h"

namespace rush {
namespace {

// They bound the search for the oldest block, which may be longer where a miss costs more.
constexpr size_t kMostCachedBlocks = 1024;
constexpr size_t kMostCachedBlocksWithStreams = 16384;
constexpr size_t kLargestRequest = size_t{1} << 48;

thread_local const CapturePool* current_pool = nullptr;

}  // namespace

CachingAllocator::CachingAllocator(Backend& backend, DeviceIndex device, size_t cache_limit,
                                   Streams* streams)
    : backend_(backend), streams_(streams), device_(device), cache_limit_(cache_limit) {
  if (streams != nullptr) tracker_.emplace(*streams);
}

CachingAllocator::~CachingAllocator() { empty_cache(); }

// Eight size classes per doubling: near sizes share blocks, and at most an eighth is wasted.
size_t CachingAllocator::size_class(size_t bytes) {
  const size_t step = std::max(kAlignment, std::bit_floor(bytes) / 8);
  return (bytes + step - 1) / step * step;
}

size_t CachingAllocator::block_size(size_t bytes) const {
  return cache_limit_ == 0 ? bytes : size_class(bytes);
}

Lane CachingAllocator::current_lane() const {
  if (streams_ == nullptr || device_ < 0) return {};
  if (current_pool != nullptr && &current_pool->allocator_ == this) {
    return {.pool = current_pool->id_};
  }
  return {.stream = streams_->current(device_).handle};
}

void* CachingAllocator::allocate(size_t bytes) {
  check<OutOfMemoryError>(bytes <= kLargestRequest, "cannot allocate {} bytes", bytes);
  const Lane lane = current_lane();
  const size_t size = block_size(bytes);
  const std::lock_guard lock(mutex_);
  collect_finished(/*wait=*/false);
  void* data = lane.pool != 0 ? take_pooled({lane, size}) : take_cached({lane, size});
  if (data == nullptr) data = take_new(size, bytes);
  if (tracker_) tracker_->add({data, size, lane});
  statistics_.bytes_in_use += size;
  statistics_.peak_in_use = std::max(statistics_.peak_in_use, statistics_.bytes_in_use);
  peak_in_use_ = std::max(peak_in_use_, statistics_.bytes_in_use);
  shrink_cache_to(room());
  return data;
}

void* CachingAllocator::take_cached(const Key& key) {
  // The last block of a size is the one freed last, and the likeliest to be in the CPU's cache.
  const auto after = cache_.upper_bound(key);
  if (after == cache_.begin() || std::prev(after)->first != key) return nullptr;
  statistics_.bytes_cached -= key.second;
  return cache_.extract(std::prev(after)).mapped().data;
}

void* CachingAllocator::take_pooled(const Key& key) {
  const auto node = pools_.at(key.first.pool).extract(key.second);
  return node ? node.mapped() : nullptr;
}

void* CachingAllocator::take_new(size_t size, size_t asked) {
  ++statistics_.backend_allocations;
  const size_t missed = std::min(size, given_back_);
  given_back_ -= missed;
  missed_ += missed;
  void* data = backend_.allocate(size, device_);
  if (data == nullptr) {
    ++statistics_.retries;
    collect_finished(/*wait=*/true);
    shrink_cache_to(0);
    data = backend_.allocate(size, device_);
  }
  if (data == nullptr) fail_for_memory(asked);
  statistics_.bytes_reserved += size;
  statistics_.peak_reserved = std::max(statistics_.peak_reserved, statistics_.bytes_reserved);
  return data;
}

void CachingAllocator::fail_for_memory(size_t asked) {
  ++statistics_.failures;
  std::string message =
      format_message("out of memory: cannot allocate {} bytes, with {} already in use", asked,
                     statistics_.bytes_in_use);
  if (const size_t kept = statistics_.bytes_reserved - statistics_.bytes_in_use; kept != 0) {
    message += format_message(" and {} kept for captured graphs", kept);
  }
  if (auto* accelerator = dynamic_cast<Accelerator*>(&backend_)) {
    message += format_message(
        ". Device {} has {} bytes free of {}. Use smaller batches, or free some tensors.",
        int{device_}, accelerator->free_bytes(device_),
        accelerator->describe_device(device_).memory_bytes);
  } else {
    message += "." + memory_limit_advice(block_size(asked));
  }
  throw OutOfMemoryError(message);
}

void CachingAllocator::release(void* data, size_t bytes) noexcept {
  const size_t size = block_size(bytes);
  const std::lock_guard lock(mutex_);
  statistics_.bytes_in_use -= size;
  try {
    const auto block = tracker_ ? tracker_->remove(data) : TrackedBlock{data, size};
    if (block) shelve(*block);
  } catch (const std::bad_alloc&) {
    statistics_.bytes_reserved -= size;
    backend_.release(data, size, device_);
  }
}

void CachingAllocator::shelve(const TrackedBlock& block) {
  if (block.lane.pool != 0) {
    const auto pool = pools_.find(block.lane.pool);
    if (pool == pools_.end()) return give_back(block.data, block.bytes);
    pool->second.emplace(block.bytes, block.data);
    return;
  }
  if (block.bytes > room()) {
    given_back_ += block.bytes;
    return give_back(block.data, block.bytes);
  }
  shrink_cache_to(room() - block.bytes);
  cache_.emplace(Key{block.lane, block.bytes}, CachedBlock{block.data, ++clock_});
  statistics_.bytes_cached += block.bytes;
}

void CachingAllocator::record_stream(void* data, DeviceStream stream) {
  if (!tracker_) return;
  const std::lock_guard lock(mutex_);
  const bool is_own = stream.device == device_ && tracker_->lane_of(data) == Lane{stream.handle};
  if (!is_own) tracker_->record_use(data, stream);
}

void CachingAllocator::collect_finished(bool wait) {
  if (!tracker_ || !tracker_->holds_any() || captures_ != 0) return;
  for (const TrackedBlock& block : tracker_->take_finished(wait)) shelve(block);
}

void CachingAllocator::give_back(void* data, size_t size) {
  if (captures_ != 0) return put_off_.push_back({data, size});
  statistics_.bytes_reserved -= size;
  backend_.release(data, size, device_);
}

size_t CachingAllocator::room() const {
  if (cache_limit_ == 0) return 0;
  return cache_limit_ + std::min(missed_, peak_in_use_ - statistics_.bytes_in_use);
}

void CachingAllocator::shrink_cache_to(size_t bytes) {
  const size_t most_blocks = tracker_ ? kMostCachedBlocksWithStreams : kMostCachedBlocks;
  const auto is_older = [](const auto& a, const auto& b) {
    return a.second.released_at < b.second.released_at;
  };
  while (statistics_.bytes_cached > bytes || cache_.size() >= most_blocks) {
    const auto next =
        bytes == 0 ? cache_.begin() : std::min_element(cache_.begin(), cache_.end(), is_older);
    const size_t size = next->first.second;
    give_back(next->second.data, size);
    statistics_.bytes_cached -= size;
    given_back_ += size;
    cache_.erase(next);
  }
}

void CachingAllocator::empty_cache() {
  const std::lock_guard lock(mutex_);
  collect_finished(/*wait=*/true);
  shrink_cache_to(0);
  peak_in_use_ = statistics_.bytes_in_use;
  given_back_ = missed_ = 0;
}

CachingAllocator::Statistics CachingAllocator::statistics() {
  const std::lock_guard lock(mutex_);
  return statistics_;
}

void CachingAllocator::reset_peaks() {
  const std::lock_guard lock(mutex_);
  statistics_.peak_in_use = statistics_.bytes_in_use;
  statistics_.peak_reserved = statistics_.bytes_reserved;
}

uint64_t CachingAllocator::add_pool() {
  const std::lock_guard lock(mutex_);
  return pools_.try_emplace(++clock_).first->first;
}

void CachingAllocator::remove_pool(uint64_t pool) {
  const std::lock_guard lock(mutex_);
  const auto node = pools_.extract(pool);
  for (const auto& [size, data] : node.mapped()) give_back(data, size);
}

void CachingAllocator::begin_capture() {
  const std::lock_guard lock(mutex_);
  ++captures_;
}

void CachingAllocator::end_capture() {
  const std::lock_guard lock(mutex_);
  if (--captures_ != 0) return;
  for (const TrackedBlock& block : std::exchange(put_off_, {})) give_back(block.data, block.bytes);
}

CapturePool::Scope::Scope(const CapturePool& pool) : outer_(std::exchange(current_pool, &pool)) {
  pool.allocator_.begin_capture();
}

CapturePool::Scope::~Scope() { std::exchange(current_pool, outer_)->allocator_.end_capture(); }

}  // namespace rush
