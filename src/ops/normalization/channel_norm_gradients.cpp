// The gradients of batch norm and group norm.

#include "ops/normalization/channel_norm_gradients.h"

#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "core/shape.h"
#include "core/visit_dtype.h"
#include "internal_ops/_channel_norm_backward.h"
#include "ops/normalization/parameters.h"

namespace rush {
namespace {

using Gradients = std::tuple<Tensor, Tensor, Tensor>;

// Views of sizes [batch, groups, channels of a group, positions], or that broadcast to those. A
// batch norm has a group for each channel.
class GroupedViews {
 public:
  GroupedViews(const Tensor& input, std::optional<int64_t> groups)
      : sizes_{input.size(0), groups.value_or(input.size(1)), groups ? input.size(1) / *groups : 1,
               checked_numel(input.sizes().slice(2))},
        is_batch_(!groups),
        dtype_(compute_dtype(input.dtype())) {}

  Tensor values(const Tensor& tensor) const { return tensor.to(dtype_).reshape(sizes_); }
  Tensor statistic(const Tensor& tensor) const {
    return tensor.to(dtype_).reshape({is_batch_ ? 1 : sizes_[0], sizes_[1], 1, 1});
  }
  Tensor parameter(const Tensor& tensor) const {
    return tensor.to(dtype_).reshape({sizes_[1], sizes_[2], 1});
  }
  Tensor mean_of(const Tensor& values) const { return values.mean({is_batch_ ? 0 : 2, 3}, true); }
  int64_t count() const { return sizes_[is_batch_ ? 0 : 2] * sizes_[3]; }

 private:
  DimVector sizes_;
  bool is_batch_;
  ScalarType dtype_;
};

struct Norm {
  const Tensor& input;
  const Tensor& weight;
  const Tensor& mean;
  const Tensor& inverse_deviation;
  std::optional<int64_t> groups;
  bool measured;
};

Gradients differentiate(const Norm& norm, const Tensor& gradient, std::array<bool, 3> wanted,
                        ScalarType parameter_dtype) {
  const auto [of_input, of_weight, of_bias] = rush::_channel_norm_backward(
      gradient, norm.input, norm.weight.defined() ? std::optional(norm.weight) : std::nullopt,
      norm.mean, norm.inverse_deviation, norm.groups, norm.measured, wanted[0]);
  return {wanted[0] ? of_input : Tensor(), wanted[1] ? of_weight.to(parameter_dtype) : Tensor(),
          wanted[2] ? of_bias.to(parameter_dtype) : Tensor()};
}

Tensor inverse_deviation_of(const Tensor& variance, double eps) {
  return (variance.to(compute_dtype(variance.dtype())) + eps).rsqrt();
}

}  // namespace

namespace gradients {

Gradients measured_norm_gradients(const WithStatistics& gradients, const WithStatistics& input,
                                  const Tensor& weight, std::optional<int64_t> groups,
                                  std::array<bool, 3> wanted) {
  const Tensor& x = input.values;
  Gradients result;
  if (gradients.values.defined()) {
    result = differentiate({x, weight, input.mean, input.inverse_deviation, groups, true},
                           gradients.values, wanted, compute_dtype(x.dtype()));
  }
  if (!wanted[0] || !(gradients.mean.defined() || gradients.inverse_deviation.defined()))
    return result;

  const GroupedViews views(x, groups);
  const Tensor centred = views.values(x) - views.statistic(input.mean);
  Tensor more = centred.new_zeros(centred.sizes());
  if (gradients.mean.defined()) more = more + views.statistic(gradients.mean);
  if (gradients.inverse_deviation.defined()) {
    const Tensor scale = views.statistic(input.inverse_deviation);
    more = more - centred * (views.statistic(gradients.inverse_deviation) * scale.pow(3));
  }
  more = (more / views.count()).reshape(x.sizes());
  Tensor& of_input = std::get<0>(result);
  of_input = of_input.defined() ? of_input + more : more;
  return result;
}

Gradients fixed_norm_gradients(const Tensor& gradient, const Tensor& input, const Tensor& weight,
                               const Tensor& mean, const Tensor& variance, double eps,
                               std::array<bool, 3> wanted) {
  const Tensor scale = inverse_deviation_of(variance, eps);
  return differentiate({input, weight, mean, scale, std::nullopt, false}, gradient, wanted,
                       scale.dtype());
}

}  // namespace gradients

namespace composite {

Gradients _channel_norm_backward(const Tensor& grad_out, const Tensor& input, const Tensor& weight,
                                 const Tensor& mean, const Tensor& inverse_deviation,
                                 std::optional<int64_t> groups, bool measured, bool wants_input) {
  const GroupedViews views(input, groups);
  const Tensor upstream = views.values(grad_out);
  const Tensor scale = views.statistic(inverse_deviation);
  const Tensor normalized = (views.values(input) - views.statistic(mean)) * scale;
  Tensor of_input = input.new_empty({0});
  if (wants_input) {
    Tensor inner = weight.defined() ? upstream * views.parameter(weight) : upstream;
    if (measured)
      inner = inner - views.mean_of(inner) - normalized * views.mean_of(inner * normalized);
    of_input = (inner * scale)
                   .reshape(input.sizes())
                   .to(input.dtype())
                   .contiguous(input.suggest_memory_format());
  }
  return {of_input, (upstream * normalized).sum({0, 3}).flatten(), upstream.sum({0, 3}).flatten()};
}

Gradients native_group_norm_backward(const Tensor& grad_out, const Tensor& input,
                                     const Tensor& mean, const Tensor& rstd, const Tensor& weight,
                                     int64_t batch, int64_t channels, int64_t positions,
                                     int64_t groups, std::array<bool, 3> output_mask) {
  const ScalarType dtype = check_channel_parameters(input, {{"weight", weight}});
  check_group_sizes(input, batch, channels, positions);
  return differentiate({input, weight, mean, rstd, groups, true}, grad_out, output_mask, dtype);
}

Gradients native_batch_norm_backward(const Tensor& grad_out, const Tensor& input,
                                     const Tensor& weight, const Tensor& running_mean,
                                     const Tensor& running_var, const Tensor& save_mean,
                                     const Tensor& save_invstd, bool train, double eps,
                                     std::array<bool, 3> output_mask) {
  const Tensor& mean = train ? save_mean : running_mean;
  const Tensor& spread = train ? save_invstd : running_var;
  check(mean.defined() && spread.defined(), "{} are needed",
        train ? "in training, save_mean and save_invstd"
              : "outside training, running_mean and running_var");
  const ScalarType dtype = check_channel_parameters(
      input, {{"weight", weight}, {"the mean", mean}, {"the spread", spread}});
  const Tensor scale = train ? spread : inverse_deviation_of(spread, eps);
  return differentiate({input, weight, mean, scale, std::nullopt, train}, grad_out, output_mask,
                       dtype);
}

}  // namespace composite
}  // namespace rush
