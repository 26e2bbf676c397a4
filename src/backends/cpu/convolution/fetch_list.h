#pragma once

#include <algorithm>
#include <cstdint>

namespace rush::cpu {

/// Memory that this thread needs soon.
struct Upcoming {
  const float* data = nullptr;
  int64_t count = 0;
};

/// Hands such memory out to the products that fetch it. What it has no room for is not fetched.
class FetchList {
 public:
  void add(Upcoming item) {
    if (size_ == kMostItems) return;
    items_[size_++] = item;
    remaining_ += item.count;
  }

  /// About one of `shares` equal parts of what remains.
  Upcoming take(int64_t shares) {
    if (next_ == size_) return {};
    Upcoming& item = items_[next_];
    const int64_t share = remaining_ / shares;
    const Upcoming taken{item.data,
                         item.count < 2 * share ? item.count : std::max<int64_t>(share, 1)};
    item = {item.data + taken.count, item.count - taken.count};
    remaining_ -= taken.count;
    if (item.count == 0) ++next_;
    return taken;
  }

 private:
  static constexpr int kMostItems = 48;

  Upcoming items_[kMostItems];
  int size_ = 0;
  int next_ = 0;
  int64_t remaining_ = 0;
};

}  // namespace rush::cpu
