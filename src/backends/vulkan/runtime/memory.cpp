#include "backends/vulkan/runtime/memory.h"

#include <algorithm>
#include <mutex>

#include "core/check.h"

namespace rush::vulkan_backend {
namespace {

// The sizes of the pools' blocks. A request goes to the first that holds two of it.
constexpr size_t kPools[] = {size_t{2} << 20, size_t{32} << 20};
// No device wants bindings more aligned, so none reaches into its neighbour.
constexpr size_t kGranule = 256;

size_t padded(size_t bytes) { return rounded_up(std::max<size_t>(bytes, 1), kGranule); }

}  // namespace

Address Memory::allocate(size_t bytes) {
  for (const size_t pool : kPools) {
    if (bytes <= pool / 2) return take_from_pool(pool, padded(bytes));
  }
  return adopt(Block::create(driver_, padded(std::min(bytes, SIZE_MAX / 2)), Block::Home::Device));
}

Address Memory::take_from_pool(size_t pool, size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto take = [bytes](Entry& entry, std::map<Address, size_t>::iterator range) {
    const auto [address, length] = *range;
    entry.free.erase(range);
    if (length > bytes) entry.free.emplace(address + bytes, length - bytes);
    return address;
  };
  for (auto& [begin, entry] : entries_) {
    if (entry.pool != pool) continue;
    const auto range = std::find_if(entry.free.begin(), entry.free.end(),
                                    [bytes](const auto& each) { return each.second >= bytes; });
    if (range != entry.free.end()) return take(entry, range);
  }
  std::unique_ptr<Block> block = Block::create(driver_, pool, Block::Home::Device);
  const Address begin = block->begin();
  Entry& entry = entries_[begin] = {std::move(block), pool, {{begin, pool}}};
  return take(entry, entry.free.begin());
}

Address Memory::adopt(std::unique_ptr<Allocation> allocation) {
  const Address begin = allocation->begin();
  const std::lock_guard lock(mutex_);
  entries_[begin].allocation = std::move(allocation);
  return begin;
}

std::unique_ptr<Allocation> Memory::release(Address address, size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto found = std::prev(entries_.upper_bound(address));
  Entry& entry = found->second;
  if (entry.pool != 0) {
    auto range = entry.free.emplace(address, padded(bytes)).first;
    const auto join_with_next = [&](auto first) {
      const auto next = std::next(first);
      if (next == entry.free.end() || first->first + first->second != next->first) return;
      first->second += next->second;
      entry.free.erase(next);
    };
    join_with_next(range);
    if (range != entry.free.begin()) join_with_next(std::prev(range));
    if (entry.free.begin()->second != entry.pool) return nullptr;
  }
  return std::move(entries_.extract(found).mapped().allocation);
}

const Allocation& Memory::at(Address address) const {
  const std::shared_lock lock(mutex_);
  const auto next = entries_.upper_bound(address);
  const Allocation* found =
      next == entries_.begin() ? nullptr : std::prev(next)->second.allocation.get();
  check(found != nullptr && address - found->begin() < found->size(),
        "a tensor's memory does not belong to this Vulkan device");
  return *found;
}

size_t Memory::reserved_bytes() const {
  const std::shared_lock lock(mutex_);
  size_t bytes = 0;
  for (const auto& [begin, entry] : entries_) {
    if (entry.allocation->layout() == StorageLayout::Buffer) bytes += entry.allocation->size();
  }
  return bytes;
}

}  // namespace rush::vulkan_backend
