#pragma once

#include <rushlight/detail/module_forms.h>

namespace rush::nn {

/// With no `momentum`, the running statistics are the plain mean over all batches.
struct BatchNormOptions {
  BatchNormOptions(int64_t num_features) : num_features_(num_features) {}
  RUSH_ARG(int64_t, num_features);
  RUSH_ARG(double, eps) = 1e-5;
  RUSH_ARG(std::optional<double>, momentum) = 0.1;
  RUSH_ARG(bool, affine) = true;
  RUSH_ARG(bool, track_running_stats) = true;
};
using BatchNorm1dOptions = BatchNormOptions;
using BatchNorm2dOptions = BatchNormOptions;
using BatchNorm3dOptions = BatchNormOptions;

struct InstanceNormOptions {
  InstanceNormOptions(int64_t num_features) : num_features_(num_features) {}
  RUSH_ARG(int64_t, num_features);
  RUSH_ARG(double, eps) = 1e-5;
  RUSH_ARG(double, momentum) = 0.1;
  RUSH_ARG(bool, affine) = false;
  RUSH_ARG(bool, track_running_stats) = false;
};
using InstanceNorm1dOptions = InstanceNormOptions;
using InstanceNorm2dOptions = InstanceNormOptions;
using InstanceNorm3dOptions = InstanceNormOptions;

namespace detail {

/// Both tensors are undefined unless the norm is affine.
class AffineNorm : public CloneableModule {
 public:
  void reset_parameters();

  Tensor weight;
  Tensor bias;

 protected:
  void register_affine(bool affine, IntArrayRef sizes);
};

/// The buffers are undefined unless statistics are tracked.
class TrackingNorm : public AffineNorm {
 public:
  void reset_running_stats();
  void reset_parameters();

  Tensor running_mean;
  Tensor running_var;
  Tensor num_batches_tracked;

 protected:
  void register_statistics(bool tracked, int64_t features);
};

template <size_t D>
class BatchNorm : public TrackingNorm {
 public:
  BatchNorm(const BatchNormOptions& options);

  Tensor forward(const Tensor& input);
  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  BatchNormOptions options;
};

template <size_t D>
class InstanceNorm : public TrackingNorm {
 public:
  InstanceNorm(const InstanceNormOptions& options);

  Tensor forward(const Tensor& input);
  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  InstanceNormOptions options;
};

}  // namespace detail

RUSH_MODULE_FROM(BatchNorm1d, detail::BatchNorm<1>);
RUSH_MODULE_FROM(BatchNorm2d, detail::BatchNorm<2>);
RUSH_MODULE_FROM(BatchNorm3d, detail::BatchNorm<3>);
RUSH_MODULE_FROM(InstanceNorm1d, detail::InstanceNorm<1>);
RUSH_MODULE_FROM(InstanceNorm2d, detail::InstanceNorm<2>);
RUSH_MODULE_FROM(InstanceNorm3d, detail::InstanceNorm<3>);

struct LayerNormOptions {
  LayerNormOptions(std::vector<int64_t> normalized_shape)
      : normalized_shape_(std::move(normalized_shape)) {}
  RUSH_ARG(std::vector<int64_t>, normalized_shape);
  RUSH_ARG(double, eps) = 1e-5;
  RUSH_ARG(bool, elementwise_affine) = true;
};

class LayerNormImpl : public Cloneable<LayerNormImpl, detail::AffineNorm> {
 public:
  LayerNormImpl(std::vector<int64_t> normalized_shape);
  explicit LayerNormImpl(LayerNormOptions options);

  Tensor forward(const Tensor& input);
  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  LayerNormOptions options;
};
RUSH_MODULE(LayerNorm);

struct GroupNormOptions {
  GroupNormOptions(int64_t num_groups, int64_t num_channels)
      : num_groups_(num_groups), num_channels_(num_channels) {}
  RUSH_ARG(int64_t, num_groups);
  RUSH_ARG(int64_t, num_channels);
  RUSH_ARG(double, eps) = 1e-5;
  RUSH_ARG(bool, affine) = true;
};

class GroupNormImpl : public Cloneable<GroupNormImpl, detail::AffineNorm> {
 public:
  GroupNormImpl(int64_t num_groups, int64_t num_channels);
  explicit GroupNormImpl(const GroupNormOptions& options);

