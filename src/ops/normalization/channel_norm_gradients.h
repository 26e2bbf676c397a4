#pragma once

#include <array>
#include <optional>
#include <tuple>

#include <rushlight/tensor.h>

namespace rush::gradients {

/// A norm's values with their statistics, or the gradients of those, of which some may be
/// undefined.
struct WithStatistics {
  Tensor values;
  Tensor mean;
  Tensor inverse_deviation;
};

/// For a group norm or, with no `groups`, a batch norm in training.
std::tuple<Tensor, Tensor, Tensor> measured_norm_gradients(const WithStatistics& gradients,
                                                           const WithStatistics& input,
                                                           const Tensor& weight,
                                                           std::optional<int64_t> groups,
                                                           std::array<bool, 3> wanted);

/// For a batch norm with running statistics.
std::tuple<Tensor, Tensor, Tensor> fixed_norm_gradients(const Tensor& gradient, const Tensor& input,
                                                        const Tensor& weight, const Tensor& mean,
                                                        const Tensor& variance, double eps,
                                                        std::array<bool, 3> wanted);

}  // namespace rush::gradients
