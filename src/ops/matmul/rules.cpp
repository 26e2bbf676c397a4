#include <optional>

#include "core/check.h"
#include "core/tensor_spec.h"
#include "ops/matmul/check_epilogue.h"

namespace rush::rules {
namespace {

TensorSpec product_of(const TensorBase& left, const TensorBase& right, int64_t rank) {
  check(left.dim() == rank && right.dim() == rank,
        "both factors must have {} dimensions, but their sizes are {} and {}. matmul "
        "takes any number of dimensions",
        rank, left.sizes(), right.sizes());
  check(left.size(-1) == right.size(-2),
        "cannot multiply sizes {} and {}: the first has {} columns and the second {} rows",
        left.sizes(), right.sizes(), left.size(-1), right.size(-2));
  check(rank == 2 || left.size(0) == right.size(0),
        "both factors must hold the same number of matrices, but hold {} and {}", left.size(0),
        right.size(0));
  check(left.dtype() == right.dtype(),
        "both factors must have the same dtype, but have {} and {}. Convert one with to()",
        left.dtype(), right.dtype());
  check(left.dtype() != kBool, "cannot multiply bool matrices. Convert them with to()");
  DimVector sizes = left.sizes();
  sizes.back() = right.size(-1);
  return TensorSpec::contiguous(sizes, left.dtype());
}

TensorSpec sum_of(const TensorBase& self, TensorSpec product) {
  check(self.dtype() == product.dtype,
        "self must have the factors' dtype {}, but has {}. Convert it with to()", product.dtype,
        self.dtype());
  check(broadcasts_to(self.sizes(), product.sizes),
        "self has sizes {}, which do not broadcast to the product's {}", self.sizes(),
        IntArrayRef(product.sizes));
  return product;
}

}  // namespace

TensorSpec mm(const TensorBase& self, const TensorBase& mat2) { return product_of(self, mat2, 2); }

TensorSpec bmm(const TensorBase& self, const TensorBase& mat2) { return product_of(self, mat2, 3); }

TensorSpec addmm(const TensorBase& self, const TensorBase& mat1, const TensorBase& mat2,
                 const Scalar& /*beta*/, const Scalar& /*alpha*/) {
  return sum_of(self, product_of(mat1, mat2, 2));
}

TensorSpec baddbmm(const TensorBase& self, const TensorBase& batch1, const TensorBase& batch2,
                   const Scalar& /*beta*/, const Scalar& /*alpha*/) {
  return sum_of(self, product_of(batch1, batch2, 3));
}

// `offs` cuts a plain matrix into groups: the first factor by rows, the second by columns, or both
// along the dimension that is summed over.
TensorSpec _grouped_mm(const TensorBase& self, const TensorBase& mat2, const TensorBase& offs,
                       const TensorBase& bias, std::optional<ScalarType> out_dtype) {
  const auto has_rank = [](const TensorBase& x) { return x.dim() == 2 || x.dim() == 3; };
  check(has_rank(self) && has_rank(mat2) && self.size(-1) == mat2.size(-2),
        "expected matrices, or batches of them, that can be multiplied, but got sizes {} and {}",
        self.sizes(), mat2.sizes());
  check(self.is_floating_point() && mat2.dtype() == self.dtype() &&
            out_dtype.value_or(self.dtype()) == self.dtype(),
        "the factors and the result must have one floating-point dtype, but have {}, {} and {}",
        self.dtype(), mat2.dtype(), out_dtype.value_or(self.dtype()));
  check(!bias.defined(), "a bias is not supported. Add it to the result.");
  const bool are_batches = self.dim() == 3 && mat2.dim() == 3;
  check(offs.defined() != are_batches, "offs must be given exactly if a factor is a plain matrix");
  if (are_batches) return product_of(self, mat2, 3);
  check(offs.dim() == 1 && offs.dtype() == kInt,
        "offs must be an int32 vector, but is {} of sizes {}", offs.dtype(), offs.sizes());
  if (self.dim() == mat2.dim())
    return TensorSpec::contiguous({offs.size(0), self.size(0), mat2.size(1)}, self.dtype());
  const int64_t groups = (self.dim() == 3 ? self : mat2).size(0);
  check(offs.size(0) == groups, "offs must have an end for each of {} groups, but has {}", groups,
        offs.size(0));
  return TensorSpec::contiguous({self.size(-2), mat2.size(-1)}, self.dtype());
}

void _pack_linear_weight(const TensorBase& weight) {
  check(weight.dim() == 2, "weight must be a matrix, but has sizes {}", weight.sizes());
  check(weight.dtype() == kFloat, "weight must be float32, but is {}", weight.dtype());
}

// A packed weight has a row for each input feature, whatever the order of its elements.
TensorSpec _packed_linear(const TensorBase& input, const TensorBase& packed, int64_t out_features,
                          const TensorBase& bias, const TensorBase& residual, int64_t activation,
                          double /*alpha*/, double /*beta*/) {
  check(input.dtype() == kFloat, "input must be float32, as the weight is, but is {}",
        input.dtype());
  check(packed.dim() == 2 && packed.is_contiguous() && out_features >= 0,
        "packed must come from _pack_linear_weight");
  check(input.dim() > 0 && input.size(-1) == packed.size(0),
        "input must end in the weight's {} features, but has sizes {}", packed.size(0),
        input.sizes());
  DimVector sizes = input.sizes();
  sizes.back() = out_features;
  TensorSpec result = TensorSpec::contiguous(sizes, kFloat);
  if (bias.defined()) {
    check(broadcasts_to(bias.sizes(), sizes),
          "bias has sizes {}, which do not broadcast to the result's {}", bias.sizes(),
          IntArrayRef(sizes));
  }
  check_epilogue(result, bias, residual, activation);
  return result;
}

TensorSpec _packed_embedding(const TensorBase& packed, int64_t rows, const TensorBase& indices) {
  check(packed.dim() == 2 && packed.is_contiguous() && rows >= 0,
        "packed must come from _pack_linear_weight");
  check(indices.dtype() == kLong || indices.dtype() == kInt,
        "indices must be int64 or int32, but are {}", indices.dtype());
  check(indices.is_contiguous(), "indices must be contiguous");
  DimVector sizes = indices.sizes();
  sizes.push_back(packed.size(0));
  return TensorSpec::contiguous(sizes, kFloat);
}

}  // namespace rush::rules
