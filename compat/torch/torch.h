#pragma once

// libtorch's C++ API, as names for Rushlight's. docs/libtorch.md says what differs.

// Programs written for libtorch count on its headers to include these.
#include <fstream>
#include <iomanip>

#include <ATen/ATen.h>
#include <ATen/autocast_mode.h>
#include <rushlight/rushlight.h>
#include <torch/cuda.h>
#include <torch/fft.h>
#include <torch/library.h>
#include <torch/special.h>
#include <torch/version.h>

namespace torch {
inline void print(const Tensor& tensor) { std::cout << tensor << '\n'; }
}  // namespace torch

#define TORCH_ARG RUSH_ARG
#define TORCH_MODULE RUSH_MODULE
#define TORCH_MODULE_IMPL RUSH_MODULE_IMPL
// Containers see the default arguments of `forward` itself.
#define FORWARD_HAS_DEFAULT_ARGS(...)
