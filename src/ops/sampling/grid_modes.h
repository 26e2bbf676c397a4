#pragma once

// Both are numbered as in ATen's schemas.

namespace rush {

enum class GridInterpolation { Linear, Nearest, Cubic };

/// What lies outside the input.
enum class GridPadding { Zeros, Border, Reflection };

}  // namespace rush
