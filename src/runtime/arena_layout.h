#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <utility>

namespace rush {

/// Finds places in an arena for buffers, as they are born and die in the order of a plan's steps.
class ArenaLayout {
 public:
  /// The offset of the smallest free range that fits; it is aligned.
  size_t take(size_t bytes);
  void give_back(size_t offset, size_t bytes);

  /// How large the arena must be.
  size_t size() const { return size_; }

 private:
  void add_free(size_t offset, size_t length);
  void remove_free(size_t offset, size_t length);

  // The free ranges, twice: neighbours are found by offset, and the best fit by length.
  std::map<size_t, size_t> length_at_;
  std::set<std::pair<size_t, size_t>> by_length_;
  size_t size_ = 0;
};

}  // namespace rush
