// The factorisation of symmetric matrices that need not be definite.

#include "backends/vulkan/linalg/matrices.h"
#include "backends/vulkan/primitives/product.h"
#include "kernels/linalg_ldl_factor_ex.h"
#include "kernels/linalg_ldl_solve.h"

namespace rush::vulkan_backend {
namespace {

void factor_ldl(const TensorBase& input, bool /*hermitian*/, bool check_errors,
                const TensorBase& ld, const TensorBase& pivots, const TensorBase& info) {
  const View matrices = working_copy(input, mirrored(input));
  const int64_t order = matrices.size(-1);
  fill(pivots, 0);
  for (int64_t k = 0; k < order; ++k) {
    const View rest = corner_from(matrices, k);
    const View update = room_for(rest, order - k, 4);
    fill(update, 0);
    const View multipliers = update.narrowed(-1, 0, 2);
    const View originals = columns_from(update, 2);
    Dispatch("ldl_pivot", arithmetic_of(matrices.dtype))
        .writes(View(pivots).narrowed(-1, k, order - k), 1)
        .writes(multipliers, 2)
        .writes(originals, 2)
        .writes(rest, 2)
        .with(to_int(k))
        .loops(5 * order)
        .run();
    const View inner = corner_from(rest, 1);
    multiply(rows_from(multipliers, 1), transposed(rows_from(originals, 1)), inner,
             {.residual = inner, .scale = -1});
  }
  assign(ld, where(diagonal_numbers(matrices) <= 0, matrices, 0));
  const Term is_lacking = equal(abs(diagonals_of(ld)) > 0, 0);
  set_statuses(info, order, both(Term(pivots) > 0, is_lacking));
  if (check_errors) check_statuses(Failure::Singular, info);
}

void solve_ldl(const TensorBase& ld, const TensorBase& pivots, const TensorBase& values,
               bool /*hermitian*/, const TensorBase& out) {
  if (out.numel() == 0) return;
  const int64_t order = ld.size(-1);
  const std::vector<int64_t> all = integers_on_host(pivots);
  for (size_t first = 0; first < all.size(); first += order) {
    check_ldl_pivots(IntArrayRef(all).slice(first, order));
  }
  const View solutions = working_copy(out, values);
  Dispatch("ldl_solve", arithmetic_of(solutions.dtype))
      .reads(View(ld).inserted(-3), 2)
      .reads(View(pivots).inserted(-2), 1)
      .writes(transposed(solutions), 1)
      .loops(order * (order + 4))
      .run();
  assign(out, solutions);
}

}  // namespace

void register_ldl_kernels() {
  kernels::linalg_ldl_factor_ex.set(kVulkan, factor_ldl);
  kernels::linalg_ldl_solve.set(kVulkan, solve_ldl);
}

}  // namespace rush::vulkan_backend
