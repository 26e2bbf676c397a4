#pragma once

namespace rush {

enum class ResamplingFilter {
  Nearest,       ///< Samples at an output pixel's corner.
  NearestExact,  ///< Samples at its centre.
  Linear,
  Cubic,
  AntialiasedLinear,  ///< Widens with the scale when shrinking.
  AntialiasedCubic,
  Lanczos,  ///< With three lobes, and always antialiased.
};

}  // namespace rush
