#pragma once

// With a stride of 1, outputs that are a dilation apart read only inputs that are. So each such
// phase of a depthwise convolution is one without dilation, which can slide.

#include "backends/cpu/convolution/problem.h"

namespace rush::cpu {

bool slides_in_phases(ConvolutionShape shape);
void slide_in_phases(const Convolution<float>& convolution, const float* packed);

}  // namespace rush::cpu
