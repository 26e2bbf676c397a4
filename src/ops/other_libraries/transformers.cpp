#include <rushlight/ops/_grouped_mm.h>

namespace rush::composite {

// Every mixture of experts multiplies its tokens by their experts' weights through this.
Tensor transformers_grouped_mm_fallback(const Tensor& input, const Tensor& weight,
                                        const Tensor& offs) {
  return _grouped_mm(input, weight, offs.to(kInt));
}

}  // namespace rush::composite
