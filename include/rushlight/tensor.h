#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <rushlight/generator.h>
#include <rushlight/tensor_base.h>

namespace rush {

class Tensor;
using TensorList = ArrayRef<Tensor>;

/// A `TensorBase` with PyTorch's operators as methods.
class Tensor : public TensorBase {
 public:
  Tensor() = default;
  explicit Tensor(TensorBase base) : TensorBase(std::move(base)) {}

#include <rushlight/detail/tensor_methods.inc>
};

/// Tensors with their names, in order.
using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

}  // namespace rush
