#include "core/accelerator.h"

#include <memory>

namespace rush {

void order_after(Accelerator& accelerator, DeviceStream waiting, DeviceStream other) {
  if (waiting == other) return;
  const auto destroy = [&accelerator](EventHandle event) { accelerator.destroy_event(event); };
  const std::unique_ptr<void, decltype(destroy)> event(
      accelerator.create_event(other.device, /*is_timed=*/false), destroy);
  accelerator.record(event.get(), other);
  accelerator.wait_in_stream(waiting, event.get());
}

}  // namespace rush
