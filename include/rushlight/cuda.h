#pragma once

// NVIDIA GPUs, under libtorch's names. See docs/cuda.md. A device index of -1 means the current
// device. Without a usable GPU a call throws an error that says what is missing, unless it says
// otherwise.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <rushlight/device.h>
#include <rushlight/generator.h>

/// What a `cudaStream_t` and a `cudaEvent_t` point to.
struct CUstream_st;
struct CUevent_st;

namespace rush::cuda {

// Devices.

/// These three never throw.
bool is_available();
bool cudnn_is_available();
size_t device_count();

/// This thread's. Tensors made on "cuda", with no index, go there.
DeviceIndex current_device();
void set_device(DeviceIndex device);

/// Waits for all the work of a device. Like every wait, it throws the error that a kernel found in
/// its data, such as an index out of range.
void synchronize(int64_t device = -1);

struct DeviceProperties {
  std::string name;
  int major = 0;
  int minor = 0;
  int multi_processor_count = 0;
  size_t total_memory = 0;
};
DeviceProperties get_device_properties(DeviceIndex device = -1);

/// While it lives, the current device is the one that it was given.
class CUDAGuard {
 public:
  explicit CUDAGuard(DeviceIndex device);
  explicit CUDAGuard(Device device);
  CUDAGuard(const CUDAGuard&) = delete;
  CUDAGuard& operator=(const CUDAGuard&) = delete;
  ~CUDAGuard();

  void set_index(DeviceIndex device);
  void set_device(Device device);
  Device original_device() const { return {kCUDA, original_}; }
  Device current_device() const { return {kCUDA, current_}; }

 private:
  DeviceIndex original_;
  DeviceIndex current_;
};

/// The same, if it is given a device.
class OptionalCUDAGuard {
 public:
  explicit OptionalCUDAGuard(std::optional<Device> device = std::nullopt) {
    if (device) guard_.emplace(*device);
  }

 private:
  std::optional<CUDAGuard> guard_;
};

// Random numbers. `rush::manual_seed` seeds every device too.

/// Without a GPU these two do nothing.
void manual_seed(uint64_t seed);
void manual_seed_all(uint64_t seed);

namespace detail {
Generator getDefaultCUDAGenerator(DeviceIndex device = -1);
Generator createCUDAGenerator(DeviceIndex device = -1);
}  // namespace detail

// Streams and events.

/// A queue of work on one device. It owns nothing, and may be copied.
class CUDAStream {
 public:
  DeviceIndex device_index() const { return device_; }
  Device device() const { return {kCUDA, device_}; }
  CUstream_st* stream() const { return stream_; }
  operator CUstream_st*() const { return stream_; }

  /// Whether all its work is done.
  bool query() const;
  void synchronize() const;
  /// Makes its later work wait for what `other` has been given so far.
  void wait_stream(const CUDAStream& other) const;

  bool operator==(const CUDAStream&) const = default;

 private:
  friend CUDAStream getStreamFromExternal(CUstream_st* stream, DeviceIndex device);
  CUDAStream(CUstream_st* stream, DeviceIndex device) : stream_(stream), device_(device) {}

  CUstream_st* stream_;
  DeviceIndex device_;
};

/// One of a device's 32 streams of that priority, in turn.
CUDAStream getStreamFromPool(bool is_high_priority = false, DeviceIndex device = -1);
/// `stream` must outlive its use, and the tensors that were allocated or recorded on it.
CUDAStream getStreamFromExternal(CUstream_st* stream, DeviceIndex device);
CUDAStream getDefaultCUDAStream(DeviceIndex device = -1);
/// Where this thread's operators on that device run.
CUDAStream getCurrentCUDAStream(DeviceIndex device = -1);
/// It does not change the current device.
void setCurrentCUDAStream(CUDAStream stream);

/// While it lives, the stream and its device are the current ones.
class CUDAStreamGuard {
 public:
  explicit CUDAStreamGuard(CUDAStream stream);
  CUDAStreamGuard(const CUDAStreamGuard&) = delete;
  CUDAStreamGuard& operator=(const CUDAStreamGuard&) = delete;
  ~CUDAStreamGuard();

