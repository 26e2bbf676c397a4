#pragma once

// `torch::fft::rfft` is `rush::fft_rfft`, and so on.

#include <c10/core/Types.h>
#include <rushlight/functions.h>

namespace torch::fft {

using Norm = std::optional<std::string_view>;

#define RUSH_COMPAT_TRANSFORMS(name)                                                      \
  inline Tensor name(const Tensor& self, std::optional<int64_t> n = {}, int64_t dim = -1, \
                     Norm norm = {}) {                                                    \
    return rush::fft_##name(self, n, dim, norm);                                          \
  }                                                                                       \
  inline Tensor name##2(const Tensor& self, OptionalIntArrayRef s = {},                   \
                        IntArrayRef dim = {-2, -1}, Norm norm = {}) {                     \
    return rush::fft_##name##2(self, s, dim, norm);                                       \
  }                                                                                       \
  inline Tensor name##n(const Tensor& self, OptionalIntArrayRef s = {},                   \
                        OptionalIntArrayRef dim = {}, Norm norm = {}) {                   \
    return rush::fft_##name##n(self, s, dim, norm);                                       \
  }

RUSH_COMPAT_TRANSFORMS(fft)
RUSH_COMPAT_TRANSFORMS(ifft)
RUSH_COMPAT_TRANSFORMS(rfft)
RUSH_COMPAT_TRANSFORMS(irfft)
RUSH_COMPAT_TRANSFORMS(hfft)
RUSH_COMPAT_TRANSFORMS(ihfft)

#undef RUSH_COMPAT_TRANSFORMS

inline Tensor fftfreq(int64_t n, double d = 1, TensorOptions options = {}) {
  return rush::fft_fftfreq(n, d, options);
}
inline Tensor fftfreq(int64_t n, TensorOptions options) { return fftfreq(n, 1, options); }

inline Tensor rfftfreq(int64_t n, double d = 1, TensorOptions options = {}) {
  return rush::fft_rfftfreq(n, d, options);
}
inline Tensor rfftfreq(int64_t n, TensorOptions options) { return rfftfreq(n, 1, options); }

inline Tensor fftshift(const Tensor& self, OptionalIntArrayRef dim = {}) {
  return rush::fft_fftshift(self, dim);
}

inline Tensor ifftshift(const Tensor& self, OptionalIntArrayRef dim = {}) {
  return rush::fft_ifftshift(self, dim);
}

}  // namespace torch::fft
