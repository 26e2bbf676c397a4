#include <rushlight/nn/activation.h>
#include <rushlight/ops/celu.h>
#include <rushlight/ops/elu.h>
#include <rushlight/ops/empty_like.h>
#include <rushlight/ops/full.h>
#include <rushlight/ops/gelu.h>
#include <rushlight/ops/glu.h>
#include <rushlight/ops/hardtanh.h>
#include <rushlight/ops/leaky_relu.h>
#include <rushlight/ops/log_sigmoid.h>
#include <rushlight/ops/mish.h>
#include <rushlight/ops/relu.h>
#include <rushlight/ops/relu6.h>
#include <rushlight/ops/rrelu.h>
#include <rushlight/ops/selu.h>
#include <rushlight/ops/silu.h>
#include <rushlight/ops/softplus.h>
#include <rushlight/ops/softshrink.h>
#include <rushlight/ops/threshold.h>
#include <rushlight/ops/zeros_like.h>
#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "nn/printed_form.h"

namespace rush::nn {
namespace functional {

Tensor celu(const Tensor& input, const CELUFuncOptions& options) {
  return options.inplace() ? rush::celu_(input, options.alpha())
                           : rush::celu(input, options.alpha());
}

Tensor elu(const Tensor& input, const ELUFuncOptions& options) {
  return options.inplace() ? rush::elu_(input, options.alpha()) : rush::elu(input, options.alpha());
}

Tensor gelu(const Tensor& input, const GELUFuncOptions& options) {
  return rush::gelu(input, options.approximate());
}

Tensor glu(const Tensor& input, const GLUFuncOptions& options) {
  return rush::glu(input, options.dim());
}

Tensor gumbel_softmax(const Tensor& logits, const GumbelSoftmaxFuncOptions& options) {
  // Minus the log of an exponential variate is a Gumbel variate.
  const Tensor noisy = logits - empty_like(logits).exponential_().log();
  const Tensor soft = (noisy / options.tau()).softmax(options.dim());
  if (!options.hard()) return soft;
  const Tensor hard = zeros_like(soft).scatter_(options.dim(), soft.argmax(options.dim(), true), 1);
  // The values of `hard`, with the gradient of `soft`.
  return hard + (soft - soft.detach());
}

Tensor hardshrink(const Tensor& input, const HardshrinkFuncOptions& options) {
  return input.hardshrink(options.lambda());
}

Tensor hardtanh(const Tensor& input, const HardtanhFuncOptions& options) {
  return options.inplace() ? rush::hardtanh_(input, options.min_val(), options.max_val())
                           : rush::hardtanh(input, options.min_val(), options.max_val());
}

Tensor leaky_relu(const Tensor& input, const LeakyReLUFuncOptions& options) {
  return options.inplace() ? rush::leaky_relu_(input, options.negative_slope())
                           : rush::leaky_relu(input, options.negative_slope());
}

Tensor log_softmax(const Tensor& input, const LogSoftmaxFuncOptions& options) {
  return input.log_softmax(options.dim(), options.dtype());
}

Tensor logsigmoid(const Tensor& input) { return log_sigmoid(input); }

Tensor mish(const Tensor& input) { return rush::mish(input); }

Tensor prelu(const Tensor& input, const Tensor& weight) { return input.prelu(weight); }

Tensor relu(const Tensor& input, const ReLUFuncOptions& options) {
  return options.inplace() ? rush::relu_(input) : rush::relu(input);
}

Tensor relu6(const Tensor& input, const ReLU6FuncOptions& options) {
  return options.inplace() ? rush::relu6_(input) : rush::relu6(input);
}

Tensor rrelu(const Tensor& input, const RReLUFuncOptions& options) {
  return options.inplace()
             ? rush::rrelu_(input, options.lower(), options.upper(), options.training())
             : rush::rrelu(input, options.lower(), options.upper(), options.training());
}

Tensor selu(const Tensor& input, const SELUFuncOptions& options) {
  return options.inplace() ? rush::selu_(input) : rush::selu(input);
}

Tensor silu(const Tensor& input) { return rush::silu(input); }

Tensor softmax(const Tensor& input, const SoftmaxFuncOptions& options) {
  return input.softmax(options.dim(), options.dtype());
}

Tensor softmin(const Tensor& input, const SoftminFuncOptions& options) {
  return softmax(-input, options);
}

Tensor softplus(const Tensor& input, const SoftplusFuncOptions& options) {
  return rush::softplus(input, options.beta(), options.threshold());
}

Tensor softshrink(const Tensor& input, const SoftshrinkFuncOptions& options) {
  return rush::softshrink(input, options.lambda());
}

Tensor softsign(const Tensor& input) { return input / (input.abs() + 1); }

Tensor tanhshrink(const Tensor& input) { return input - input.tanh(); }

Tensor threshold(const Tensor& input, const ThresholdFuncOptions& options) {
  return options.inplace() ? rush::threshold_(input, options.threshold(), options.value())
                           : rush::threshold(input, options.threshold(), options.value());
}

}  // namespace functional

Tensor CELUImpl::forward(const Tensor& input) { return functional::celu(input, options); }

void CELUImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("CELU").with("alpha", options.alpha()).flag("inplace", options.inplace());
}

Tensor ELUImpl::forward(const Tensor& input) { return functional::elu(input, options); }

void ELUImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("ELU").with("alpha", options.alpha()).flag("inplace", options.inplace());
}

Tensor GELUImpl::forward(const Tensor& input) { return functional::gelu(input, options); }

