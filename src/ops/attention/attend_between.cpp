#include <rushlight/ops/arange.h>
#include <rushlight/ops/scaled_dot_product_attention.h>
#include <rushlight/tensor_operators.h>

#include "ops/attention/attention_rules.h"

namespace rush::composite {

Tensor _attend_between(const Tensor& query, const Tensor& key, const Tensor& value,
                       const Tensor& first, const Tensor& last, std::optional<double> scale,
                       bool enable_gqa) {
  const TensorSpec spec = rules::_attend_between(query, key, value, first, last, scale, enable_gqa);
  // A mask of three dimensions could change the result's layout.
  DimVector sizes(spec.sizes.size() == 3 ? 2 : spec.sizes.size(), 1);
  sizes.back() = key.size(-2);
  const Tensor keys = arange(key.size(-2), query.options().dtype(kLong)).view(sizes);
  const Tensor mask = (first.defined() ? keys >= first : keys >= 0)
                          .logical_and(last.defined() ? keys <= last : keys >= 0);
  return rush::scaled_dot_product_attention(query, key, value, mask, 0, false, scale, enable_gqa);
}

}  // namespace rush::composite
