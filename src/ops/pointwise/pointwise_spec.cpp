#include "ops/pointwise/pointwise_spec.h"

#include <algorithm>
#include <numeric>

#include "core/check.h"

namespace rush {
namespace {

using Inputs = std::initializer_list<const TensorBase*>;

// Zero where `input` is broadcast.
int64_t stride_along(const TensorBase& input, int64_t dim, IntArrayRef sizes) {
  const int64_t own = dim - (static_cast<int64_t>(sizes.size()) - input.dim());
  return own >= 0 && input.sizes()[own] == sizes[dim] ? input.strides()[own] : 0;
}

enum class Order { Keep, Swap, Unknown };

Order order_of(int64_t outer, int64_t inner, Inputs inputs, IntArrayRef sizes) {
  for (const TensorBase* input : inputs) {
    const int64_t outer_stride = stride_along(*input, outer, sizes);
    const int64_t inner_stride = stride_along(*input, inner, sizes);
    if (outer_stride == 0 || inner_stride == 0) continue;
    if (outer_stride > inner_stride) return Order::Keep;
    if (outer_stride < inner_stride || sizes[outer] < sizes[inner]) return Order::Swap;
  }
  return Order::Unknown;
}

// An insertion sort from the innermost dimension, which steps over pairs that no input orders.
DimVector common_dim_order(Inputs inputs, IntArrayRef sizes) {
  const auto rank = static_cast<int64_t>(sizes.size());
  DimVector dims(sizes.size());
  std::iota(dims.begin(), dims.end(), 0);
  for (int64_t start = rank - 2; start >= 0; --start) {
    int64_t moving = start;
    for (int64_t inner = start + 1; inner < rank; ++inner) {
      const Order order = order_of(dims[moving], dims[inner], inputs, sizes);
      if (order == Order::Keep) break;
      if (order == Order::Swap) std::swap(dims[std::exchange(moving, inner)], dims[inner]);
    }
  }
  return dims;
}

// For inputs of equal sizes.
DimVector strides_of_like_inputs(Inputs inputs) {
  const TensorBase& first = **inputs.begin();
  const auto all = [&](auto holds) { return std::all_of(inputs.begin(), inputs.end(), holds); };
  if (all([](const TensorBase* input) { return input->is_contiguous(); })) {
    return contiguous_strides(first.sizes());
  }
  if (first.dim() == 4 && all([](const TensorBase* input) {
        return input->is_contiguous(MemoryFormat::ChannelsLast);
      })) {
    return dense_strides(first.sizes(), MemoryFormat::ChannelsLast);
  }
  if (first.is_non_overlapping_and_dense() &&
      all([&](const TensorBase* input) { return input->strides() == first.strides(); })) {
    return first.strides();
  }
  return dense_strides(first.sizes(), common_dim_order(inputs, first.sizes()));
}

[[gnu::noinline]] TensorSpec general_spec(Inputs inputs, ScalarType dtype) {
  const IntArrayRef first_sizes = (*inputs.begin())->sizes();
  const auto has_first_sizes = [&](const TensorBase* input) {
    return input->sizes() == first_sizes;
  };
  if (std::all_of(inputs.begin(), inputs.end(), has_first_sizes)) {
    return {first_sizes, strides_of_like_inputs(inputs), dtype};
  }
  DimVector sizes(first_sizes);
  for (const TensorBase* input : ArrayRef(inputs).slice(1)) {
    if (input->dim() > 0) sizes = broadcast_sizes(sizes, input->sizes());
  }
  return {sizes, dense_strides(sizes, common_dim_order(inputs, sizes)), dtype};
}

}  // namespace

TensorSpec pointwise_spec(Inputs inputs, ScalarType dtype) {
  // Mostly the result is just like the first input. Only a size below 2 leaves a stride free.
  const detail::TensorImpl& first = (*inputs.begin())->impl();
  bool is_like_first = first.contiguous;
  for (const int64_t size : first.sizes) is_like_first &= size > 1;
  for (const TensorBase* input : ArrayRef(inputs).slice(1)) {
    is_like_first &= input->dim() == 0 || (input->is_contiguous() && first.sizes == input->sizes());
  }
  if (is_like_first) return {first.sizes, first.strides, dtype};
  return general_spec(inputs, dtype);
}

ScalarType require_floating(ScalarType dtype) {
  check<NotImplementedError>(isFloatingType(dtype),
                             "expected a floating-point tensor, but got {}. Convert it with to().",
                             dtype);
  return dtype;
}

ScalarType require_floating_or_complex(ScalarType dtype) {
  return isComplexType(dtype) ? dtype : require_floating(dtype);
}

ScalarType require_real(ScalarType dtype) {
  check<NotImplementedError>(!isComplexType(dtype),
                             "expected real numbers, but got {}. Take real(), imag() or abs().",
                             dtype);
  return dtype;
}

ScalarType require_numeric(ScalarType dtype) {
  check<NotImplementedError>(
      dtype != kBool,
      "bool tensors are not supported. Use a logical operator, or convert with to().");
  return dtype;
}

}  // namespace rush
