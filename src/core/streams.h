#pragma once

#include <rushlight/device.h>

namespace rush {

/// A back end's own names for these. A device's default stream is the null handle.
using StreamHandle = void*;
using EventHandle = void*;

struct DeviceStream {
  DeviceIndex device = 0;
  StreamHandle handle = nullptr;

  bool operator==(const DeviceStream&) const = default;
};

/// The queues of a back end whose work runs after the call that asked for it has returned. Work on
/// one stream runs in order. An event marks a point in a stream.
class Streams {
 public:
  virtual ~Streams() = default;

  /// Where this thread's work on `device` goes.
  virtual DeviceStream current(DeviceIndex device) = 0;
  virtual void make_current(DeviceStream stream) noexcept = 0;

  virtual EventHandle create_event(DeviceIndex device, bool is_timed) = 0;
  virtual void destroy_event(EventHandle event) noexcept = 0;
  /// `stream` is on the event's device.
  virtual void record(EventHandle event, DeviceStream stream) = 0;
  virtual bool has_happened(EventHandle event) = 0;
  /// Blocks this thread.
  virtual void wait_for(EventHandle event) = 0;
};

}  // namespace rush
