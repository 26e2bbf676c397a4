// Other views of a module's parameters: as one vector, and as magnitude and direction.

#include <rushlight/nn/parameter_vector.h>
#include <rushlight/nn/weight_norm.h>
#include <rushlight/ops/_weight_norm.h>
#include <rushlight/ops/cat.h>
#include <rushlight/ops/norm_except_dim.h>

#include "core/check.h"

namespace rush::nn {

Tensor utils::parameters_to_vector(TensorList parameters) {
  std::vector<Tensor> parts;
  for (const Tensor& parameter : parameters) parts.push_back(parameter.flatten());
  return cat(parts);
}

void utils::vector_to_parameters(const Tensor& vector, TensorList parameters) {
  DimVector counts;
  int64_t total = 0;
  for (const Tensor& parameter : parameters) {
    counts.push_back(parameter.numel());
    total += parameter.numel();
  }
  check<ValueError>(vector.dim() == 1 && vector.size(0) >= total,
                    "the parameters need a vector of {} elements, but got sizes {}", total,
                    vector.sizes());
  const std::vector<Tensor> parts = vector.data().narrow(0, 0, total).split_with_sizes(counts);
  for (size_t i = 0; i < parts.size(); ++i)
    parameters[i].set_data(parts[i].view(parameters[i].sizes()));
}

Tensor detail::slice_norms(const Tensor& weight, int64_t dim) {
  return norm_except_dim(weight.detach(), 2, dim).clone();
}

Tensor detail::normalized_weight(const Tensor& direction, const Tensor& magnitude, int64_t dim) {
  return _weight_norm(direction, magnitude, dim);
}

}  // namespace rush::nn