void GELUImpl::pretty_print(std::ostream& stream) const { stream << PrintedForm("GELU"); }

Tensor GLUImpl::forward(const Tensor& input) { return functional::glu(input, options); }

void GLUImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("GLU").with("dim", options.dim());
}

Tensor HardshrinkImpl::forward(const Tensor& input) {
  return functional::hardshrink(input, options);
}

void HardshrinkImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("Hardshrink").with(nullptr, options.lambda());
}

void check_options(const HardtanhOptions& options) {
  check<ValueError>(options.min_val() < options.max_val(),
                    "min_val {} must be less than max_val {}", options.min_val(),
                    options.max_val());
}

Tensor HardtanhImpl::forward(const Tensor& input) { return functional::hardtanh(input, options); }

void HardtanhImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("Hardtanh")
                .with("min_val", options.min_val())
                .with("max_val", options.max_val())
                .flag("inplace", options.inplace());
}

Tensor LeakyReLUImpl::forward(const Tensor& input) {
  return functional::leaky_relu(input, options);
}

void LeakyReLUImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("LeakyReLU")
                .with("negative_slope", options.negative_slope())
                .flag("inplace", options.inplace());
}

Tensor LogSigmoidImpl::forward(const Tensor& input) { return log_sigmoid(input); }

void LogSigmoidImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("LogSigmoid");
}

Tensor LogSoftmaxImpl::forward(const Tensor& input) { return input.log_softmax(options.dim()); }

void LogSoftmaxImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("LogSoftmax").with("dim", options.dim());
}

Tensor MishImpl::forward(const Tensor& input) { return mish(input); }

void MishImpl::pretty_print(std::ostream& stream) const { stream << PrintedForm("Mish"); }

PReLUImpl::PReLUImpl(const PReLUOptions& options) : options(options) { PReLUImpl::reset(); }

void PReLUImpl::reset() {
  weight = register_parameter("weight", full({options.num_parameters()}, options.init()));
}

Tensor PReLUImpl::forward(const Tensor& input) { return input.prelu(weight); }

void PReLUImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("PReLU").with("num_parameters", options.num_parameters());
}

Tensor ReLUImpl::forward(const Tensor& input) { return functional::relu(input, options); }

void ReLUImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("ReLU").flag("inplace", options.inplace());
}

Tensor ReLU6Impl::forward(const Tensor& input) { return functional::relu6(input, options); }

void ReLU6Impl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("ReLU6").flag("inplace", options.inplace());
}

Tensor RReLUImpl::forward(const Tensor& input) {
  return functional::rrelu(input, functional::RReLUFuncOptions()
                                      .lower(options.lower())
                                      .upper(options.upper())
                                      .training(is_training())
                                      .inplace(options.inplace()));
}

void RReLUImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("RReLU")
                .with("lower", options.lower())
                .with("upper", options.upper())
                .flag("inplace", options.inplace());
}

Tensor SELUImpl::forward(const Tensor& input) { return functional::selu(input, options); }

void SELUImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("SELU").flag("inplace", options.inplace());
}

Tensor SigmoidImpl::forward(const Tensor& input) { return input.sigmoid(); }

void SigmoidImpl::pretty_print(std::ostream& stream) const { stream << PrintedForm("Sigmoid"); }

Tensor SiLUImpl::forward(const Tensor& input) { return silu(input); }

void SiLUImpl::pretty_print(std::ostream& stream) const { stream << PrintedForm("SiLU"); }

Tensor SoftmaxImpl::forward(const Tensor& input) { return input.softmax(options.dim()); }

void SoftmaxImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("Softmax").with("dim", options.dim());
}

Tensor Softmax2dImpl::forward(const Tensor& input) {
  check<ValueError>(input.dim() == 3 || input.dim() == 4,
                    "Softmax2d needs an input of 3 or 4 dimensions, but got sizes {}",
                    input.sizes());
  return input.softmax(-3);
}

void Softmax2dImpl::pretty_print(std::ostream& stream) const { stream << PrintedForm("Softmax2d"); }

Tensor SoftminImpl::forward(const Tensor& input) {
  return functional::softmin(input, options.dim());
}

void SoftminImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("Softmin").with("dim", options.dim());
}

Tensor SoftplusImpl::forward(const Tensor& input) { return functional::softplus(input, options); }

void SoftplusImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("Softplus")
                .with("beta", options.beta())
                .with("threshold", options.threshold());
}

Tensor SoftshrinkImpl::forward(const Tensor& input) {
  return functional::softshrink(input, options);
}

void SoftshrinkImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("Softshrink").with(nullptr, options.lambda());
}

Tensor SoftsignImpl::forward(const Tensor& input) { return functional::softsign(input); }

void SoftsignImpl::pretty_print(std::ostream& stream) const { stream << PrintedForm("Softsign"); }

Tensor TanhImpl::forward(const Tensor& input) { return input.tanh(); }

void TanhImpl::pretty_print(std::ostream& stream) const { stream << PrintedForm("Tanh"); }

Tensor TanhshrinkImpl::forward(const Tensor& input) { return functional::tanhshrink(input); }

void TanhshrinkImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("Tanhshrink");
}

Tensor ThresholdImpl::forward(const Tensor& input) { return functional::threshold(input, options); }

void ThresholdImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("Threshold")
                .with("threshold", options.threshold())
                .with("value", options.value())
                .flag("inplace", options.inplace());
}

}  // namespace rush::nn
