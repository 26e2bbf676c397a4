// The caching allocator over streams whose progress the test controls.

#include <gtest/gtest.h>

#include <set>
#include <thread>

#include "core/caching_allocator.h"
#include "support/errors.h"

namespace rush {
namespace {

using testing::fails_with;

class ScriptedDevice final : public Backend, public Streams {
 public:
  static constexpr size_t kMemory = 10000;

  void* allocate(size_t bytes, DeviceIndex) override {
    if (held + bytes > kMemory) return nullptr;
    held += bytes;
    return ::operator new(bytes);
  }
  void release(void* data, size_t bytes, DeviceIndex) noexcept override {
    held -= bytes;
    ::operator delete(data);
  }

  DeviceStream current(DeviceIndex) override { return current_stream; }
  void make_current(DeviceStream stream) noexcept override { current_stream = stream; }
  EventHandle create_event(DeviceIndex, bool) override {
    ++live_events;
    return new StreamHandle;
  }
  void destroy_event(EventHandle event) noexcept override {
    --live_events;
    delete static_cast<StreamHandle*>(event);
  }
  void record(EventHandle event, DeviceStream stream) override { stream_of(event) = stream.handle; }
  bool has_happened(EventHandle event) override { return !busy.contains(stream_of(event)); }
  void wait_for(EventHandle event) override { busy.erase(stream_of(event)); }

  size_t held = 0;
  int live_events = 0;
  DeviceStream current_stream;
  std::set<StreamHandle> busy;

 private:
  static StreamHandle& stream_of(EventHandle event) { return *static_cast<StreamHandle*>(event); }
};

class StreamAllocator : public ::testing::Test {
 protected:
  /// The address that a block had.
  void* use_briefly(size_t bytes) {
    void* data = allocator.allocate(bytes);
    allocator.release(data, bytes);
    return data;
  }

  /// Frees a block while `side` is still using it.
  void* free_in_use(size_t bytes) {
    void* data = allocator.allocate(bytes);
    device.busy.insert(side.handle);
    allocator.record_stream(data, side);
    allocator.release(data, bytes);
    return data;
  }

  ScriptedDevice device;
  CachingAllocator allocator{device, 0, ScriptedDevice::kMemory, &device};
  const DeviceStream side{0, &device};
};

TEST_F(StreamAllocator, ReusesABlockOnlyOnItsOwnStream) {
  void* first = use_briefly(1024);
  device.make_current(side);
  void* second = allocator.allocate(1024);
  EXPECT_NE(second, first);
  // It goes back to the stream that it came from, wherever it is freed.
  device.make_current({});
  allocator.release(second, 1024);
  EXPECT_EQ(use_briefly(1024), first);
  device.make_current(side);
  EXPECT_EQ(use_briefly(1024), second);
}

TEST_F(StreamAllocator, HoldsABlockBackUntilOtherStreamsCatchUp) {
  void* shared = free_in_use(1024);
  void* other = allocator.allocate(1024);
  EXPECT_NE(other, shared);
  EXPECT_EQ(allocator.statistics().bytes_reserved, 2048U);
  device.busy.clear();
  EXPECT_EQ(use_briefly(1024), shared);
  EXPECT_EQ(device.live_events, 0);
  allocator.release(other, 1024);
}

TEST_F(StreamAllocator, NeedsNoEventForABlocksOwnStream) {
  device.busy.insert(nullptr);
  void* data = allocator.allocate(1024);
  allocator.record_stream(data, {});
  allocator.release(data, 1024);
  EXPECT_EQ(use_briefly(1024), data);
}

TEST_F(StreamAllocator, WaitsForStreamsAndEmptiesTheCacheBeforeGivingUp) {
  use_briefly(2048);
  free_in_use(4096);
  void* large = allocator.allocate(8192);
  EXPECT_TRUE(device.busy.empty());
  EXPECT_EQ(allocator.statistics().retries, 1U);
  EXPECT_TRUE(fails_with<OutOfMemoryError>({"4000", "8192"}, [&] { allocator.allocate(4000); }));
  EXPECT_EQ(allocator.statistics().failures, 1U);
  allocator.release(large, 8192);
}

TEST_F(StreamAllocator, CountsPeaksUntilTheyAreReset) {
  void* kept = allocator.allocate(1024);
  use_briefly(4096);
  allocator.empty_cache();
  EXPECT_EQ(allocator.statistics().peak_in_use, 5120U);
  EXPECT_EQ(allocator.statistics().peak_reserved, 5120U);
  EXPECT_EQ(allocator.statistics().bytes_reserved, device.held);
  allocator.reset_peaks();
  EXPECT_EQ(allocator.statistics().peak_in_use, 1024U);
  EXPECT_EQ(allocator.statistics().peak_reserved, 1024U);
  allocator.release(kept, 1024);
}

TEST_F(StreamAllocator, HostBlocksWaitEvenForTheCurrentStream) {
  CachingAllocator pinned(device, -1, ScriptedDevice::kMemory, &device);
  device.busy.insert(nullptr);
  void* first = pinned.allocate(1024);
  pinned.record_stream(first, {});
  pinned.release(first, 1024);
  void* second = pinned.allocate(1024);
  EXPECT_NE(second, first);
  pinned.release(second, 1024);
}

TEST_F(StreamAllocator, WithoutACacheBlocksHaveTheirExactSize) {
  CachingAllocator exact(device, 0, 0, &device);
  void* data = exact.allocate(1001);
  EXPECT_EQ(device.held, 1001U);
  exact.release(data, 1001);
  EXPECT_EQ(device.held, 0U);
}

TEST_F(StreamAllocator, APoolKeepsItsBlocksFromAllOthers) {
  void* cached = use_briefly(1024);
  {
    const CapturePool pool(allocator);
    void* captured = nullptr;
    {
      const CapturePool::Scope scope(pool);
      captured = use_briefly(1024);
      EXPECT_NE(captured, cached);
      EXPECT_EQ(use_briefly(1024), captured);
      std::thread([&] { EXPECT_EQ(use_briefly(1024), cached); }).join();
    }
    allocator.empty_cache();
    EXPECT_EQ(device.held, 1024U);
    EXPECT_NE(use_briefly(1024), captured);
    EXPECT_TRUE(fails_with<OutOfMemoryError>({"1024 kept"}, [&] { allocator.allocate(9216); }));
    const CapturePool::Scope again(pool);
    EXPECT_EQ(use_briefly(1024), captured);
  }
  EXPECT_EQ(device.held, 0U);
}

TEST_F(StreamAllocator, ABlockMayOutliveItsPool) {
  void* data = nullptr;
  {
    const CapturePool pool(allocator);
    const CapturePool::Scope scope(pool);
    data = allocator.allocate(1024);
  }
  EXPECT_EQ(device.held, 1024U);
  allocator.release(data, 1024);
  EXPECT_EQ(device.held, 0U);
}

TEST_F(StreamAllocator, NeitherFreesNorWaitsDuringACapture) {
  use_briefly(2048);
  free_in_use(1024);
  const CapturePool pool(allocator);
  {
    const CapturePool::Scope scope(pool);
    allocator.empty_cache();
    EXPECT_EQ(device.held, 3072U);
    EXPECT_EQ(device.live_events, 0);
    EXPECT_FALSE(device.busy.empty());
  }
  EXPECT_EQ(device.held, 1024U);
}

}  // namespace
}  // namespace rush
