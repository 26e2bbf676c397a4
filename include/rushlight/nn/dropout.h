#pragma once

#include <rushlight/detail/module_forms.h>

namespace rush::nn {

/// `p` is the chance of dropping.
struct DropoutOptions {
  friend void check_options(const DropoutOptions& options);
  DropoutOptions(double p = 0.5) : p_(p) {}
  RUSH_ARG(double, p);
  RUSH_ARG(bool, inplace) = false;
};
using Dropout2dOptions = DropoutOptions;
using Dropout3dOptions = DropoutOptions;
using AlphaDropoutOptions = DropoutOptions;
using FeatureAlphaDropoutOptions = DropoutOptions;

RUSH_UNARY_MODULE(Dropout);
/// These two drop whole channels.
RUSH_UNARY_MODULE(Dropout2d);
RUSH_UNARY_MODULE(Dropout3d);
/// These two keep the mean and variance that SELU gives.
RUSH_UNARY_MODULE(AlphaDropout);
RUSH_UNARY_MODULE(FeatureAlphaDropout);

namespace functional {

struct DropoutFuncOptions {
  RUSH_ARG(double, p) = 0.5;
  RUSH_ARG(bool, training) = true;
  RUSH_ARG(bool, inplace) = false;
};
using Dropout2dFuncOptions = DropoutFuncOptions;
using Dropout3dFuncOptions = DropoutFuncOptions;

struct AlphaDropoutFuncOptions {
  RUSH_ARG(double, p) = 0.5;
  RUSH_ARG(bool, training) = false;
  RUSH_ARG(bool, inplace) = false;
};
using FeatureAlphaDropoutFuncOptions = AlphaDropoutFuncOptions;

Tensor dropout(const Tensor& input, const DropoutFuncOptions& options = {});
Tensor dropout2d(const Tensor& input, const Dropout2dFuncOptions& options = {});
Tensor dropout3d(const Tensor& input, const Dropout3dFuncOptions& options = {});
Tensor alpha_dropout(const Tensor& input, const AlphaDropoutFuncOptions& options = {});
Tensor feature_alpha_dropout(const Tensor& input,
                             const FeatureAlphaDropoutFuncOptions& options = {});

}  // namespace functional
}  // namespace rush::nn
