// The gradients of the norms, as their formulas.

#include <array>

#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/shape.h"
#include "core/visit_dtype.h"
#include "ops/check_like.h"
#include "ops/normalization/parameters.h"

namespace rush::composite {
namespace {

using Gradients = std::tuple<Tensor, Tensor, Tensor>;

// A norm as normalized = (input - mean) * scale, and result = normalized * weight + bias. All these
// tensors broadcast to `input`.
struct Norm {
  Tensor input;
  Tensor mean;
  Tensor scale;
  Tensor weight;             // May be undefined.
  DimVector statistic_dims;  // What `mean` is the mean over. Empty if it is a constant.
  DimVector parameter_dims;  // Along which `weight` repeats.
  DimVector parameter_sizes;
  ScalarType parameter_dtype;
};

// `gradient` has the sizes of `norm.input`, and `original` is the input as the caller gave it.
Gradients differentiate(const Norm& norm, const Tensor& gradient, const Tensor& original,
                        MemoryFormat format, std::array<bool, 3> wanted) {
  const ScalarType dtype = compute_dtype(original.dtype());
  const Tensor upstream = gradient.to(dtype);
  const Tensor scale = norm.scale.to(dtype);
  const Tensor normalized = (norm.input.to(dtype) - norm.mean) * scale;
  const auto as_parameter = [&](const Tensor& terms) {
    return terms.sum(norm.parameter_dims).reshape(norm.parameter_sizes).to(norm.parameter_dtype);
  };
  Tensor of_input;
  if (wanted[0]) {
    Tensor inner = norm.weight.defined() ? upstream * norm.weight : upstream;
    if (const IntArrayRef dims = norm.statistic_dims; !dims.empty()) {
      inner = inner - inner.mean(dims, true) - normalized * (inner * normalized).mean(dims, true);
    }
    of_input = (inner * scale).reshape(original.sizes()).to(original.dtype()).contiguous(format);
  }
  return {of_input, wanted[1] ? as_parameter(upstream * normalized) : Tensor(),
          wanted[2] ? as_parameter(upstream) : Tensor()};
}

void check_gradient(const Tensor& grad_out, const Tensor& input) {
  check_norm_input(input, 0);
  check_like("grad_out", grad_out, input.sizes(), input.dtype());
}

Tensor reshaped(const Tensor& optional, IntArrayRef sizes) {
  return optional.defined() ? optional.reshape(sizes) : optional;
}

}  // namespace

Gradients native_group_norm_backward(const Tensor& grad_out, const Tensor& input,
                                     const Tensor& mean, const Tensor& rstd, const Tensor& weight,
                                     int64_t batch, int64_t channels, int64_t positions,
                                     int64_t groups, std::array<bool, 3> output_mask) {
  check_gradient(grad_out, input);
  check(groups > 0 && channels % groups == 0,
        "the number of groups must be a positive divisor of the input's {} channels, but is {}",
        channels, groups);
  const DimVector sizes{batch, groups, channels / groups, positions};
  const Norm norm{.input = input.reshape(sizes),
                  .mean = mean.reshape({batch, groups, 1, 1}),
                  .scale = rstd.reshape({batch, groups, 1, 1}),
                  .weight = reshaped(weight, {groups, channels / groups, 1}),
                  .statistic_dims = {2, 3},
                  .parameter_dims = {0, 3},
                  .parameter_sizes = {channels},
                  .parameter_dtype = check_channel_parameters(input, {{"weight", weight}})};
  return differentiate(norm, grad_out.reshape(sizes), input, input.suggest_memory_format(),
                       output_mask);
}

Gradients native_batch_norm_backward(const Tensor& grad_out, const Tensor& input,
                                     const Tensor& weight, const Tensor& running_mean,
                                     const Tensor& running_var, const Tensor& save_mean,
                                     const Tensor& save_invstd, bool train, double eps,
                                     std::array<bool, 3> output_mask) {
  check_gradient(grad_out, input);
  const Tensor& mean = train ? save_mean : running_mean;
  const Tensor& spread = train ? save_invstd : running_var;
  check(mean.defined() && spread.defined(), "{} are needed",
        train ? "in training, save_mean and save_invstd"
              : "outside training, running_mean and running_var");
  const ScalarType dtype = check_channel_parameters(
      input, {{"weight", weight}, {"the mean", mean}, {"the spread", spread}});
  const DimVector sizes{input.size(0), input.size(1), checked_numel(input.sizes().slice(2))};
  const DimVector column{input.size(1), 1};
  const Tensor scale = train ? spread : (spread.to(compute_dtype(dtype)) + eps).rsqrt();
  const Norm norm{.input = input.reshape(sizes),
                  .mean = mean.reshape(column),
                  .scale = scale.reshape(column),
                  .weight = reshaped(weight, column),
                  .statistic_dims = train ? DimVector{0, 2} : DimVector(),
                  .parameter_dims = {0, 2},
                  .parameter_sizes = {input.size(1)},
                  .parameter_dtype = dtype};
  return differentiate(norm, grad_out.reshape(sizes), input, input.suggest_memory_format(),
                       output_mask);
}

}  // namespace rush::composite
