#pragma once

// Random tensors in every layout, and plain indexing to check kernels against.

#include <rapidcheck.h>

#include <cstdint>
#include <numeric>
#include <vector>

#include <rushlight/ops/empty.h>
#include <rushlight/tensor.h>

#include "core/check.h"
#include "core/shape.h"
#include "core/visit_dtype.h"

namespace rush::testing {

inline int64_t pick(int64_t low, int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

template <class T>
T pick_among(std::initializer_list<T> choices) {
  return choices.begin()[pick(0, static_cast<int64_t>(choices.size()) - 1)];
}

inline ScalarType pick_dtype() {
  return pick_among({kFloat, kFloat, kFloat, kDouble, kHalf, kBFloat16, kLong, kInt, kShort, kChar,
                     kByte, kBool});
}

/// Up to four sizes. Some are near a vector's or a tile's width, and some products need threads.
inline DimVector pick_sizes() {
#ifdef RUSH_SANITIZED
  int64_t room = pick_among({300, 300, 300, 6000});
#else
  int64_t room = pick_among({300, 300, 6000, 6000, 6000, 90000});
#endif
  DimVector sizes(pick(0, 4));
  for (int64_t& size : sizes) {
    size = pick_among<int64_t>(
        {1, pick(0, 9), pick(2, 9), pick(15, 17), pick(31, 65), pick(255, 257), room});
    size = std::min(size, room);
    room /= std::max<int64_t>(size, 1);
  }
  for (size_t i = sizes.size(); i > 1; --i) std::swap(sizes[i - 1], sizes[pick(0, i - 1)]);
  return sizes;
}

/// Each element's offset, in row-major order.
inline std::vector<int64_t> offsets_of(IntArrayRef sizes, IntArrayRef strides) {
  std::vector<int64_t> offsets{0};
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    std::vector<int64_t> inner;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < sizes[dim]; ++i) inner.push_back(offset + i * strides[dim]);
    }
    offsets = std::move(inner);
  }
  return offsets;
}

/// In row-major order.
inline std::vector<double> values_of(const Tensor& tensor) {
  std::vector<double> values;
  visit_dtype(tensor.dtype(), [&]<class T>() {
    const T* data = tensor.data_ptr<T>();
    for (const int64_t offset : offsets_of(tensor.sizes(), tensor.strides())) {
      values.push_back(static_cast<double>(data[offset]));
    }
  });
  return values;
}

/// A 1-d tensor, made without any kernel.
inline Tensor tensor_of(const std::vector<double>& values, ScalarType dtype) {
  const Tensor tensor = empty({static_cast<int64_t>(values.size())}, dtype);
  visit_dtype(dtype, [&]<class T>() {
    T* data = tensor.data_ptr<T>();
    for (const double value : values) *data++ = static_cast<T>(static_cast<ComputeType<T>>(value));
  });
  return tensor;
}

/// Whole numbers from 0 to 7, which every dtype but bool adds and multiplies exactly. The layout is
/// contiguous, permuted, or permuted with gaps; the last element ends the storage.
inline Tensor pick_tensor(IntArrayRef sizes, ScalarType dtype) {
  const int64_t layout = pick(0, 2);
  DimVector order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  for (size_t i = order.size(); layout > 0 && i > 1; --i)
    std::swap(order[i - 1], order[pick(0, i - 1)]);
  DimVector strides(sizes.size());
  int64_t stride = layout == 2 ? pick(1, 2) : 1;
  for (size_t i = order.size(); i-- > 0;) {
    strides[order[i]] = stride;
    stride = stride * std::max<int64_t>(sizes[order[i]], 1) + (layout == 2 ? pick(0, 1) : 0);
  }
  std::vector<double> values(span_of(sizes, strides));
  uint64_t state = pick(0, 1 << 20);
  for (double& value : values) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    value = static_cast<double>(state >> (dtype == kBool ? 63 : 61));
  }
  RC_LOG() << format_message("{} tensor of sizes {} and strides {}\n", dtype, sizes, strides);
  return tensor_of(values, dtype).as_strided(sizes, strides);
}

/// A tensor that broadcasts to `sizes`.
inline Tensor pick_operand(IntArrayRef sizes, ScalarType dtype) {
  if (pick(0, 1) == 0) return pick_tensor(sizes, dtype);
  DimVector own(sizes.slice(pick(0, static_cast<int64_t>(sizes.size()))));
  for (int64_t& size : own) size = pick(0, 2) == 0 ? 1 : size;
  return pick_tensor(own, dtype);
}

/// `value` as an element of `dtype` holds it. Integers wrap.
inline double stored_as(ScalarType dtype, double value) {
  return visit_dtype(dtype, [&]<class T>() {
    using Wide = std::conditional_t<std::is_integral_v<T>, int64_t, ComputeType<T>>;
    return static_cast<double>(static_cast<T>(static_cast<Wide>(value)));
  });
}

/// The first index at which they differ, or -1. NaN equals NaN.
inline int64_t first_difference(const std::vector<double>& a, const std::vector<double>& b) {
  if (a.size() != b.size()) return 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i] && (a[i] == a[i] || b[i] == b[i])) return static_cast<int64_t>(i);
  }
  return -1;
}

}  // namespace rush::testing
