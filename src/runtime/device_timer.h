#pragma once

#include <memory>

#include "core/accelerator.h"

namespace rush {

/// Times the work that this thread gives an accelerator, by the device's own clock.
class DeviceTimer {
 public:
  explicit DeviceTimer(Device device)
      : accelerator_(load_accelerator(device.type())),
        stream_(accelerator_.current(device.index())),
        start_(make_event()),
        end_(make_event()) {}

  void start() { accelerator_.record(start_.get(), stream_); }

  /// In seconds. It waits for the work, and throws the errors that kernels found.
  double stop() {
    accelerator_.record(end_.get(), stream_);
    accelerator_.synchronize(stream_);
    return accelerator_.milliseconds_between(start_.get(), end_.get()) / 1e3;
  }

 private:
  struct Destroy {
    Accelerator* accelerator;
    void operator()(EventHandle event) const { accelerator->destroy_event(event); }
  };
  using Event = std::unique_ptr<void, Destroy>;

  Event make_event() {
    return {accelerator_.create_event(stream_.device, /*is_timed=*/true), {&accelerator_}};
  }

  Accelerator& accelerator_;
  DeviceStream stream_;
  Event start_;
  Event end_;
};

}  // namespace rush
