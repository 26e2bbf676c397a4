#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <rushlight/array_ref.h>

namespace rush::vulkan_backend {

/// A command's use of a range of addresses.
struct Touch {
  uintptr_t begin;
  uintptr_t end;
  /// It may read too.
  bool writes;
};

/// Decides where barriers go, from what the commands since the last one touch.
class Hazards {
 public:
  /// Whether a barrier must come before a command with these touches. If so, the caller adds one.
  bool needs_barrier_before(ArrayRef<Touch> touches) {
    const auto clashes = [&](const Touch& next) {
      return std::any_of(pending_.begin(), pending_.end(), [&](const Touch& earlier) {
        return (earlier.writes || next.writes) && earlier.begin < next.end &&
               next.begin < earlier.end;
      });
    };
    const bool is_needed =
        pending_.size() > kMostPending || std::any_of(touches.begin(), touches.end(), clashes);
    if (is_needed) pending_.clear();
    pending_.insert(pending_.end(), touches.begin(), touches.end());
    return is_needed;
  }

  void clear() { pending_.clear(); }

 private:
  // Past this, the search costs more than a barrier.
  static constexpr size_t kMostPending = 1024;

  std::vector<Touch> pending_;
};

}  // namespace rush::vulkan_backend
