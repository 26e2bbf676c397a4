#pragma once

// The gradient of a convolution's weight: for each tap and pair of channels, the sum over all
// pixels of the input under the tap times the result's gradient. `T` is float or double.

#include "backends/cpu/convolution/problem.h"

namespace rush::cpu {

template <class T>
struct WeightGradient {
  ConvolutionShape shape;  ///< Not transposed, and not empty.
  Images<const T> input;
  Images<const T> gradient;
  /// Dense, of sizes [groups, outputs, inputs, taps], or with the last two swapped.
  T* out;
  bool channels_last;
};

/// Takes every shape.
template <class T>
void sum_weight_gradient(const WeightGradient<T>& problem);

/// For a shape that suits Winograd's algorithm. Returns false if it met an infinity or a NaN,
/// which its transforms spread to other taps.
bool try_winograd(const WeightGradient<float>& problem, int tile_side);

}  // namespace rush::cpu
