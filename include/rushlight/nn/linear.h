#pragma once

#include <rushlight/detail/module_forms.h>

namespace rush::nn {

struct LinearOptions {
  LinearOptions(int64_t in_features, int64_t out_features)
      : in_features_(in_features), out_features_(out_features) {}
  RUSH_ARG(int64_t, in_features);
  RUSH_ARG(int64_t, out_features);
  RUSH_ARG(bool, bias) = true;
};

/// `input @ weight.T + bias`.
class LinearImpl : public Cloneable<LinearImpl> {
 public:
  LinearImpl(int64_t in_features, int64_t out_features);
  explicit LinearImpl(const LinearOptions& options);

  Tensor forward(const Tensor& input);
  void reset() override;
  void reset_parameters();
  void pretty_print(std::ostream& stream) const override;

  LinearOptions options;
  Tensor weight;
  Tensor bias;
};
RUSH_MODULE(Linear);

struct BilinearOptions {
  BilinearOptions(int64_t in1_features, int64_t in2_features, int64_t out_features)
      : in1_features_(in1_features), in2_features_(in2_features), out_features_(out_features) {}
  RUSH_ARG(int64_t, in1_features);
  RUSH_ARG(int64_t, in2_features);
  RUSH_ARG(int64_t, out_features);
  RUSH_ARG(bool, bias) = true;
};

/// `input1 @ weight[i] @ input2 + bias[i]` for each output `i`.
class BilinearImpl : public Cloneable<BilinearImpl> {
 public:
  BilinearImpl(int64_t in1_features, int64_t in2_features, int64_t out_features);
  explicit BilinearImpl(const BilinearOptions& options);

  Tensor forward(const Tensor& input1, const Tensor& input2);
  void reset() override;
  void reset_parameters();
  void pretty_print(std::ostream& stream) const override;

  BilinearOptions options;
  Tensor weight;
  Tensor bias;
};
RUSH_MODULE(Bilinear);

RUSH_PLAIN_MODULE(Identity);

struct FlattenOptions {
  RUSH_ARG(int64_t, start_dim) = 1;
  RUSH_ARG(int64_t, end_dim) = -1;
};
RUSH_UNARY_MODULE(Flatten);

struct UnflattenOptions {
  UnflattenOptions(int64_t dim, std::vector<int64_t> sizes) : dim_(dim), sizes_(std::move(sizes)) {}
  RUSH_ARG(int64_t, dim);
  RUSH_ARG(std::vector<int64_t>, sizes);
};
RUSH_UNARY_MODULE(Unflatten);

namespace functional {

Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias = {});
Tensor bilinear(const Tensor& input1, const Tensor& input2, const Tensor& weight,
                const Tensor& bias = {});

}  // namespace functional
}  // namespace rush::nn
