#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include <rushlight/device.h>

namespace rush {

/// Working memory for one run. It comes straight from the back end, so that an arena that was
/// outgrown does not linger in the allocator's cache.
class Arena {
 public:
  Arena(Device device, size_t bytes);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  Device device_;
  size_t size_;
  std::byte* data_;
};

/// The arenas that no run is using. All plans of a model share them, so there are only as many as
/// there were runs at once.
class ArenaPool {
 public:
  explicit ArenaPool(Device device) : device_(device) {}

  std::unique_ptr<Arena> take(size_t bytes);
  void put(std::unique_ptr<Arena> arena);

 private:
  Device device_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Arena>> idle_;
};

}  // namespace rush