 private:
  CUDAGuard device_;
  CUDAStream replaced_;
};

/// A point in a stream. It belongs to the device on which it is first recorded, and until then
/// counts as past.
class CUDAEvent {
 public:
  /// The values of `cudaEventDefault` and `cudaEventDisableTiming`.
  static constexpr unsigned kTimed = 0;
  static constexpr unsigned kUntimed = 2;

  CUDAEvent() = default;
  explicit CUDAEvent(unsigned flags);
  CUDAEvent(CUDAEvent&& other) noexcept { *this = std::move(other); }
  CUDAEvent& operator=(CUDAEvent&& other) noexcept;
  ~CUDAEvent();

  bool isCreated() const { return event_ != nullptr; }
  DeviceIndex device_index() const { return device_; }
  CUevent_st* event() const { return event_; }

  void record() { record(getCurrentCUDAStream()); }
  void record(const CUDAStream& stream);
  /// Makes the later work of `stream` wait for it.
  void block(const CUDAStream& stream) const;
  bool query() const;
  void synchronize() const;
  /// In milliseconds. Both events must be timed, and past.
  float elapsed_time(const CUDAEvent& end) const;

 private:
  CUevent_st* event_ = nullptr;
  DeviceIndex device_ = -1;
  bool is_timed_ = false;
};

/// Confines work to some of a device's streaming multiprocessors.
class GreenContext {
 public:
  /// A device splits only in groups, so it may get fewer than `num_sms`, but never more.
  explicit GreenContext(int64_t num_sms, DeviceIndex device = -1);
  static std::unique_ptr<GreenContext> create(uint32_t num_sms,
                                              std::optional<uint32_t> device = std::nullopt);

  int64_t num_sms() const { return num_sms_; }
  /// What runs on it is confined.
  CUDAStream stream() const { return stream_; }

  /// Makes that stream and its device this thread's current ones, until `pop_context`. Work stays
  /// in order across both calls.
  void set_context();
  void pop_context();

  /// libtorch's spellings.
  CUDAStream Stream() const { return stream(); }
  void setContext() { set_context(); }
  void popContext() { pop_context(); }

 private:
  int64_t num_sms_ = 0;
  CUDAStream stream_;
  std::optional<CUDAStream> replaced_;
  DeviceIndex replaced_device_ = 0;
};

// Memory.

/// A CPU tensor itself if it is pinned, and otherwise a copy that is. Only with pinned memory does
/// a `non_blocking` copy return before it is done.
Tensor pin_memory(const Tensor& tensor);
/// False without a GPU.
bool is_pinned(const Tensor& tensor);

/// Says that `stream` uses a tensor that was allocated on another. Once the tensor is freed, its
/// memory is not reused before that work is done.
void record_stream(const Tensor& tensor, const CUDAStream& stream);

/// The bytes that no process has taken, and all those of the device.
std::pair<size_t, size_t> mem_get_info(DeviceIndex device = -1);

namespace CUDACachingAllocator {

struct Stat {
  int64_t current = 0;
  int64_t peak = 0;
};

/// The index of the only entry of each array below.
enum class StatType : uint8_t { AGGREGATE };

struct DeviceStats {
  /// What tensors hold, and what the allocator holds with its cache.
  std::array<Stat, 1> allocated_bytes;
  std::array<Stat, 1> reserved_bytes;
  /// How many blocks were asked of CUDA, how often that took emptying the cache, and how often it
  /// failed even so.
  int64_t num_device_alloc = 0;
  int64_t num_alloc_retries = 0;
  int64_t num_ooms = 0;
};

DeviceStats getDeviceStats(DeviceIndex device = -1);
void resetPeakStats(DeviceIndex device = -1);
/// Gives the cached blocks of all devices, and pinned ones, back. Without a GPU it does nothing.
void emptyCache();

}  // namespace CUDACachingAllocator
}  // namespace rush::cuda
