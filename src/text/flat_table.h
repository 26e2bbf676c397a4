#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace rush::text {

/// A hash table whose entries lie in one array. With `std::unordered_map`, cache misses are most of
/// the time that a vocabulary takes to load. An `Entry` says whether it `is_empty()`, as a new one
/// is.
template <class Entry>
class FlatTable {
 public:
  /// It never holds more than `capacity`.
  explicit FlatTable(size_t capacity = 0) : slots_(std::bit_ceil(capacity + capacity / 2 + 2)) {}

  /// The entry that `matches`, or else the empty one where that belongs.
  template <class Matches>
  const Entry& find(uint64_t hash, const Matches& matches) const {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    size_t index = hash * kGoldenRatio >> (64 - std::countr_zero(slots_.size()));
    while (!slots_[index].is_empty() && !matches(slots_[index]))
      index = (index + 1) & (slots_.size() - 1);
    return slots_[index];
  }

  template <class Matches>
  void assign(uint64_t hash, const Matches& matches, const Entry& entry) {
    slots_[&find(hash, matches) - slots_.data()] = entry;
  }

 private:
  std::vector<Entry> slots_;
};

}  // namespace rush::text
