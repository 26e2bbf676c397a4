#include "ops/arrangement/arrangement_gradients.h"

namespace rush::gradients {

std::vector<Tensor> joined_parts(const Tensor& grad, TensorList tensors, int64_t dim) {
  std::vector<Tensor> parts;
  parts.reserve(tensors.size());
  int64_t start = 0;
  for (const Tensor& tensor : tensors) {
    if (tensor.dim() == 1 && tensor.numel() == 0) {
      parts.push_back(grad.new_zeros({0}));
    } else {
      parts.push_back(grad.narrow(dim, start, tensor.size(dim)));
      start += tensor.size(dim);
    }
  }
  return parts;
}

std::vector<Tensor> unpadded_sequences(const Tensor& grad, TensorList sequences, bool batch_first,
                                       std::string_view padding_side) {
  std::vector<Tensor> parts = grad.unbind(batch_first ? 0 : 1);
  for (size_t i = 0; i < parts.size(); ++i) {
    const int64_t length = sequences[i].size(0);
    parts[i] = parts[i].narrow(0, padding_side == "left" ? parts[i].size(0) - length : 0, length);
  }
  return parts;
}

Tensor rolled_back(const Tensor& grad, IntArrayRef shifts, IntArrayRef dims) {
  if (grad.numel() == 0) return grad;
  DimVector back(shifts);
  // Every size divides the count of elements. The remainder, unlike any int64, can be negated.
  for (int64_t& shift : back) shift = -(shift % grad.numel());
  return grad.roll(back, dims);
}

}  // namespace rush::gradients
