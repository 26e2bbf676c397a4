#pragma once

#include <cstdint>

namespace rush {

/// The activation that a packed product or convolution applies to its result. `Clamp` takes its
/// bounds from `alpha` and `beta`, and `LeakyRelu` its slope from `alpha`.
enum class Activation : int64_t {
  None,
  Relu,
  Clamp,
  LeakyRelu,
  Gelu,
  GeluTanh,
  Silu,
  Sigmoid,
  Tanh,
  Hardswish,
};

}  // namespace rush
