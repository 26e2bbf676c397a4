#pragma once

#include "backends/cuda/products/epilogue.h"
#include "ops/activation/activation_formulas.h"
#include "ops/pointwise/elementary_formulas.h"
#include "ops/pointwise/logic_formulas.h"

namespace rush::cuda_backend {

__device__ inline float activate(const Activator& activator, float x) {
  switch (activator.kind) {
    case Activation::Relu:
      return formulas::Relu::scalar(x);
    case Activation::Clamp:
      return formulas::Clamp::scalar(x, activator.alpha, activator.beta);
    case Activation::LeakyRelu:
      return formulas::LeakyRelu::scalar(x, activator.alpha);
    case Activation::Gelu:
      return formulas::Gelu::scalar(x);
    case Activation::GeluTanh:
      return formulas::GeluTanh::scalar(x);
    case Activation::Silu:
      return formulas::Silu::scalar(x);
    case Activation::Sigmoid:
      return formulas::Sigmoid::scalar(x);
    case Activation::Tanh:
      return formulas::Tanh::scalar(x);
    case Activation::Hardswish:
      return formulas::Hardswish::scalar(x);
    case Activation::None:
      break;
  }
  return x;
}

}  // namespace rush::cuda_backend
