#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include <rushlight/device.h>

#include "dispatch/work_recorder.h"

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
  /// No other arena has had it, even at the same address.
  uint64_t serial_number() const { return serial_number_; }

  /// For the plans that run in it, on a device that records. They share its working memory too.
  WorkRecorder& recorder();

 private:
  Device device_;
  size_t size_;
  std::byte* data_;
  uint64_t serial_number_;
  std::unique_ptr<WorkRecorder> recorder_;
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
