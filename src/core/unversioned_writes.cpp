#include "core/unversioned_writes.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "core/os/process.h"

namespace rush {
namespace {

struct Registry {
  Registry() { os::hold_during_fork(mutex); }

  std::mutex mutex;
  std::unordered_multimap<const detail::StorageImpl*, std::atomic<bool>*> flags;
};

// It is never destroyed, as a static watch may outlive it.
Registry& registry() {
  static auto& only = *new Registry;
  return only;
}

}  // namespace

UnversionedWriteWatch::~UnversionedWriteWatch() {
  const std::lock_guard lock(registry().mutex);
  for (const detail::StorageImpl* storage : storages_) {
    const auto [first, last] = registry().flags.equal_range(storage);
    registry().flags.erase(std::find_if(
        first, last, [&](const auto& entry) { return entry.second == &has_seen_a_write_; }));
  }
}

void UnversionedWriteWatch::add(const detail::StorageImpl* storage) {
  const std::lock_guard lock(registry().mutex);
  registry().flags.emplace(storage, &has_seen_a_write_);
  storages_.push_back(storage);
}

void note_unversioned_write(const detail::StorageImpl* storage) {
  const std::lock_guard lock(registry().mutex);
  for (auto [entry, last] = registry().flags.equal_range(storage); entry != last; ++entry) {
    entry->second->store(true, std::memory_order_relaxed);
  }
}

}  // namespace rush
