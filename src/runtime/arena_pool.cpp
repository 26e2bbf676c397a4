#include "runtime/arena_pool.h"

#include <algorithm>
#include <atomic>

#include "core/backend.h"
#include "core/check.h"
#include "core/limit_checks.h"

namespace rush {
namespace {

// Whole huge pages, for an arena that is not much smaller than one.
size_t rounded_size(size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  if (bytes < kHugePage / 4 || bytes > SIZE_MAX / 2) return std::max(bytes, kAlignment);
  return (bytes + kHugePage - 1) / kHugePage * kHugePage;
}

std::byte* allocate_arena(Device device, size_t bytes) {
  Backend& backend = load_backend(device.type());
  void* data = backend.allocate(bytes, device.index());
  if (data == nullptr) {
    empty_cache();
    data = backend.allocate(bytes, device.index());
  }
  return static_cast<std::byte*>(data);
}

constinit std::atomic<uint64_t> arenas_made = 0;

}  // namespace

Arena::Arena(Device device, size_t bytes)
    : device_(device),
      size_(rounded_size(bytes)),
      data_(allocate_arena(device, size_)),
      serial_number_(arenas_made++) {
  if (data_ != nullptr) return;
  fail<OutOfMemoryError>(
      "out of memory: the intermediate results need {} bytes. Use smaller inputs.{}", bytes,
      device.is_cpu() ? memory_limit_advice(size_) : "");
}

Arena::~Arena() { load_backend(device_.type()).release(data_, size_, device_.index()); }

WorkRecorder& Arena::recorder() {
  if (!recorder_) recorder_ = work_recorder_maker(device_.type())();
  return *recorder_;
}

std::unique_ptr<Arena> ArenaPool::take(size_t bytes) {
  std::unique_ptr<Arena> arena;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    arena = std::move(idle_.back());
    idle_.pop_back();
  }
  if (arena && arena->size() >= bytes) return arena;
  // Inputs that grow a little at a time would have each arena faulted in anew. Room to spare costs
  // nothing on the CPU until it is touched. On an accelerator it does, but a new arena costs all
  // the recordings of the old one.
  constexpr size_t kMostSpare = size_t{256} << 20;
  if (arena) {
    const size_t spare = device_.is_cpu() ? arena->size() : arena->size() / 4;
    bytes = std::max(bytes, arena->size() + std::min(spare, kMostSpare));
  }
  // Free the small one first, so that the two never add up.
  arena.reset();
  return std::make_unique<Arena>(device_, bytes);
}

void ArenaPool::put(std::unique_ptr<Arena> arena) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(arena));
}

}  // namespace rush
