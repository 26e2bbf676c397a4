#pragma once

#include <rushlight/detail/module_forms.h>

namespace rush::nn {

RUSH_PLAIN_MODULE(LogSigmoid);
RUSH_PLAIN_MODULE(Mish);
RUSH_PLAIN_MODULE(Sigmoid);
RUSH_PLAIN_MODULE(SiLU);
/// Over the channels of an image.
RUSH_PLAIN_MODULE(Softmax2d);
RUSH_PLAIN_MODULE(Softsign);
RUSH_PLAIN_MODULE(Tanh);
RUSH_PLAIN_MODULE(Tanhshrink);

struct CELUOptions {
  RUSH_ARG(double, alpha) = 1;
  RUSH_ARG(bool, inplace) = false;
};
RUSH_UNARY_MODULE(CELU);

struct ELUOptions {
  RUSH_ARG(double, alpha) = 1;
  RUSH_ARG(bool, inplace) = false;
};
RUSH_UNARY_MODULE(ELU);

/// `approximate` is "none" or "tanh".
struct GELUOptions {
  RUSH_ARG(std::string, approximate) = "none";
};
RUSH_UNARY_MODULE(GELU);

struct GLUOptions {
  GLUOptions(int64_t dim = -1) : dim_(dim) {}
  RUSH_ARG(int64_t, dim);
};
RUSH_UNARY_MODULE(GLU);

struct HardshrinkOptions {
  HardshrinkOptions(double lambda = 0.5) : lambda_(lambda) {}
  RUSH_ARG(double, lambda);
};
RUSH_UNARY_MODULE(Hardshrink);

struct HardtanhOptions {
  friend void check_options(const HardtanhOptions& options);
  RUSH_ARG(double, min_val) = -1;
  RUSH_ARG(double, max_val) = 1;
  RUSH_ARG(bool, inplace) = false;
};
RUSH_UNARY_MODULE(Hardtanh);

struct LeakyReLUOptions {
  RUSH_ARG(double, negative_slope) = 0.01;
  RUSH_ARG(bool, inplace) = false;
};
RUSH_UNARY_MODULE(LeakyReLU);

struct LogSoftmaxOptions {
  LogSoftmaxOptions(int64_t dim) : dim_(dim) {}
  RUSH_ARG(int64_t, dim);
};
RUSH_UNARY_MODULE(LogSoftmax);

struct ReLUOptions {
  ReLUOptions(bool inplace = false) : inplace_(inplace) {}
  RUSH_ARG(bool, inplace);
};
RUSH_UNARY_MODULE(ReLU);

struct ReLU6Options {
  ReLU6Options(bool inplace = false) : inplace_(inplace) {}
  RUSH_ARG(bool, inplace);
};
RUSH_UNARY_MODULE(ReLU6);

struct RReLUOptions {
  RUSH_ARG(double, lower) = 1.0 / 8;
  RUSH_ARG(double, upper) = 1.0 / 3;
  RUSH_ARG(bool, inplace) = false;
};
RUSH_UNARY_MODULE(RReLU);

struct SELUOptions {
  SELUOptions(bool inplace = false) : inplace_(inplace) {}
  RUSH_ARG(bool, inplace);
};
RUSH_UNARY_MODULE(SELU);

struct SoftmaxOptions {
  SoftmaxOptions(int64_t dim) : dim_(dim) {}
  RUSH_ARG(int64_t, dim);
};
RUSH_UNARY_MODULE(Softmax);

struct SoftminOptions {
  SoftminOptions(int64_t dim) : dim_(dim) {}
  RUSH_ARG(int64_t, dim);
};
RUSH_UNARY_MODULE(Softmin);

struct SoftplusOptions {
  RUSH_ARG(double, beta) = 1;
  RUSH_ARG(double, threshold) = 20;
};
RUSH_UNARY_MODULE(Softplus);

struct SoftshrinkOptions {
  SoftshrinkOptions(double lambda = 0.5) : lambda_(lambda) {}
  RUSH_ARG(double, lambda);
};
RUSH_UNARY_MODULE(Softshrink);

struct ThresholdOptions {
  ThresholdOptions(double threshold, double value) : threshold_(threshold), value_(value) {}
  RUSH_ARG(double, threshold);
  RUSH_ARG(double, value);
  RUSH_ARG(bool, inplace) = false;
};
RUSH_UNARY_MODULE(Threshold);

struct PReLUOptions {
  RUSH_ARG(int64_t, num_parameters) = 1;
  RUSH_ARG(double, init) = 0.25;
};

/// A leaky ReLU that learns its slope: one for all channels, or one for each.
class PReLUImpl : public Cloneable<PReLUImpl> {
 public:
  explicit PReLUImpl(const PReLUOptions& options = {});

