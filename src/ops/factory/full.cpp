// Tensors with one value throughout, and the identity matrix.

#include <rushlight/ops/empty.h>
#include <rushlight/ops/empty_like.h>

namespace rush::composite {

Tensor full(IntArrayRef size, const Scalar& fill_value, TensorOptions options) {
  ScalarType inferred = fill_value.isFloatingPoint() ? kFloat : fill_value.type();
  if (fill_value.isComplex()) inferred = kComplexFloat;
  return empty(size, TensorOptions(inferred).merge_in(options)).fill_(fill_value);
}
Tensor zeros(IntArrayRef size, TensorOptions options) { return empty(size, options).fill_(0); }
Tensor ones(IntArrayRef size, TensorOptions options) { return empty(size, options).fill_(1); }
Tensor scalar_tensor(const Scalar& s, TensorOptions options) { return empty({}, options).fill_(s); }

Tensor full_like(const Tensor& self, const Scalar& fill_value, TensorOptions options,
                 std::optional<MemoryFormat> memory_format) {
  return empty_like(self, options, memory_format).fill_(fill_value);
}
Tensor zeros_like(const Tensor& self, TensorOptions options,
                  std::optional<MemoryFormat> memory_format) {
  return full_like(self, 0, options, memory_format);
}
Tensor ones_like(const Tensor& self, TensorOptions options,
                 std::optional<MemoryFormat> memory_format) {
  return full_like(self, 1, options, memory_format);
}

Tensor new_full(const Tensor& self, IntArrayRef size, const Scalar& fill_value,
                TensorOptions options) {
  return self.new_empty(size, options).fill_(fill_value);
}
Tensor new_zeros(const Tensor& self, IntArrayRef size, TensorOptions options) {
  return new_full(self, size, 0, options);
}
Tensor new_ones(const Tensor& self, IntArrayRef size, TensorOptions options) {
  return new_full(self, size, 1, options);
}

Tensor eye(int64_t n, int64_t m, TensorOptions options) {
  Tensor matrix = zeros({n, m}, options);
  matrix.diagonal().fill_(1);
  return matrix;
}
Tensor eye(int64_t n, TensorOptions options) { return eye(n, n, options); }

}  // namespace rush::composite
