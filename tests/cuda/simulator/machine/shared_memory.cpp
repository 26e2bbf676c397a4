#include "cuda/simulator/machine/shared_memory.h"

#include <sanitizer/asan_interface.h>

#include <string>

#include "cuda/simulator/controls.h"
#include "cuda/simulator/device_work.h"
#include "cuda/simulator/machine/block.h"

namespace rush::simulator {
namespace {

constexpr size_t kChunkBytes = 256;
constexpr size_t kGapBytes = size_t{64} << 10;

// It advances at each barrier. Time 0 stands for no access.
uint32_t now = 1;
uint32_t block_ordered_at = 1;
uint32_t warp_ordered_at[kMostBlockThreads / warpSize];

struct Visit {
  uint32_t time;
  int thread;

  /// Whether nothing orders it before what the running thread does now.
  bool races() const {
    if (time < block_ordered_at || thread == running_thread) return false;
    const int warp = running_thread / warpSize;
    return thread / warpSize != warp || time >= warp_ordered_at[warp];
  }
};

struct History {
  Visit write;
  Visit read;
  /// The last by another thread than `read`'s.
  Visit other_read;
};

[[noreturn]] void fail_for_race(const Visit& earlier, const char* did, const char* does) {
  fail("race in shared memory: thread " + std::to_string(running_thread) + " " + does +
       " what thread " + std::to_string(earlier.thread) + " " + did +
       ", with no __syncthreads or __syncwarp between them");
}

class Region {
 public:
  Region() = default;
  explicit Region(Range range)
      : range_(range),
        histories_(zeros<History>(range.bytes + 1)),
        is_written_(zeros<bool>(range.bytes / kChunkBytes + 1)),
        written_(zeros<size_t>(range.bytes / kChunkBytes + 1)) {
    fill_with_garbage(range);
  }

  const Range& range() const { return range_; }

  // Only the first byte of each word has a history, so accesses of unlike sizes can miss each
  // other. Two writes are no race here, as threads often store the same flag.
  void note(const void* address, size_t bytes, Access access) {
    const size_t start = range_.offset_of(address);
    for (size_t offset = start; offset < start + bytes; offset += sizeof(uint32_t)) {
      History& history = histories_[offset];
      if (access == Access::Write) {
        if (history.read.races()) fail_for_race(history.read, "read", "overwrites");
        if (history.other_read.races()) fail_for_race(history.other_read, "read", "overwrites");
        history.write = {now, running_thread};
      } else if (history.write.races()) {
        fail_for_race(history.write, "wrote", "reads");
      }
      if (access == Access::Read) {
        if (history.read.thread != running_thread) history.other_read = history.read;
        history.read = {now, running_thread};
      } else if (!is_written_[offset / kChunkBytes]) {
        is_written_[offset / kChunkBytes] = true;
        written_[written_count_++] = offset / kChunkBytes;
      }
    }
  }

  void discard() {
    while (written_count_ > 0) {
      const size_t chunk = written_[--written_count_];
      fill_with_garbage({range_.begin + chunk * kChunkBytes, kChunkBytes});
      is_written_[chunk] = false;
    }
  }

 private:
  template <class T>
  static T* zeros(size_t count) {
    return reinterpret_cast<T*>(reserve_pages(count * sizeof(T)).begin);
  }

  Range range_;
  History* histories_ = nullptr;
  bool* is_written_ = nullptr;
  size_t* written_ = nullptr;
  size_t written_count_ = 0;
};

Region static_region;
Region dynamic_region(reserve_pages(kMostSharedBytes + 2 * kGapBytes));

}  // namespace

void set_static_shared_memory(std::byte* begin, std::byte* end) {
  static_region = Region({begin, static_cast<size_t>(end - begin)});
}

// No more aligned than CUDA promises.
void* dynamic_shared_memory() { return dynamic_region.range().begin + kGapBytes - 16; }

void set_dynamic_shared_bytes(size_t bytes) {
  static size_t present = ~size_t{0};
  if (bytes == present) return;
  present = bytes;
  __asan_poison_memory_region(dynamic_region.range().begin, dynamic_region.range().bytes);
  __asan_unpoison_memory_region(dynamic_shared_memory(), bytes);
}

bool note_shared_access(const void* address, size_t bytes, Access access) {
  Region& region = static_region.range().holds(address) ? static_region : dynamic_region;
  if (!region.range().holds(address)) return false;
  region.note(address, bytes, access);
  return true;
}

void order_block_accesses() { block_ordered_at = ++now; }
void order_warp_accesses(int warp) { warp_ordered_at[warp] = ++now; }

void discard_shared_memory() {
  static_region.discard();
  dynamic_region.discard();
  order_block_accesses();
}

}  // namespace rush::simulator
