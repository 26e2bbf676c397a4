#pragma once

#include "backends/vulkan/primitives/term.h"

namespace rush::vulkan_backend {

/// result = activation(scale sums + bias + residual_scale residual)
struct Epilogue {
  /// As the shaders take them.
  struct Numbers {
    NumberBits scale;
    NumberBits residual_scale;
    NumberBits alpha;
    NumberBits beta;
  };

  Numbers numbers(Arithmetic arithmetic) const {
    return {
        {scale, arithmetic}, {residual_scale, arithmetic}, {alpha, arithmetic}, {beta, arithmetic}};
  }

  /// Either may be absent. The bias has an element for each column or channel, and the residual
  /// broadcasts.
  View bias;
  View residual;
  Activation activation = Activation::None;
  Scalar alpha = 0;
  Scalar beta = 0;
  Scalar scale = 1;
  Scalar residual_scale = 1;
};

/// What one invocation keeps in registers.
struct Tile {
  int32_t rows;
  /// Of four columns each.
  int32_t quads;

  /// For `batch` results of these sizes, with `depth` terms in each sum.
  static Tile of(int64_t batch, int64_t rows, int64_t columns, int64_t depth);
  int64_t count_in(int64_t all_rows, int64_t columns) const;
};

/// Of the matrices in the last two dimensions. The others broadcast.
void multiply(const View& left, const View& right, const View& result,
              const Epilogue& epilogue = {});

}  // namespace rush::vulkan_backend
