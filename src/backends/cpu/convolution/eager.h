#pragma once

#include "backends/cpu/convolution/problem.h"

namespace rush::cpu {

/// Picks the method for weights that serve this call alone. The result may also be contiguous with
/// its channels first, if there is no addend. `T` is float or double.
template <class T>
void convolve_once(Convolution<T> convolution, Filter<T> filter);

}  // namespace rush::cpu
