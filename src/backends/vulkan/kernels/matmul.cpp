#include <algorithm>

#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/product.h"
#include "backends/vulkan/primitives/requirements.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_grouped_mm.h"
#include "kernels/_pack_linear_weight.h"
#include "kernels/_packed_embedding.h"
#include "kernels/_packed_linear.h"
#include "kernels/addmm.h"
#include "kernels/baddbmm.h"
#include "kernels/bmm.h"
#include "kernels/mm.h"
#include "ops/matmul/groups.h"

namespace rush::vulkan_backend {
namespace {

void product(const TensorBase& left, const TensorBase& right, const TensorBase& out) {
  multiply(left, right, out);
}

// With a `beta` of 0 the addend is not read, so that its NaNs do not show.
void product_and_sum(const TensorBase& addend, const TensorBase& left, const TensorBase& right,
                     const Scalar& beta, const Scalar& alpha, const TensorBase& out) {
  multiply(left, right, out,
           {.residual = beta.equal(0) ? View() : addend, .scale = alpha, .residual_scale = beta});
}

void grouped_product(const TensorBase& left, const TensorBase& right, const TensorBase& offsets,
                     const TensorBase& /*bias*/, std::optional<ScalarType> /*out_dtype*/,
                     const TensorBase& out) {
  if (!offsets.defined()) return product(left, right, out);
  const std::vector<int64_t> ends = integers_on_host(offsets);
  fill(out, 0);
  for_each_group(left, right, std::vector<int32_t>(ends.begin(), ends.end()), out, product);
}

// A packed weight has the sizes (in, out). If its rows would not be whole quads, its memory holds
// its columns instead.
View matrix_of(const TensorBase& packed, int64_t outputs) {
  check(packed.dtype() == kFloat && packed.dim() == 2 && packed.size(1) == outputs &&
            packed.is_contiguous(),
        "packed does not hold a weight with {} output features", outputs);
  return outputs % 4 == 0 ? packed : View(packed).with(packed.sizes(), {1, packed.size(0)});
}

TensorBase pack_weight(const TensorBase& weight) {
  const View packed = View::temporary({weight.size(1), weight.size(0)}, kFloat);
  copy(matrix_of(packed.owner, weight.size(0)), View(weight).moved(0, 1));
  return packed.owner;
}

void packed_linear(const TensorBase& input, const TensorBase& packed, int64_t out_features,
                   const TensorBase& bias, const TensorBase& residual, int64_t activation,
                   double alpha, double beta, const TensorBase& out) {
  View matrices[] = {input, View(residual).expanded(out.sizes()), out};
  // All rows make one matrix where their strides allow it, which fills the tiles better.
  const auto merged = [&](const View& view) { return view.merged(0, out.dim() - 1); };
  if (std::ranges::all_of(matrices, [&](const View& view) { return merged(view).has_value(); })) {
    for (View& view : matrices) view = merged(view).value();
  }
  multiply(matrices[0], matrix_of(packed, out_features), matrices[2],
           {bias, matrices[1], Activation{activation}, alpha, beta});
}

bool has_plain_bias(const TensorBase& /*input*/, const TensorBase& /*packed*/, int64_t out_features,
                    const TensorBase& bias, const TensorBase& /*residual*/, int64_t /*activation*/,
                    double /*alpha*/, double /*beta*/) {
  return !bias.defined() || bias.sizes().equals(out_features);
}

void packed_embedding(const TensorBase& packed, int64_t rows, const TensorBase& indices,
                      const TensorBase& out) {
  require_range(
      indices, 0, rows - 1,
      {FaultKind::IndexError, "index {0} is out of range for dimension 0 of size {1}", {rows}});
  read_indexed(matrix_of(packed, rows), View(indices).inserted(-1), out);
}

}  // namespace

void register_matmul_kernels() {
  kernels::mm.set(kVulkan, product);
  kernels::bmm.set(kVulkan, product);
  kernels::addmm.set(kVulkan, product_and_sum);
  kernels::baddbmm.set(kVulkan, product_and_sum);
  kernels::_grouped_mm.set(kVulkan, grouped_product);
  kernels::_pack_linear_weight.set(kVulkan, pack_weight);
  kernels::_packed_linear.set(kVulkan, packed_linear, has_plain_bias);
  kernels::_packed_embedding.set(kVulkan, packed_embedding);
  declare_freedoms(kernels::_packed_linear, kVulkan, {.takes_strides = any_strides});
}

}  // namespace rush::vulkan_backend
