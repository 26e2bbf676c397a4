#pragma once

#include <cstdint>

#include <rushlight/scalar_type.h>

#include "ops/epilogue.h"

namespace rush::cuda_backend {

/// An activation with its parameters.
struct Activator {
  /// From the arguments that the packed operators share.
  static Activator of(int64_t activation, double alpha, double beta) {
    return {static_cast<Activation>(activation), static_cast<float>(alpha),
            static_cast<float>(beta)};
  }

  Activation kind = Activation::None;
  float alpha = 0;
  float beta = 0;
};

/// values = activation(values + bias + residual), for what a library does not do itself.
struct Epilogue {
  ScalarType dtype;
  void* values;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;

  /// Optional. It has an element for each column, or if `row_period` is set, for each of that many
  /// rows in turn.
  const void* bias = nullptr;
  int64_t row_period = 0;
  /// Optional, and laid out as the values are.
  const void* residual = nullptr;
  /// For float32 only.
  Activator activator;
};

/// Launches nothing if there is nothing to do.
void apply_epilogue(const Epilogue& epilogue);

}  // namespace rush::cuda_backend
