#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

namespace rush::cuda_backend {

/// Holds the plans that were used last, for one thread.
template <class Key, class Plan>
class PlanCache {
 public:
  explicit PlanCache(size_t capacity) : capacity_(capacity) {}

  /// The plan for `key`, from `make()` if there is none. The reference lasts until the next call.
  /// A plan that `is_captured` stays for ever: the CUDA graph may use its code and its tables.
  template <class Make>
  Plan& get(const Key& key, bool is_captured, const Make& make) {
    auto place = entries_.find(key);
    if (place == entries_.end()) {
      if (entries_.size() >= capacity_) drop_oldest();
      place = entries_.emplace(key, Entry{make()}).first;
    }
    Entry& entry = place->second;
    if (entry.last_use != kForEver) entry.last_use = is_captured ? kForEver : ++uses_;
    return entry.plan;
  }

  bool contains(const Key& key) const { return entries_.contains(key); }

 private:
  static constexpr uint64_t kForEver = UINT64_MAX;

  struct Entry {
    Plan plan;
    uint64_t last_use = 0;
  };

  void drop_oldest() {
    const auto oldest = std::min_element(
        entries_.begin(), entries_.end(),
        [](const auto& a, const auto& b) { return a.second.last_use < b.second.last_use; });
    if (oldest->second.last_use != kForEver) entries_.erase(oldest);
  }

  size_t capacity_;
  uint64_t uses_ = 0;
  std::map<Key, Entry> entries_;
};

/// The largest power of two that divides `address`, up to `most`, which is one too.
inline int alignment_of(uintptr_t address, int most) {
  const uintptr_t bits = address | static_cast<uintptr_t>(most);
  return static_cast<int>(bits & (~bits + 1));
}

}  // namespace rush::cuda_backend
