#pragma once

// Convolution as a matrix product whose left operand is the image itself: each output pixel is a
// row, and its window is that row's segments. It takes every shape. `T` is float or double.

#include <cstdint>

#include "backends/cpu/convolution/problem.h"

namespace rush::cpu {

/// These two do not look at the batch, the padding or the images' sizes.
template <class T>
int64_t direct_weight_size(const ConvolutionShape& shape);
template <class T>
void pack_direct_weight(const ConvolutionShape& shape, const Filter<T>& filter, T* packed);

template <class T>
void convolve_direct(const Convolution<T>& convolution, const T* packed);

/// The cases of that. Each group of an ordinary one has a packed matrix, unless it is depthwise.
template <class T>
void convolve_ordinary(const Convolution<T>& convolution, const T* packed);
template <class T>
void convolve_transposed(const Convolution<T>& convolution, const T* packed);

/// Packs into scratch memory, and convolves.
template <class T>
void convolve_unpacked(const Convolution<T>& convolution, const Filter<T>& filter);

}  // namespace rush::cpu
