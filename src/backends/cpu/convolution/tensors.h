#pragma once

// Turns the operators' tensors into the plain descriptions that the algorithms take.

#include "backends/cpu/convolution/problem.h"
#include "ops/convolution/window.h"

namespace rush::cpu {

ConvolutionShape shape_of(const ConvolutionWindow& window, IntArrayRef input, IntArrayRef out);

template <class T>
Images<T> images_of(const TensorBase& tensor) {
  return {static_cast<T*>(tensor.data_ptr()),         tensor.stride(0),
          tensor.dim() >= 4 ? tensor.stride(-2) : 0,  tensor.stride(-1),
          tensor.size(1) == 1 ? 1 : tensor.stride(1), tensor.dim() == 5 ? tensor.stride(2) : 0};
}

/// Whether the kernels can read an optional residual as they write the result.
bool lies_as_result(const TensorBase& residual, const TensorSpec& result);

/// A packed weight's sizes tell its form: one row if it is direct, one for each of Winograd's
/// positions, or one for each tap if it is for compact_winograd.h.
DimVector packed_sizes(const ConvolutionShape& shape, int winograd_tile);
DimVector compact_sizes(const ConvolutionShape& shape);

/// The data of a weight that must be in the direct form.
const float* direct_weight(const ConvolutionShape& shape, const TensorBase& packed,
                           IntArrayRef weight_size);

/// By the algorithm that the weight was packed for.
void convolve_packed(const Convolution<float>& convolution, const TensorBase& packed,
                     IntArrayRef weight_size);

}  // namespace rush::cpu
