#pragma once

// The kernels that draw. A walk has the tensor to fill and then any tensors of parameters.

#include <cstdint>
#include <optional>

#include "backends/cuda/device/walk.h"
#include "backends/cuda/runtime/philox_state.h"

namespace rush::cuda_backend {

using OptionalGenerator = std::optional<Generator>;

/// With `first` and `second` of `RealDistribution`.
enum class RealKind : uint8_t {
  /// The bounds.
  Uniform,
  /// The mean and the standard deviation.
  Normal,
  LogNormal,
  /// The rate.
  Exponential,
  /// The median and the width.
  Cauchy,
  /// The logarithm of the chance of failure.
  Geometric,
};

struct RealDistribution {
  RealKind kind;
  double first;
  double second = 0;
};

struct WholeDistribution {
  int64_t first;
  /// 0 stands for 2^64.
  uint64_t count;
  /// Whether a number takes 64 random bits, or 32.
  bool is_wide;
};

/// With the tensors of parameters.
enum class ParametricKind : uint8_t {
  /// The rates.
  Poisson,
  /// The shapes. No sample is less than `lowest`.
  Gamma,
  /// The trials and the chances.
  Binomial,
  /// RReLU's input. The slopes are from `lowest` to `highest`.
  Slopes,
};

struct ParametricDistribution {
  ParametricKind kind;
  double lowest = 0;
  double highest = 0;
};

// These walks are strided.
void draw(const Walk& walk, const RealDistribution& distribution,
          const OptionalGenerator& generator);
void draw(const Walk& walk, const WholeDistribution& distribution,
          const OptionalGenerator& generator);
void draw(const Walk& walk, const ParametricDistribution& distribution,
          const OptionalGenerator& generator);

/// The parameter is the chance of a 1. The walk may be of any kind.
void draw_trials(const Walk& walk, const OptionalGenerator& generator);

}  // namespace rush::cuda_backend
