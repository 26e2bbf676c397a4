#pragma once

#include "core/accelerator.h"

namespace rush {

/// Waits for this thread's stream on `device`, which has an index unless it is the CPU. Throws if a
/// kernel found an error in its data. Whatever a model's runs share changes hands only after this,
/// so they may come from any threads and streams.
inline void finish_work(Device device) {
  if (!is_accelerator(device.type())) return;
  Accelerator& accelerator = load_accelerator(device.type());
  accelerator.synchronize(accelerator.current(device.index()));
}

}  // namespace rush
