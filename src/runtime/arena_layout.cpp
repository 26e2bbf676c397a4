#include "runtime/arena_layout.h"

#include <algorithm>
#include <iterator>

#include "core/backend.h"
#include "core/check.h"
#include "core/sanitizer.h"

namespace rush {
namespace {

// Under AddressSanitizer a poisoned gap follows each buffer.
size_t padded(size_t bytes) {
  const size_t gap = kAddressSanitizer ? kAlignment : 0;
  return (std::max<size_t>(bytes, 1) + kAlignment - 1) / kAlignment * kAlignment + gap;
}

}  // namespace

size_t ArenaLayout::take(size_t bytes) {
  const size_t needed = padded(bytes);
  if (const auto fit = by_length_.lower_bound({needed, 0}); fit != by_length_.end()) {
    const auto [length, offset] = *fit;
    remove_free(offset, length);
    if (length > needed) add_free(offset + needed, length - needed);
    return offset;
  }
  // Grow, starting in the free range at the end if there is one.
  size_t offset = size_;
  if (!length_at_.empty()) {
    const auto [last, length] = *length_at_.rbegin();
    if (last + length == size_) {
      remove_free(last, length);
      offset = last;
    }
  }
  check<OutOfMemoryError>(!__builtin_add_overflow(offset, needed, &size_),
                          "the intermediate results need more memory than can be addressed");
  return offset;
}

void ArenaLayout::give_back(size_t offset, size_t bytes) {
  size_t length = padded(bytes);
  if (const auto after = length_at_.find(offset + length); after != length_at_.end()) {
    length += after->second;
    remove_free(after->first, after->second);
  }
  if (const auto after = length_at_.lower_bound(offset); after != length_at_.begin()) {
    const auto [start, extent] = *std::prev(after);
    if (start + extent == offset) {
      remove_free(start, extent);
      offset = start;
      length += extent;
    }
  }
  add_free(offset, length);
}

void ArenaLayout::add_free(size_t offset, size_t length) {
  length_at_[offset] = length;
  by_length_.insert({length, offset});
}

void ArenaLayout::remove_free(size_t offset, size_t length) {
  length_at_.erase(offset);
  by_length_.erase({length, offset});
}

}  // namespace rush
