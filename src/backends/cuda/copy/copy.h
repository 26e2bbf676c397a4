#pragma once

// Copies, casts and fills within the current device, on its current stream, for kernels to call.

#include <rushlight/tensor_base.h>

namespace rush::cuda_backend {

/// Elements in device memory, which need not belong to a tensor.
struct DeviceView {
  DeviceView(void* data, ScalarType dtype, IntArrayRef sizes, IntArrayRef strides)
      : data(data), dtype(dtype), sizes(sizes), strides(strides) {}
  DeviceView(const TensorBase& tensor)
      : DeviceView(tensor.data_ptr(), tensor.dtype(), tensor.sizes(), tensor.strides()) {}

  void* data;
  ScalarType dtype;
  IntArrayRef sizes;
  IntArrayRef strides;
};

/// Any strides and dtypes. `source` broadcasts to `target`, and shares no memory with it. Both
/// must be addressable from the current device.
void copy_elements(const DeviceView& source, const DeviceView& target);

/// Throws if `value` does not fit the target's dtype.
void fill_elements(const DeviceView& target, const Scalar& value);

/// `tensor` itself if it is contiguous and of `dtype`, and otherwise a copy that is. A 0-d CPU
/// tensor is copied to the device.
TensorBase contiguous_as(const TensorBase& tensor, ScalarType dtype);
inline TensorBase as_contiguous(const TensorBase& tensor) {
  return contiguous_as(tensor, tensor.dtype());
}

}  // namespace rush::cuda_backend
