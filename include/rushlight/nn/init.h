#pragma once

// Initial values for parameters. Each function fills its tensor unrecorded, and returns it.

#include <rushlight/enum.h>
#include <rushlight/tensor.h>

namespace rush::nn::init {

using NonlinearityType =
    enumtype::OneOf<enumtype::kLinear, enumtype::kConv1D, enumtype::kConv2D, enumtype::kConv3D,
                    enumtype::kConvTranspose1D, enumtype::kConvTranspose2D,
                    enumtype::kConvTranspose3D, enumtype::kSigmoid, enumtype::kTanh,
                    enumtype::kReLU, enumtype::kLeakyReLU>;
using FanModeType = enumtype::OneOf<enumtype::kFanIn, enumtype::kFanOut>;

/// The factor that makes up for the variance that `nonlinearity` loses. `param` is the slope of
/// `kLeakyReLU`.
double calculate_gain(NonlinearityType nonlinearity, double param = 0.01);
std::tuple<int64_t, int64_t> _calculate_fan_in_and_fan_out(const Tensor& tensor);

Tensor constant_(const Tensor& tensor, const Scalar& value);
Tensor zeros_(const Tensor& tensor);
Tensor ones_(const Tensor& tensor);
Tensor eye_(const Tensor& matrix);
/// The weight of a convolution that passes its channels through.
Tensor dirac_(const Tensor& tensor);

Tensor uniform_(const Tensor& tensor, double low = 0, double high = 1);
Tensor normal_(const Tensor& tensor, double mean = 0, double std = 1);
Tensor xavier_uniform_(const Tensor& tensor, double gain = 1);
Tensor xavier_normal_(const Tensor& tensor, double gain = 1);
Tensor kaiming_uniform_(const Tensor& tensor, double a = 0, FanModeType mode = kFanIn,
                        NonlinearityType nonlinearity = kLeakyReLU);
Tensor kaiming_normal_(const Tensor& tensor, double a = 0, FanModeType mode = kFanIn,
                       NonlinearityType nonlinearity = kLeakyReLU);
/// Orthonormal rows or columns, with all dimensions after the first taken as one.
Tensor orthogonal_(const Tensor& tensor, double gain = 1);
/// Normal values, with the share `sparsity` of each column zero.
Tensor sparse_(const Tensor& matrix, double sparsity, double std = 0.01);

}  // namespace rush::nn::init
