#include <rushlight/nn/dropout.h>
#include <rushlight/ops/alpha_dropout.h>
#include <rushlight/ops/dropout.h>
#include <rushlight/ops/feature_alpha_dropout.h>
#include <rushlight/ops/feature_dropout.h>

#include "core/check.h"
#include "nn/printed_form.h"

namespace rush::nn {
namespace {

Tensor drop_channels(const Tensor& input, const functional::DropoutFuncOptions& options,
                     int64_t rank) {
  const bool is_batch = input.dim() == rank + 2;
  const Tensor batch = is_batch ? input : input.unsqueeze(0);
  if (options.inplace()) {
    feature_dropout_(batch, options.p(), options.training());
    return input;
  }
  const Tensor dropped = feature_dropout(batch, options.p(), options.training());
  return is_batch ? dropped : dropped.squeeze(0);
}

template <class FuncOptions>
FuncOptions in_mode(const DropoutOptions& options, bool training) {
  return FuncOptions().p(options.p()).training(training).inplace(options.inplace());
}

void print_dropout(std::ostream& stream, const char* name, const DropoutOptions& options) {
  stream << PrintedForm(name).with("p", options.p()).with("inplace", options.inplace());
}

}  // namespace

namespace functional {

Tensor dropout(const Tensor& input, const DropoutFuncOptions& options) {
  return options.inplace() ? rush::dropout_(input, options.p(), options.training())
                           : rush::dropout(input, options.p(), options.training());
}

Tensor dropout2d(const Tensor& input, const Dropout2dFuncOptions& options) {
  return drop_channels(input, options, 2);
}

Tensor dropout3d(const Tensor& input, const Dropout3dFuncOptions& options) {
  return drop_channels(input, options, 3);
}

Tensor alpha_dropout(const Tensor& input, const AlphaDropoutFuncOptions& options) {
  return options.inplace() ? rush::alpha_dropout_(input, options.p(), options.training())
                           : rush::alpha_dropout(input, options.p(), options.training());
}

Tensor feature_alpha_dropout(const Tensor& input, const FeatureAlphaDropoutFuncOptions& options) {
  return options.inplace() ? rush::feature_alpha_dropout_(input, options.p(), options.training())
                           : rush::feature_alpha_dropout(input, options.p(), options.training());
}

}  // namespace functional

void check_options(const DropoutOptions& options) {
  check<ValueError>(options.p() >= 0 && options.p() <= 1,
                    "the probability of dropout must be from 0 to 1, but is {}", options.p());
}

Tensor DropoutImpl::forward(const Tensor& input) {
  return functional::dropout(input,
                             in_mode<functional::DropoutFuncOptions>(options, is_training()));
}

void DropoutImpl::pretty_print(std::ostream& stream) const {
  print_dropout(stream, "Dropout", options);
}

Tensor Dropout2dImpl::forward(const Tensor& input) {
  return functional::dropout2d(input,
                               in_mode<functional::Dropout2dFuncOptions>(options, is_training()));
}

void Dropout2dImpl::pretty_print(std::ostream& stream) const {
  print_dropout(stream, "Dropout2d", options);
}

Tensor Dropout3dImpl::forward(const Tensor& input) {
  return functional::dropout3d(input,
                               in_mode<functional::Dropout3dFuncOptions>(options, is_training()));
}

void Dropout3dImpl::pretty_print(std::ostream& stream) const {
  print_dropout(stream, "Dropout3d", options);
}

Tensor AlphaDropoutImpl::forward(const Tensor& input) {
  return functional::alpha_dropout(
      input, in_mode<functional::AlphaDropoutFuncOptions>(options, is_training()));
}

void AlphaDropoutImpl::pretty_print(std::ostream& stream) const {
  print_dropout(stream, "AlphaDropout", options);
}

Tensor FeatureAlphaDropoutImpl::forward(const Tensor& input) {
  return functional::feature_alpha_dropout(
      input, in_mode<functional::FeatureAlphaDropoutFuncOptions>(options, is_training()));
}

void FeatureAlphaDropoutImpl::pretty_print(std::ostream& stream) const {
  print_dropout(stream, "FeatureAlphaDropout", options);
}

}  // namespace rush::nn
