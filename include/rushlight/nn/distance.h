#pragma once

#include <rushlight/detail/module_forms.h>

namespace rush::nn {

struct CosineSimilarityOptions {
  RUSH_ARG(int64_t, dim) = 1;
  RUSH_ARG(double, eps) = 1e-8;
};
RUSH_MODULE_WITH_FORWARD(CosineSimilarity, detail::Configured<CosineSimilarityOptions>,
                         const Tensor& input1, const Tensor& input2);

struct PairwiseDistanceOptions {
  RUSH_ARG(double, p) = 2;
  RUSH_ARG(double, eps) = 1e-6;
  RUSH_ARG(bool, keepdim) = false;
};
RUSH_MODULE_WITH_FORWARD(PairwiseDistance, detail::Configured<PairwiseDistanceOptions>,
                         const Tensor& input1, const Tensor& input2);

namespace functional {

using CosineSimilarityFuncOptions = CosineSimilarityOptions;
using PairwiseDistanceFuncOptions = PairwiseDistanceOptions;

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2,
                         const CosineSimilarityFuncOptions& options = {});
Tensor pairwise_distance(const Tensor& x1, const Tensor& x2,
                         const PairwiseDistanceFuncOptions& options = {});
Tensor pdist(const Tensor& input, double p = 2);

}  // namespace functional
}  // namespace rush::nn
