#pragma once

#include <string>

#include <rushlight/nn/module.h>

namespace rush::nn {

/// Registers a parameter that is yet to be filled. One that is not `wanted` stays undefined.
Tensor new_parameter(Module& module, const std::string& name, IntArrayRef sizes,
                     bool wanted = true);

/// Fills `parameter`, if it is defined, from a uniform distribution within 1 / sqrt(`fan`) of 0.
void fill_within_fan(const Tensor& parameter, int64_t fan);

/// The initial values of linear layers and convolutions.
void fill_weight_and_bias(const Tensor& weight, const Tensor& bias);

}  // namespace rush::nn
