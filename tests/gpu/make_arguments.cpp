#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <string>

#include "core/make_tensor.h"
#include "gpu/matches_cpu.h"

namespace rush::testing {
namespace {

std::mt19937_64& engine_of_test() {
  static std::mt19937_64 engine;
  static std::string seeded_for;
  const auto* test = ::testing::UnitTest::GetInstance()->current_test_info();
  const std::string name = test ? std::string(test->test_suite_name()) + test->name() : "";
  if (name != seeded_for) {
    std::seed_seq seed(name.begin(), name.end());
    engine.seed(seed);
    seeded_for = name;
  }
  return engine;
}

Tensor empty_tensor(IntArrayRef sizes, ScalarType dtype) {
  return Tensor(allocate_tensor(TensorSpec::contiguous(sizes, dtype), kCPU));
}

// A kernel that reads between the elements finds a NaN, or an integer that no test expects.
Tensor copy_with_layout(const Tensor& tensor, const DimVector& strides, int64_t offset) {
  const int64_t count = offset + span_of(tensor.sizes(), strides);
  const Tensor storage = empty_tensor({count * tensor.element_size()}, kByte);
  auto* bytes = storage.data_ptr<uint8_t>();
  for (int64_t i = 0; i < storage.numel(); ++i) {
    bytes[i] = tensor.dtype() == kBool ? 1 : i % 2 == 0 ? 0xfb : 0x7f;
  }
  const Tensor result(make_view(storage, {tensor.sizes(), strides, offset, tensor.dtype()}));
  result.copy_(tensor);
  return result;
}

}  // namespace

Tensor random_tensor(IntArrayRef sizes, ScalarType dtype, double low, double high) {
  if (isComplexType(dtype)) {
    DimVector with_parts(sizes);
    with_parts.push_back(2);
    const Tensor parts = random_tensor(with_parts, toRealValueType(dtype), low, high);
    return Tensor(make_view(parts, {sizes, contiguous_strides(sizes), 0, dtype}));
  }
  if (!isSignedType(dtype)) low = dtype == kBool ? 0 : std::max(low, 0.0);
  if (dtype == kBool) high = 2;

  const Tensor drawn = empty_tensor(sizes, kDouble);
  auto* values = drawn.data_ptr<double>();
  std::mt19937_64& engine = engine_of_test();
  for (int64_t i = 0; i < drawn.numel(); ++i) {
    values[i] = low + (high - low) * (static_cast<double>(engine() >> 11) * 0x1p-53);
    if (!isFloatingType(dtype)) values[i] = std::floor(values[i]);
  }
  // Rounding may have carried a value up to `high`.
  const Tensor rounded = drawn.to(dtype).to(kDouble);
  const double* kept = rounded.data_ptr<double>();
  for (int64_t i = 0; i < drawn.numel(); ++i) {
    if (kept[i] >= high) values[i] = std::midpoint(low, high);
  }
  return drawn.to(dtype);
}

Tensor tensor_with(ArrayRef<double> values, ScalarType dtype) {
  const Tensor result = empty_tensor({static_cast<int64_t>(values.size())}, kDouble);
  std::copy(values.begin(), values.end(), result.data_ptr<double>());
  return result.to(dtype);
}

Tensor misaligned(const Tensor& tensor) {
  return copy_with_layout(tensor, contiguous_strides(tensor.sizes()), 1);
}

Tensor strided(const Tensor& tensor) {
  DimVector strides(tensor.dim(), 0);
  int64_t step = 2;
  for (int64_t dim = tensor.dim(); dim-- > 0;) {
    strides[dim] = step;
    step = step * std::max<int64_t>(tensor.size(dim), 1) + (dim + 1 == tensor.dim() ? 1 : 0);
  }
  return copy_with_layout(tensor, strides, 0);
}

Tensor column_major(const Tensor& tensor) {
  DimVector outermost_first;
  for (int64_t dim = tensor.dim(); dim-- > 0;) outermost_first.push_back(dim);
  return copy_with_layout(tensor, dense_strides(tensor.sizes(), outermost_first), 0);
}

}  // namespace rush::testing
