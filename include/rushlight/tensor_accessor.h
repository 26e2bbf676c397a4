#pragma once

#include <cstddef>
#include <cstdint>

#include <rushlight/array_ref.h>

namespace rush {

/// Reaches the elements of a CPU tensor with `N` dimensions as `accessor[i][j]`, at the speed of a
/// pointer. It checks no index, and must not outlive the tensor.
template <class T, size_t N>
class TensorAccessor {
  static_assert(N > 0, "use item() or data_ptr() for a 0-d tensor");

 public:
  TensorAccessor(T* data, const int64_t* sizes, const int64_t* strides)
      : data_(data), sizes_(sizes), strides_(strides) {}

  T* data() const { return data_; }
  IntArrayRef sizes() const { return IntArrayRef(sizes_, N); }
  IntArrayRef strides() const { return IntArrayRef(strides_, N); }
  int64_t size(int64_t dim) const { return sizes_[dim]; }
  int64_t stride(int64_t dim) const { return strides_[dim]; }

  decltype(auto) operator[](int64_t index) const {
    T* first = data_ + index * strides_[0];
    if constexpr (N == 1) {
      return *first;
    } else {
      return TensorAccessor<T, N - 1>(first, sizes_ + 1, strides_ + 1);
    }
  }

 private:
  T* data_;
  const int64_t* sizes_;
  const int64_t* strides_;
};

}  // namespace rush
