// Products of 8-bit factors, which are widened first.

#include <algorithm>

#include <rushlight/tensor_operators.h>

#include "core/check.h"
#include "ops/linalg/matrices.h"

namespace rush::composite {
namespace {

// One scale for a factor, or one for each of its rows or columns.
void check_scale(const char* name, const Tensor& scale, IntArrayRef sizes) {
  check(scale.dtype() == kFloat && (scale.numel() == 1 || scale.sizes() == sizes),
        "{} must be float32, with one element or sizes {}, but is {} of sizes {}", name, sizes,
        scale.dtype(), scale.sizes());
}

// Recipe 0 scales a whole tensor and 1 each row. The others scale blocks, in a GPU's layout.
const Tensor& only_scale(TensorList scales, IntArrayRef recipes) {
  check<NotImplementedError>(scales.size() == 1 && (recipes.equals(0) || recipes.equals(1)),
                             "expected one scale for a tensor or for its rows, but got {} with "
                             "the recipes {}",
                             scales.size(), recipes);
  return scales[0];
}

Tensor as_factor(const Tensor& scale) { return scale.numel() == 1 ? scale.reshape({}) : scale; }

}  // namespace

Tensor _int_mm(const Tensor& self, const Tensor& mat2) {
  // A product of bytes is below 2^15, and float32 holds whole numbers up to 2^24 exactly.
  constexpr int64_t kExactDepth = 512;
  check((self.dtype() == kChar || self.dtype() == kByte) && mat2.dtype() == kChar,
        "expected an int8 or uint8 matrix and an int8 one, but got {} and {}", self.dtype(),
        mat2.dtype());
  check(self.dim() == 2 && mat2.dim() == 2 && self.size(1) == mat2.size(0),
        "expected matrices that can be multiplied, but got sizes {} and {}", self.sizes(),
        mat2.sizes());
  Tensor sum = self.new_zeros({self.size(0), mat2.size(1)}, self.options().dtype(kInt));
  for (int64_t first = 0; sum.numel() > 0 && first < self.size(1); first += kExactDepth) {
    const int64_t depth = std::min(kExactDepth, self.size(1) - first);
    const Tensor left = self.narrow(1, first, depth).to(kFloat);
    sum += left.mm(mat2.narrow(0, first, depth).to(kFloat)).to(kInt);
  }
  return sum;
}

// A linear layer whose weight `mat2` is bytes, with a scale for each of its rows.
Tensor _weight_int8pack_mm(const Tensor& self, const Tensor& mat2, const Tensor& scales) {
  check(self.dim() == 2 &&
            (self.dtype() == kFloat || self.dtype() == kHalf || self.dtype() == kBFloat16),
        "expected a float32, float16 or bfloat16 matrix, but got {} of sizes {}", self.dtype(),
        self.sizes());
  check(mat2.dtype() == kChar && mat2.dim() == 2 && scales.sizes().equals(mat2.size(0)),
        "expected an int8 matrix and a scale for each row, but got {} of sizes {}, and scales of "
        "sizes {}",
        mat2.dtype(), mat2.sizes(), scales.sizes());
  return (self.to(kFloat).mm(mat2.to(kFloat).t()) * scales).to(self.dtype());
}

Tensor _scaled_mm(const Tensor& self, const Tensor& mat2, const Tensor& scale_a,
                  const Tensor& scale_b, const Tensor& bias, const Tensor& scale_result,
                  std::optional<ScalarType> out_dtype, bool /*use_fast_accum*/) {
  check(isFloat8Type(self.dtype()) && isFloat8Type(mat2.dtype()),
        "expected float8 matrices, but got {} and {}", self.dtype(), mat2.dtype());
  Tensor product = self.to(kFloat).mm(mat2.to(kFloat));
  check_scale("scale_a", scale_a, {product.size(0), 1});
  check_scale("scale_b", scale_b, {1, product.size(1)});
  product = product * as_factor(scale_a) * as_factor(scale_b);
  if (bias.defined()) {
    check(bias.numel() == product.size(1), "bias must have {} elements, but has sizes {}",
          product.size(1), bias.sizes());
    product += bias.flatten();
  }
  const ScalarType dtype = out_dtype.value_or(self.dtype());
  if (scale_result.defined()) {
    check_scale("scale_result", scale_result, {1});
    if (isFloat8Type(dtype)) product /= as_factor(scale_result);
  }
  return product.to(dtype);
}

Tensor _scaled_mm_v2(const Tensor& self, const Tensor& mat2, TensorList scale_a,
                     IntArrayRef recipe_a, IntArrayRef /*swizzle_a*/, TensorList scale_b,
                     IntArrayRef recipe_b, IntArrayRef /*swizzle_b*/, const Tensor& bias,
                     std::optional<ScalarType> out_dtype, IntArrayRef contraction_dim,
                     bool use_fast_accum) {
  check<NotImplementedError>(contraction_dim.empty() || contraction_dim.equals({1, 0}),
                             "contraction_dim is {}. Transpose the factors instead.",
                             contraction_dim);
  return composite::_scaled_mm(self, mat2, only_scale(scale_a, recipe_a),
                               only_scale(scale_b, recipe_b), bias, Tensor(), out_dtype,
                               use_fast_accum);
}

}  // namespace rush::composite
