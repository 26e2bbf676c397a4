#pragma once

// The passes over the lines of a sweep that batch, group and weight norms are made of. Arrays of
// statistics and parameters are contiguous, and of any floating-point dtype.

#include "backends/cuda/reduction/sweep.h"

namespace rush::cuda_backend {

enum class SpreadKind { Variance, InverseDeviation, Norm };

/// What lines are normalised by.
struct Statistics {
  /// Null for zeros.
  Elements means;
  Elements spreads;
  SpreadKind kind;
  /// Added to a variance.
  double eps = 0;
  /// How many lines of consecutive numbers share each statistic.
  int64_t group_size = 1;
};

/// A line has the parameters at its number modulo `count`. Either may be null.
struct Parameters {
  Elements weights;
  Elements biases;
  int64_t count;
};

/// Copies of the statistics that the backward pass needs. Any may be null.
struct SavedStatistics {
  Elements means;
  Elements variances;
  Elements inverse_deviations;
};

/// result = (input - mean) * inverse deviation * weight + bias. The two may be the same memory.
struct Normalization {
  Elements input;
  Elements result;
  Statistics statistics;
  Parameters parameters;
  SavedStatistics saved;
};

void normalize_lines(const LineLayout& layout, const Normalization& call);

// In the backward passes no tensor is float64, and spreads are not variances.

/// For each line, the sum of the gradient and that of its products with the normalised input.
/// Either may be null.
struct GradientSums {
  Elements gradients;
  Elements products;
};

struct GradientSumming {
  Elements grad;
  Elements input;
  Statistics statistics;
  GradientSums sums;
  /// Whether each position has statistics of its own, as in the columns of a layer norm. They are
  /// then inverse deviations.
  bool by_position = false;
};

void sum_gradients(const LineLayout& layout, const GradientSumming& call);

/// A group norm's sums for each channel of each sample, added up both ways.
struct GroupSumming {
  int64_t batch;
  int64_t group_size;
  Parameters parameters;
  GradientSums of_lines;
  /// Each term is multiplied by its channel's weight.
  GradientSums of_groups;
  GradientSums of_channels;
};

void sum_groups(const GroupSumming& call);

/// The gradient of a norm's input, where the statistics are the input's own.
struct Differentiation {
  Elements grad;
  Elements input;
  Elements result;
  Statistics statistics;
  Parameters parameters;
  /// One for each statistic.
  GradientSums sums;
  bool sums_are_weighted;
  /// What a statistic's sum of squares was divided by.
  double divisor;
};

void differentiate_lines(const LineLayout& layout, const Differentiation& call);

}  // namespace rush::cuda_backend
