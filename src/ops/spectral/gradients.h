#pragma once

#include <rushlight/tensor.h>

namespace rush::gradients {

/// For the inputs of `_fft_r2c` and `_fft_c2r`, which have `sizes`.
Tensor of_real_signal(const Tensor& grad, IntArrayRef sizes, IntArrayRef dims,
                      int64_t normalization, bool onesided);
Tensor of_half_spectrum(const Tensor& grad, IntArrayRef sizes, IntArrayRef dims,
                        int64_t normalization);

}  // namespace rush::gradients
