#include <rushlight/from_data.h>
#include <rushlight/ops/empty.h>
#include <rushlight/ops/lift_fresh_copy.h>

#include "core/check.h"
#include "core/make_tensor.h"
#include "core/visit_dtype.h"
#include "dispatch/layers.h"

namespace rush {
namespace {

using detail::TensorData;

bool is_array(const TensorData& data) { return data.element_type != ScalarType::Undefined; }

ArrayRef<TensorData> items_of(const TensorData& data) {
  return ArrayRef<TensorData>(data.items, is_array(data) ? 0 : data.count);
}

DimVector sizes_of(const TensorData& data) {
  if (data.number) return {};
  DimVector sizes{static_cast<int64_t>(data.count)};
  if (items_of(data).empty()) return sizes;
  const DimVector inner = sizes_of(data.items[0]);
  for (const TensorData& item : items_of(data).slice(1)) {
    const DimVector other = sizes_of(item);
    check<ValueError>(other == inner, "tensor: nested lists must match, but got sizes {} and {}",
                      inner, other);
  }
  sizes.append(inner);
  return sizes;
}

ScalarType infer_dtype(const TensorData& data) {
  if (items_of(data).empty()) {
    const ScalarType given = data.number ? data.number->type() : data.element_type;
    if (given == kDouble || given == ScalarType::Undefined) return kFloat;
    if (given == kComplexDouble) return kComplexFloat;
    return given == kInt ? kLong : given;
  }
  ScalarType dtype = kBool;
  for (const TensorData& item : items_of(data)) dtype = promoteTypes(dtype, infer_dtype(item));
  return dtype;
}

// Writes `data` to the 1-d `target` from `position` on, and returns the position after it.
int64_t write(const TensorData& data, const Tensor& target, int64_t position) {
  if (data.number) {
    visit_any_dtype(target.dtype(),
                    [&]<class T>() { target.data_ptr<T>()[position] = data.number->to<T>(); });
    return position + 1;
  }
  if (is_array(data)) {
    const auto count = static_cast<int64_t>(data.count);
    target.narrow(0, position, count)
        .copy_(from_blob(const_cast<void*>(data.elements), {count}, data.element_type));
    return position + count;
  }
  for (const TensorData& item : items_of(data)) position = write(item, target, position);
  return position;
}

// A trace cannot see the elements being written, so it gets the result as a constant.
Tensor filled_with(const TensorData& data, ScalarType dtype) {
  const LayerGuard unrecorded(Layer::Recorder, false);
  Tensor result = empty(sizes_of(data), dtype);
  write(data, result.view({-1}), 0);
  return result;
}

}  // namespace

Tensor tensor(const TensorData& data, TensorOptions options) {
  Tensor result = filled_with(data, options.dtype_opt().value_or(infer_dtype(data)));
  // Each run of a trace needs a tensor of its own, as it may write to it.
  if ((active_layers(0) & bit_of(Layer::Recorder)) != 0) result = lift_fresh_copy(result);
  return result.to(options);
}

Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides,
                 std::function<void(void*)> deleter, TensorOptions options) {
  const ScalarType dtype = options.dtype();
  const size_t element_size = elementSize(dtype);
  int64_t bytes = 0;
  check(!isQIntType(dtype), "from_blob: {} elements need a scale, which it cannot give", dtype);
  check(element_size != 0, "from_blob: a tensor needs a dtype, but got {}", dtype);
  check(!__builtin_mul_overflow(span_of(sizes, strides), element_size, &bytes),
        "from_blob: a {} tensor of sizes {} is too large: its bytes overflow", dtype, sizes);
  check<ValueError>(data != nullptr || bytes == 0, "from_blob: the data is null");
  const size_t alignment = elementSize(toRealValueType(dtype));
  check<ValueError>(reinterpret_cast<uintptr_t>(data) % alignment == 0,
                    "from_blob: {} data must be aligned to {} bytes", dtype, alignment);
  return Tensor(make_view(borrow_bytes(data, bytes, options.device(), std::move(deleter)),
                          {sizes, strides, 0, dtype}));
}

Tensor from_blob(void* data, IntArrayRef sizes, std::function<void(void*)> deleter,
                 TensorOptions options) {
  return from_blob(data, sizes, contiguous_strides(sizes), std::move(deleter), options);
}

Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, TensorOptions options) {
  return from_blob(data, sizes, strides, nullptr, options);
}

Tensor from_blob(void* data, IntArrayRef sizes, TensorOptions options) {
  return from_blob(data, sizes, contiguous_strides(sizes), nullptr, options);
}

}  // namespace rush
