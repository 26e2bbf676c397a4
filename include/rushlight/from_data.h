#pragma once

// Tensors from your own numbers and memory.

#include <functional>
#include <initializer_list>

#include <rushlight/tensor.h>

namespace rush {
namespace detail {

/// The argument of `tensor`: a number, an array, or a braced list of these. It owns nothing.
struct TensorData {
  TensorData() = default;
  TensorData(std::initializer_list<TensorData> list) : items(std::data(list)), count(list.size()) {}
  template <class T>
    requires std::is_constructible_v<Scalar, T>
  TensorData(T value) : number(value) {}
  template <class Array>
    requires requires(const Array& array) { array.data() + array.size(); }
  TensorData(const Array& array)
      : elements(array.data()),
        element_type(dtype_of<typename Array::value_type>()),
        count(array.size()) {}

  std::optional<Scalar> number;
  const TensorData* items = nullptr;
  const void* elements = nullptr;
  ScalarType element_type = ScalarType::Undefined;
  size_t count = 0;
};

}  // namespace detail

/// Copies a number, a `std::vector` or nested lists such as `{{1, 2}, {3, 4}}`. Unless `options`
/// has a dtype, real numbers become float32, and integers int64.
Tensor tensor(const detail::TensorData& data, TensorOptions options = {});

/// A tensor over memory that you own, with no copy. The memory must outlive the tensor and its
/// views; `deleter` is called with `data` when the last of them goes. Strides count elements.
Tensor from_blob(void* data, IntArrayRef sizes, TensorOptions options = {});
Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, TensorOptions options = {});
Tensor from_blob(void* data, IntArrayRef sizes, std::function<void(void*)> deleter,
                 TensorOptions options = {});
Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides,
                 std::function<void(void*)> deleter, TensorOptions options = {});

}  // namespace rush
