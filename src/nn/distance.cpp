#include <rushlight/nn/distance.h>
#include <rushlight/ops/cosine_similarity.h>
#include <rushlight/ops/pairwise_distance.h>
#include <rushlight/ops/pdist.h>

#include "nn/printed_form.h"

namespace rush::nn {
namespace functional {

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2,
                         const CosineSimilarityFuncOptions& options) {
  return rush::cosine_similarity(x1, x2, options.dim(), options.eps());
}

Tensor pairwise_distance(const Tensor& x1, const Tensor& x2,
                         const PairwiseDistanceFuncOptions& options) {
  return rush::pairwise_distance(x1, x2, options.p(), options.eps(), options.keepdim());
}

Tensor pdist(const Tensor& input, double p) { return rush::pdist(input, p); }

}  // namespace functional

Tensor CosineSimilarityImpl::forward(const Tensor& input1, const Tensor& input2) {
  return functional::cosine_similarity(input1, input2, options);
}

void CosineSimilarityImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("CosineSimilarity").with("dim", options.dim()).with("eps", options.eps());
}

Tensor PairwiseDistanceImpl::forward(const Tensor& input1, const Tensor& input2) {
  return functional::pairwise_distance(input1, input2, options);
}

void PairwiseDistanceImpl::pretty_print(std::ostream& stream) const {
  stream << PrintedForm("PairwiseDistance")
                .with("p", options.p())
                .with("eps", options.eps())
                .with("keepdim", options.keepdim());
}

}  // namespace rush::nn
