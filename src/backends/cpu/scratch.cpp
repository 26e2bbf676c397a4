#include "backends/cpu/scratch.h"

#include <algorithm>
#include <bit>

#include "core/caching_allocator.h"
#include "core/check.h"
#include "core/os/per_thread.h"
#include "core/sanitizer.h"

namespace rush::cpu {
namespace {

// Larger blocks go back to the shared cache, so that no thread sits on much memory.
constexpr size_t kLargestKept = kAddressSanitizer ? 0 : size_t{4} << 20;
constexpr size_t kMostBlocks = 32;

struct Block {
  void* data = nullptr;
  size_t bytes = 0;
  bool in_use = false;

  void free() {
    if (data != nullptr) CachingAllocator::of(kCPU).release(data, bytes);
    *this = {};
  }
};

struct ThreadBlocks {
  Block blocks[kMostBlocks];

  ~ThreadBlocks() {
    for (Block& block : blocks) block.free();
  }
};

}  // namespace

void* take_scratch(size_t count, size_t element_size) {
  size_t bytes = 0;
  check<OutOfMemoryError>(!__builtin_mul_overflow(count, element_size, &bytes),
                          "cannot allocate working memory for {} elements", count);
  bytes = std::max<size_t>(bytes, 1);
  for (Block& block : os::per_thread<ThreadBlocks>().blocks) {
    if (block.in_use) continue;
    if (block.bytes < bytes) {
      block.free();
      // Rounding up keeps a slowly growing request from allocating every time.
      if (bytes <= kLargestKept) bytes = std::bit_ceil(bytes);
      block.data = CachingAllocator::of(kCPU).allocate(bytes);
      block.bytes = bytes;
    }
    block.in_use = true;
    return block.data;
  }
  fail("a kernel holds more than {} scratch buffers at once", kMostBlocks);
}

void return_scratch(void* data) noexcept {
  for (Block& block : os::per_thread<ThreadBlocks>().blocks) {
    if (block.data != data) continue;
    block.in_use = false;
    if (block.bytes > kLargestKept) block.free();
    return;
  }
}

}  // namespace rush::cpu
