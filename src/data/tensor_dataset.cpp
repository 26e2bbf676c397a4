#include <rushlight/data/dataset.h>
#include <rushlight/ops/stack.h>

#include "data/check_index.h"

namespace rush::data::datasets {

TensorDataset::TensorDataset(const std::vector<Tensor>& tensors) : tensor(stack(tensors)) {}

TensorExample TensorDataset::get(size_t index) {
  return tensor[checked_index(index, tensor.size(0))];
}

std::optional<size_t> TensorDataset::size() const { return tensor.size(0); }

}  // namespace rush::data::datasets
