#include "ops/linalg/matrices.h"

#include <numeric>
#include <utility>

#include "core/check.h"

namespace rush {

DimVector column_major_strides(IntArrayRef sizes) {
  DimVector order(sizes.size());
  std::iota(order.begin(), order.end(), int64_t{0});
  std::swap(order[sizes.size() - 2], order.back());
  return dense_strides(sizes, order);
}

void check_inexact(ScalarType dtype) {
  check(isFloatingType(dtype) || isComplexType(dtype),
        "expected a floating-point or complex tensor, but got {}. Convert it with to()", dtype);
}

void check_factorable(ScalarType dtype) {
  check(dtype == kFloat || dtype == kDouble || dtype == kComplexFloat || dtype == kComplexDouble,
        "expected float32, float64, complex64 or complex128, but got {}. Convert it with to()",
        dtype);
}

void check_rank(const char* name, const TensorBase& tensor, int64_t rank) {
  check(tensor.dim() == rank, "{} must be {}-dimensional, but has sizes {}", name, rank,
        tensor.sizes());
}

void check_matrices(const char* name, const TensorBase& tensor) {
  check(tensor.dim() >= 2, "{} must be a matrix or a batch of them, but has sizes {}", name,
        tensor.sizes());
}

void check_square(const char* name, const TensorBase& tensor) {
  check(tensor.dim() >= 2 && tensor.size(-2) == tensor.size(-1),
        "{} must be a square matrix or a batch of them, but has sizes {}", name, tensor.sizes());
}

void check_same_dtype(const TensorBase& first, const TensorBase& second) {
  check(first.dtype() == second.dtype(),
        "the tensors must have the same dtype, but have {} and {}. Convert one with to()",
        first.dtype(), second.dtype());
}

void check_system(const TensorBase& a, const TensorBase& b, bool left) {
  check_square("the system's matrix", a);
  check_matrices("the right side", b);
  check(b.size(left ? -2 : -1) == a.size(-1),
        "for {}, B must have the {} {} of A, but has sizes {}", left ? "A X = B" : "X A = B",
        a.size(-1), left ? "rows" : "columns", b.sizes());
}

bool is_vector_side(const TensorBase& a, const TensorBase& b) {
  return b.dim() == 1 || b.sizes() == a.sizes().slice(0, a.dim() - 1);
}

}  // namespace rush
