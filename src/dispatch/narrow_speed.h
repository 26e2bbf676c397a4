#pragma once

// What a back end tells the passes about its int8 and bfloat16 kernels, so that they leave alone
// the layers that would lose by them.

#include <rushlight/device.h>

namespace rush {

enum class NarrowKernels { Int8, BFloat16 };

/// Whether they do a 3 x 3 convolution of large images quicker than Winograd's algorithm does in
/// float32. It is true unless the back end declares otherwise.
bool beats_winograd(NarrowKernels kernels, DeviceType device);

/// For a back end, while it registers its kernels. `answer` is called when a pass asks.
void declare_beats_winograd(NarrowKernels kernels, DeviceType device, bool (*answer)());

}  // namespace rush