  Tensor forward(const Tensor& input);
  void reset() override;
  void pretty_print(std::ostream& stream) const override;

  GroupNormOptions options;
};
RUSH_MODULE(GroupNorm);

/// Divides by `(k + alpha * mean of the squares over size channels) ** beta`.
struct LocalResponseNormOptions {
  LocalResponseNormOptions(int64_t size) : size_(size) {}
  RUSH_ARG(int64_t, size);
  RUSH_ARG(double, alpha) = 1e-4;
  RUSH_ARG(double, beta) = 0.75;
  RUSH_ARG(double, k) = 1;
};
RUSH_UNARY_MODULE(LocalResponseNorm);

/// The same, for batches of images alone.
struct CrossMapLRN2dOptions {
  CrossMapLRN2dOptions(int64_t size) : size_(size) {}
  RUSH_ARG(int64_t, size);
  RUSH_ARG(double, alpha) = 1e-4;
  RUSH_ARG(double, beta) = 0.75;
  RUSH_ARG(int64_t, k) = 1;
};
RUSH_UNARY_MODULE(CrossMapLRN2d);

namespace functional {

struct BatchNormFuncOptions {
  RUSH_ARG(Tensor, weight);
  RUSH_ARG(Tensor, bias);
  RUSH_ARG(bool, training) = false;
  RUSH_ARG(double, momentum) = 0.1;
  RUSH_ARG(double, eps) = 1e-5;
};

struct InstanceNormFuncOptions {
  RUSH_ARG(Tensor, running_mean);
  RUSH_ARG(Tensor, running_var);
  RUSH_ARG(Tensor, weight);
  RUSH_ARG(Tensor, bias);
  RUSH_ARG(bool, use_input_stats) = true;
  RUSH_ARG(double, momentum) = 0.1;
  RUSH_ARG(double, eps) = 1e-5;
};

struct LayerNormFuncOptions {
  LayerNormFuncOptions(std::vector<int64_t> normalized_shape)
      : normalized_shape_(std::move(normalized_shape)) {}
  RUSH_ARG(std::vector<int64_t>, normalized_shape);
  RUSH_ARG(Tensor, weight);
  RUSH_ARG(Tensor, bias);
  RUSH_ARG(double, eps) = 1e-5;
};

struct GroupNormFuncOptions {
  GroupNormFuncOptions(int64_t num_groups) : num_groups_(num_groups) {}
  RUSH_ARG(int64_t, num_groups);
  RUSH_ARG(Tensor, weight);
  RUSH_ARG(Tensor, bias);
  RUSH_ARG(double, eps) = 1e-5;
};

struct NormalizeFuncOptions {
  RUSH_ARG(double, p) = 2;
  RUSH_ARG(int64_t, dim) = 1;
  RUSH_ARG(double, eps) = 1e-12;
  RUSH_ARG(std::optional<Tensor>, out);
};

using LocalResponseNormFuncOptions = LocalResponseNormOptions;

Tensor batch_norm(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                  const BatchNormFuncOptions& options = {});
Tensor instance_norm(const Tensor& input, const InstanceNormFuncOptions& options = {});
Tensor layer_norm(const Tensor& input, const LayerNormFuncOptions& options);
Tensor group_norm(const Tensor& input, const GroupNormFuncOptions& options);
Tensor local_response_norm(const Tensor& input, const LocalResponseNormFuncOptions& options);
/// Scales each vector along `dim` to a `p`-norm of 1.
Tensor normalize(const Tensor& input, const NormalizeFuncOptions& options = {});

}  // namespace functional
}  // namespace rush::nn