  Tensor forward(const Tensor& input);
  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  PReLUOptions options;
  Tensor weight;
};
RUSH_MODULE(PReLU);

namespace functional {

using CELUFuncOptions = CELUOptions;
using ELUFuncOptions = ELUOptions;
using GELUFuncOptions = GELUOptions;
using GLUFuncOptions = GLUOptions;
using HardshrinkFuncOptions = HardshrinkOptions;
using HardtanhFuncOptions = HardtanhOptions;
using LeakyReLUFuncOptions = LeakyReLUOptions;
using ReLUFuncOptions = ReLUOptions;
using ReLU6FuncOptions = ReLU6Options;
using SELUFuncOptions = SELUOptions;
using SoftplusFuncOptions = SoftplusOptions;
using SoftshrinkFuncOptions = SoftshrinkOptions;
using ThresholdFuncOptions = ThresholdOptions;

struct GumbelSoftmaxFuncOptions {
  RUSH_ARG(double, tau) = 1;
  RUSH_ARG(bool, hard) = false;
  RUSH_ARG(int, dim) = -1;
};

struct RReLUFuncOptions {
  RUSH_ARG(double, lower) = 1.0 / 8;
  RUSH_ARG(double, upper) = 1.0 / 3;
  RUSH_ARG(bool, training) = false;
  RUSH_ARG(bool, inplace) = false;
};

struct SoftmaxFuncOptions {
  SoftmaxFuncOptions(int64_t dim) : dim_(dim) {}
  RUSH_ARG(int64_t, dim);
  RUSH_ARG(std::optional<ScalarType>, dtype);
};
using LogSoftmaxFuncOptions = SoftmaxFuncOptions;
using SoftminFuncOptions = SoftmaxFuncOptions;

Tensor celu(const Tensor& input, const CELUFuncOptions& options = {});
Tensor elu(const Tensor& input, const ELUFuncOptions& options = {});
Tensor gelu(const Tensor& input, const GELUFuncOptions& options = {});
Tensor glu(const Tensor& input, const GLUFuncOptions& options = {});
Tensor gumbel_softmax(const Tensor& logits, const GumbelSoftmaxFuncOptions& options = {});
Tensor hardshrink(const Tensor& input, const HardshrinkFuncOptions& options = {});
Tensor hardtanh(const Tensor& input, const HardtanhFuncOptions& options = {});
Tensor leaky_relu(const Tensor& input, const LeakyReLUFuncOptions& options = {});
Tensor log_softmax(const Tensor& input, const LogSoftmaxFuncOptions& options);
Tensor logsigmoid(const Tensor& input);
Tensor mish(const Tensor& input);
Tensor prelu(const Tensor& input, const Tensor& weight);
Tensor relu(const Tensor& input, const ReLUFuncOptions& options = {});
Tensor relu6(const Tensor& input, const ReLU6FuncOptions& options = {});
Tensor rrelu(const Tensor& input, const RReLUFuncOptions& options = {});
Tensor selu(const Tensor& input, const SELUFuncOptions& options = {});
Tensor silu(const Tensor& input);
Tensor softmax(const Tensor& input, const SoftmaxFuncOptions& options);
Tensor softmin(const Tensor& input, const SoftminFuncOptions& options);
Tensor softplus(const Tensor& input, const SoftplusFuncOptions& options = {});
Tensor softshrink(const Tensor& input, const SoftshrinkFuncOptions& options = {});
Tensor softsign(const Tensor& input);
Tensor tanhshrink(const Tensor& input);
Tensor threshold(const Tensor& input, const ThresholdFuncOptions& options);

}  // namespace functional
}  // namespace rush::nn
