#include <algorithm>
#include <cmath>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/nn/init.h>
#include <rushlight/nn/parameter_device.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/linalg_qr.h>
#include <rushlight/ops/randn.h>
#include <rushlight/ops/randperm.h>

#include "core/check.h"
#include "nn/new_parameter.h"

namespace rush::nn {
namespace init {
namespace {

void check_rank(const char* function, const Tensor& tensor, int64_t least, int64_t most) {
  check<ValueError>(tensor.dim() >= least && tensor.dim() <= most,
                    "{} needs a tensor of {} to {} dimensions, but got sizes {}", function, least,
                    most, tensor.sizes());
}

double xavier_deviation(const Tensor& tensor, double gain) {
  const auto [fan_in, fan_out] = _calculate_fan_in_and_fan_out(tensor);
  return gain * std::sqrt(2.0 / std::max<int64_t>(fan_in + fan_out, 1));
}

double kaiming_deviation(const Tensor& tensor, double slope, FanModeType mode,
                         NonlinearityType nonlinearity) {
  const auto [fan_in, fan_out] = _calculate_fan_in_and_fan_out(tensor);
  const int64_t fan = mode == kFanIn ? fan_in : fan_out;
  return calculate_gain(nonlinearity, slope) / std::sqrt(std::max<int64_t>(fan, 1));
}

Tensor uniform_with_deviation(const Tensor& tensor, double deviation) {
  const double bound = std::sqrt(3.0) * deviation;
  return uniform_(tensor, -bound, bound);
}

}  // namespace

double calculate_gain(NonlinearityType nonlinearity, double param) {
  if (nonlinearity == kTanh) return 5.0 / 3;
  if (nonlinearity == kReLU) return std::sqrt(2.0);
  return nonlinearity == kLeakyReLU ? std::sqrt(2 / (1 + param * param)) : 1;
}

std::tuple<int64_t, int64_t> _calculate_fan_in_and_fan_out(const Tensor& tensor) {
  check<ValueError>(tensor.dim() >= 2,
                    "only a tensor of 2 or more dimensions has a fan in and out, but got sizes {}",
                    tensor.sizes());
  int64_t window = 1;
  for (const int64_t size : tensor.sizes().slice(2)) window *= size;
  return {tensor.size(1) * window, tensor.size(0) * window};
}

Tensor constant_(const Tensor& tensor, const Scalar& value) {
  const NoGradGuard no_grad;
  return tensor.fill_(value);
}

Tensor zeros_(const Tensor& tensor) { return constant_(tensor, 0); }

Tensor ones_(const Tensor& tensor) { return constant_(tensor, 1); }

Tensor eye_(const Tensor& matrix) {
  check<ValueError>(matrix.dim() == 2, "eye_ needs a matrix, but got sizes {}", matrix.sizes());
  ones_(zeros_(matrix).detach().diagonal());
  return matrix;
}

Tensor dirac_(const Tensor& tensor) {
  check_rank("dirac_", tensor, 3, 5);
  if (tensor.numel() == 0) return tensor;
  Tensor centre = zeros_(tensor).detach();
  while (centre.dim() > 2) centre = centre.select(-1, centre.size(-1) / 2);
  eye_(centre);
  return tensor;
}

Tensor uniform_(const Tensor& tensor, double low, double high) {
  const NoGradGuard no_grad;
  return tensor.uniform_(low, high);
}

Tensor normal_(const Tensor& tensor, double mean, double std) {
  const NoGradGuard no_grad;
  return tensor.normal_(mean, std);
}

Tensor xavier_uniform_(const Tensor& tensor, double gain) {
  return uniform_with_deviation(tensor, xavier_deviation(tensor, gain));
}

Tensor xavier_normal_(const Tensor& tensor, double gain) {
  return normal_(tensor, 0, xavier_deviation(tensor, gain));
}

Tensor kaiming_uniform_(const Tensor& tensor, double a, FanModeType mode,
                        NonlinearityType nonlinearity) {
  return uniform_with_deviation(tensor, kaiming_deviation(tensor, a, mode, nonlinearity));
}

Tensor kaiming_normal_(const Tensor& tensor, double a, FanModeType mode,
                       NonlinearityType nonlinearity) {
  return normal_(tensor, 0, kaiming_deviation(tensor, a, mode, nonlinearity));
}

Tensor orthogonal_(const Tensor& tensor, double gain) {
  check<ValueError>(tensor.dim() >= 2, "orthogonal_ needs 2 or more dimensions, but got sizes {}",
                    tensor.sizes());
  if (tensor.numel() == 0) return tensor;
  const NoGradGuard no_grad;
  const Tensor noise = randn({tensor.size(0), tensor.numel() / tensor.size(0)}, tensor.device());
  const bool is_wide = noise.size(0) < noise.size(1);
  const auto [q, r] = linalg_qr(is_wide ? noise.t() : noise);
  // With a positive diagonal in R, Q is uniform over the orthogonal matrices.
  const Tensor basis = q.mul(r.diagonal().sign());
  return tensor.copy_((is_wide ? basis.t() : basis).reshape(tensor.sizes())).mul_(gain);
}

Tensor sparse_(const Tensor& matrix, double sparsity, double std) {
  check<ValueError>(matrix.dim() == 2, "sparse_ needs a matrix, but got sizes {}", matrix.sizes());
  check<ValueError>(sparsity >= 0 && sparsity <= 1, "sparsity must be from 0 to 1, but is {}",
                    sparsity);
  const auto zeros = static_cast<int64_t>(std::ceil(sparsity * matrix.size(0)));
  for (const Tensor& column : normal_(matrix, 0, std).detach().unbind(1)) {
    const Tensor order = randperm(matrix.size(0), matrix.options().dtype(kLong));
    column.index_fill_(0, order.narrow(0, 0, zeros), 0);
  }
  return matrix;
}

}  // namespace init

namespace {
thread_local Device parameter_device = kCPU;
}

ParameterDeviceGuard::ParameterDeviceGuard(Device device)
    : previous_(std::exchange(parameter_device, device)) {}

ParameterDeviceGuard::~ParameterDeviceGuard() { parameter_device = previous_; }

Tensor new_parameter(Module& module, const std::string& name, IntArrayRef sizes, bool wanted) {
  return module.register_parameter(name, wanted ? empty(sizes, parameter_device) : Tensor());
}

void fill_within_fan(const Tensor& parameter, int64_t fan) {
  const double bound = fan > 0 ? 1 / std::sqrt(fan) : 0;
  if (parameter.defined()) init::uniform_(parameter, -bound, bound);
}

void fill_weight_and_bias(const Tensor& weight, const Tensor& bias) {
  init::kaiming_uniform_(weight, std::sqrt(5.0));
  fill_within_fan(bias, std::get<0>(init::_calculate_fan_in_and_fan_out(weight)));
}

}  // namespace rush::nn
