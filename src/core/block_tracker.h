#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/streams.h"

namespace rush {

/// Who may reuse a free block at once: later work on one stream, or captures in one pool.
struct Lane {
  StreamHandle stream = nullptr;
  /// 0 for none.
  uint64_t pool = 0;

  auto operator<=>(const Lane&) const = default;
};

struct TrackedBlock {
  void* data;
  size_t bytes;
  Lane lane;
};

/// Remembers the lane of each block in use, and holds a freed one back until the other streams that
/// used it have caught up. The allocator's lock guards it.
class BlockTracker {
 public:
  explicit BlockTracker(Streams& streams) : streams_(streams) {}

  void add(const TrackedBlock& block);
  const Lane& lane_of(void* data) const { return in_use_.at(data).block.lane; }
  void record_use(void* data, DeviceStream stream);
  /// Nothing if the block is held back.
  std::optional<TrackedBlock> remove(void* data);

  bool holds_any() const { return !held_.empty(); }
  /// The blocks that need no longer be held back. With `wait`, that is all of them.
  std::vector<TrackedBlock> take_finished(bool wait);

 private:
  struct Entry {
    TrackedBlock block;
    std::vector<DeviceStream> users;
    /// Once the block is freed, each user becomes an event.
    std::vector<EventHandle> events;
  };

  void mark_users(Entry& entry);
  bool has_finished(Entry& entry, bool wait);

  Streams& streams_;
  std::unordered_map<void*, Entry> in_use_;
  std::vector<Entry> held_;
};

}  // namespace rush
