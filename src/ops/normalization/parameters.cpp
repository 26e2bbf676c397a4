#include "ops/normalization/parameters.h"

#include "core/check.h"
#include "core/shape.h"
#include "core/visit_dtype.h"

namespace rush {

void check_norm_input(const TensorBase& input, int64_t least_rank) {
  check<NotImplementedError>(input.is_floating_point(),
                             "expected a floating-point input, but got {}", input.dtype());
  check(input.dim() >= least_rank, "expected an input of at least {} dimensions, but got sizes {}",
        least_rank, input.sizes());
}

ScalarType check_parameter_dtypes(const TensorBase& input,
                                  std::initializer_list<NormParameter> parameters) {
  const NormParameter* first = nullptr;
  for (const NormParameter& parameter : parameters) {
    if (!parameter.tensor.defined()) continue;
    if (first == nullptr) first = &parameter;
    const ScalarType dtype = parameter.tensor.dtype();
    check(dtype == input.dtype() || dtype == compute_dtype(input.dtype()),
          "{} is {}, but the input is {}. Convert one of them", parameter.name, dtype,
          input.dtype());
    check(dtype == first->tensor.dtype(), "{} is {}, but {} is {}. Convert one of them",
          parameter.name, dtype, first->name, first->tensor.dtype());
  }
  return first != nullptr ? first->tensor.dtype() : input.dtype();
}

ScalarType check_channel_parameters(const TensorBase& input,
                                    std::initializer_list<NormParameter> parameters) {
  check_norm_input(input, 2);
  for (const auto& [name, tensor] : parameters) {
    if (!tensor.defined()) continue;
    check(tensor.numel() == input.size(1),
          "{} must have an element for each of the {} channels of the input {}, but has sizes {}",
          name, input.size(1), input.sizes(), tensor.sizes());
  }
  return check_parameter_dtypes(input, parameters);
}

void check_group_sizes(const TensorBase& input, int64_t batch, int64_t channels,
                       int64_t positions) {
  check(batch == input.size(0) && channels == input.size(1) &&
            positions == checked_numel(input.sizes().slice(2)),
        "N = {}, C = {} and HxW = {} do not describe an input of sizes {}", batch, channels,
        positions, input.sizes());
}

void check_groups(const TensorBase& input, int64_t groups) {
  check(groups > 0 && input.size(1) % groups == 0,
        "the number of groups must be a positive divisor of the input's {} channels, but is {}",
        input.size(1), groups);
}

void check_normalized_shape(const TensorBase& input, IntArrayRef shape,
                            std::initializer_list<NormParameter> parameters) {
  check(!shape.empty(), "normalized_shape must name at least one dimension, but is empty");
  const IntArrayRef sizes = input.sizes();
  check(shape.size() <= sizes.size() && sizes.slice(sizes.size() - shape.size()) == shape,
        "the input's sizes {} must end with normalized_shape {}", sizes, shape);
  for (const auto& [name, tensor] : parameters) {
    if (!tensor.defined()) continue;
    check(tensor.sizes() == shape, "{} must have the sizes of normalized_shape {}, but has {}",
          name, shape, tensor.sizes());
  }
}

}  // namespace rush
