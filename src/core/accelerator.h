#pragma once

// A back end whose devices have memory of their own and work beside the host. Each is a shared
// library that exports `rush_accelerator_version` and `rush_open_accelerator`, with C linkage.

#include <cstddef>
#include <cstdint>
#include <string>

#include "core/backend.h"
#include "core/streams.h"

namespace rush {

/// Raise it with any change to `Accelerator`, `Streams` or `Backend`.
inline constexpr int kAcceleratorVersion = 2;

struct DeviceDescription {
  std::string name;
  /// The generation of its hardware, such as 9.0.
  int major = 0;
  int minor = 0;
  int multiprocessors = 0;
  size_t memory_bytes = 0;
  /// Empty where there is only the maker's.
  std::string driver{};
  bool has_float64 = true;
};

/// What a device's driver has been asked for.
struct DeviceActivity {
  uint64_t submissions = 0;
  uint64_t dispatches = 0;
  uint64_t barriers = 0;
  uint64_t pipelines = 0;
  uint64_t memory_allocations = 0;
};

/// A stream whose kernels keep to some of a device's multiprocessors.
struct ConfinedStream {
  DeviceStream stream;
  int multiprocessors = 0;
};

/// Every device index that it is given is valid. `release` waits for the work that uses the block.
class Accelerator : public Backend, public Streams {
 public:
  /// At least 1.
  virtual int device_count() = 0;
  /// Where this thread's kernels run.
  virtual DeviceIndex current_device() = 0;
  virtual void set_device(DeviceIndex device) = 0;
  virtual DeviceDescription describe_device(DeviceIndex device) = 0;
  /// What no process has taken.
  virtual size_t free_bytes(DeviceIndex device) = 0;
  /// Zeros, where the vendor's own runtime does these things.
  virtual DeviceActivity activity(DeviceIndex /*device*/) { return {}; }

  /// False while a memory checker needs each block to be new and of its exact size.
  virtual bool allows_caching() = 0;
  /// Host memory that devices copy from and to without the host's help.
  virtual Backend& pinned_memory() = 0;
  virtual bool is_pinned(const void* data) = 0;

  /// Within the current device, on its current stream.
  virtual void copy_within(void* to, const void* from, size_t bytes) = 0;
  /// From the current device. It waits, as `synchronize` does.
  virtual void copy_to_host(void* to, const void* from, size_t bytes) = 0;

  /// These streams last as long as the process, and are handed out in turn.
  virtual DeviceStream pooled_stream(DeviceIndex device, bool is_urgent) = 0;
  virtual ConfinedStream confined_stream(DeviceIndex device, int most_multiprocessors) = 0;

  virtual bool is_idle(DeviceStream stream) = 0;
  /// Makes later work on `stream` wait for `event`, which may be another device's.
  virtual void wait_in_stream(DeviceStream stream, EventHandle event) = 0;
  virtual float milliseconds_between(EventHandle start, EventHandle end) = 0;

  /// These block this thread, and then do as `throw_recorded_fault`.
  virtual void synchronize(DeviceStream stream) = 0;
  virtual void synchronize_device(DeviceIndex device) = 0;
  /// Throws the error that a kernel found in its data since the last call, if any.
  virtual void throw_recorded_fault(DeviceIndex device) = 0;
};

/// Makes the later work of `waiting` wait for what `other` has been given so far.
void order_after(Accelerator& accelerator, DeviceStream waiting, DeviceStream other);

constexpr bool is_accelerator(DeviceType type) { return type != kCPU && type != kMeta; }

/// Loads the back end on first use. If it cannot, throws a `NotImplementedError` that says whether
/// the library, the driver or a device is missing.
Accelerator& load_accelerator(DeviceType type);
/// The same, but null in place of the error.
Accelerator* find_accelerator(DeviceType type);
/// Empty if the back end loads.
const std::string& why_unavailable(DeviceType type);

}  // namespace rush
