#include <rushlight/nn/linear.h>
#include <rushlight/ops/bilinear.h>
#include <rushlight/ops/linear.h>

#include "core/check.h"
#include "nn/new_parameter.h"
#include "nn/printed_form.h"

namespace rush::nn {
namespace functional {

Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  return rush::linear(input, weight, bias);
}

Tensor bilinear(const Tensor& input1, const Tensor& input2, const Tensor& weight,
                const Tensor& bias) {
  return rush::bilinear(input1, input2, weight, bias);
}

}  // namespace functional

LinearImpl::LinearImpl(int64_t in_features, int64_t out_features)
    : LinearImpl(LinearOptions(in_features, out_features)) {}

LinearImpl::LinearImpl(const LinearOptions& options) : options(options) { LinearImpl::reset(); }

void LinearImpl::reset() {
  weight = new_parameter(*this, "weight", {options.out_features(), options.in_features()});
  bias = new_parameter(*this, "bias", {options.out_features()}, options.bias());
  reset_parameters();
}

void LinearImpl::reset_parameters() { fill_weight_and_bias(weight, bias); }

Tensor LinearImpl::forward(const Tensor& input) { return rush::linear(input, weight, bias); }

void LinearImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("Linear")
                .with("in_features", options.in_features())
                .with("out_features", options.out_features())
                .with("bias", options.bias());
}

BilinearImpl::BilinearImpl(int64_t in1_features, int64_t in2_features, int64_t out_features)
    : BilinearImpl(BilinearOptions(in1_features, in2_features, out_features)) {}

BilinearImpl::BilinearImpl(const BilinearOptions& options) : options(options) {
  BilinearImpl::reset();
}

void BilinearImpl::reset() {
  weight = new_parameter(*this, "weight",
                         {options.out_features(), options.in1_features(), options.in2_features()});
  bias = new_parameter(*this, "bias", {options.out_features()}, options.bias());
  reset_parameters();
}

void BilinearImpl::reset_parameters() {
  fill_within_fan(weight, weight.size(1));
  fill_within_fan(bias, weight.size(1));
}

Tensor BilinearImpl::forward(const Tensor& input1, const Tensor& input2) {
  return rush::bilinear(input1, input2, weight, bias);
}

void BilinearImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("Bilinear")
                .with("in1_features", options.in1_features())
                .with("in2_features", options.in2_features())
                .with("out_features", options.out_features())
                .with("bias", options.bias());
}

Tensor IdentityImpl::forward(const Tensor& input) { return input; }

void IdentityImpl::pretty_print(std::ostream& stream) const { stream << PrintedForm("Identity"); }

Tensor FlattenImpl::forward(const Tensor& input) {
  return input.flatten(options.start_dim(), options.end_dim());
}

void FlattenImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("Flatten")
                .with("start_dim", options.start_dim())
                .with("end_dim", options.end_dim());
}

Tensor UnflattenImpl::forward(const Tensor& input) {
  return input.unflatten(options.dim(), options.sizes());
}

void UnflattenImpl::pretty_print(std::ostream& stream) const {
  std::string sizes = describe(IntArrayRef(options.sizes()));
  sizes.front() = '{';
  sizes.back() = '}';
  stream << PrintedForm("Unflatten").with("dim", options.dim()).text("unflattened_size", sizes);
}

}  // namespace rush::nn
