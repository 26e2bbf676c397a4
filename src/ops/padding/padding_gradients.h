#pragma once

#include <rushlight/tensor.h>

namespace rush::gradients {

/// Crops what `pad` added, and puts zeros for what it cropped.
Tensor without_padding(const Tensor& grad, IntArrayRef pad);

/// Adds the gradient of each border to the elements that `_extend` copied there.
Tensor folded_borders(const Tensor& grad, IntArrayRef sizes, IntArrayRef pad,
                      std::string_view mode);

}  // namespace rush::gradients
