// exp(A) is exp(A / 2^s) squared s times, where s brings the norm below 1.

#include <algorithm>

#include "backends/vulkan/linalg/matrices.h"
#include "kernels/linalg_matrix_exp.h"

namespace rush::vulkan_backend {
namespace {

void matrix_exp(const TensorBase& input, const TensorBase& out) {
  if (out.numel() == 0) return;
  const View matrices = working_copy(input);
  const Term norms = row_sum_norms(matrices);
  const View squarings = stored(maximum(Term(kExponent, {norms}), 0));
  assign(matrices, Term(kLdexp, {matrices, -Term(squarings)}));

  // The series' error is below the inverse of this number's factorial.
  const int terms = matrices.dtype == kDouble ? 19 : 11;
  const Term identity = identity_like(matrices);
  const View sum = working_copy(matrices, identity);
  for (int term = terms - 1; term > 0; --term) {
    assign(sum, identity + Term(product_of(matrices, sum)) / term);
  }
  const int64_t most = std::ranges::max(integers_on_host(squarings));
  for (int64_t done = 0; done < most; ++done) {
    assign(sum, where(done < Term(squarings), product_of(sum, sum), sum));
  }
  assign(out, where(norms < kInfinity, sum, kNaN));
}

}  // namespace

void register_matrix_exp_kernels() { kernels::linalg_matrix_exp.set(kVulkan, matrix_exp); }

}  // namespace rush::vulkan_backend
