#include "core/block_tracker.h"

#include <algorithm>

namespace rush {

void BlockTracker::add(const TrackedBlock& block) { in_use_.emplace(block.data, Entry{block}); }

void BlockTracker::record_use(void* data, DeviceStream stream) {
  std::vector<DeviceStream>& users = in_use_.at(data).users;
  if (std::find(users.begin(), users.end(), stream) == users.end()) users.push_back(stream);
}

std::optional<TrackedBlock> BlockTracker::remove(void* data) {
  auto node = in_use_.extract(data);
  if (node.mapped().users.empty()) return node.mapped().block;
  held_.push_back(std::move(node.mapped()));
  return std::nullopt;
}

// Not done when the block is freed, which must not fail and may fall within a capture.
void BlockTracker::mark_users(Entry& entry) {
  for (; !entry.users.empty(); entry.users.pop_back()) {
    entry.events.push_back(streams_.create_event(entry.users.back().device, /*is_timed=*/false));
    streams_.record(entry.events.back(), entry.users.back());
  }
}

bool BlockTracker::has_finished(Entry& entry, bool wait) {
  mark_users(entry);
  for (; !entry.events.empty(); entry.events.pop_back()) {
    if (wait) {
      streams_.wait_for(entry.events.back());
    } else if (!streams_.has_happened(entry.events.back())) {
      return false;
    }
    streams_.destroy_event(entry.events.back());
  }
  return true;
}

std::vector<TrackedBlock> BlockTracker::take_finished(bool wait) {
  std::vector<TrackedBlock> finished;
  for (Entry& entry : held_) {
    if (has_finished(entry, wait)) finished.push_back(entry.block);
  }
  std::erase_if(held_, [](const Entry& entry) { return entry.events.empty(); });
  return finished;
}

}  // namespace rush
