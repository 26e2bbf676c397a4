#pragma once

#include "backends/cpu/convolution/problem.h"

namespace rush::cpu {

/// Picks the method for weights that serve this call alone. Of the epilogue it has only the bias.
/// The result may also be contiguous with its channels first. `T` is float or double.
template <class T>
void convolve_once(Convolution<T> convolution, Filter<T> filter);

}  // namespace rush::cpu
