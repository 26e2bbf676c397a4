#pragma once

// How a thread reads and writes the channels of its site. A kernel is a template over one of these
// classes, and not over its dtype: a branch on that, which all threads take alike, costs little.

#include <initializer_list>

#include "backends/cuda/device/memory.cuh"
#include "backends/cuda/images/image_view.h"

namespace rush::cuda_backend {

/// One element. `V` is float for float32 and the half types, double for those, float64 and uint8,
/// and int64 for integers.
template <class V>
__device__ __forceinline__ V read_one(const ImageView& view, int64_t offset) {
  if constexpr (std::is_integral_v<V>) {
    return load_as<V>(view.data, view.dtype, offset);
  } else {
    if constexpr (std::is_same_v<V, double>) {
      if (view.dtype == kDouble) return static_cast<const double*>(view.data)[offset];
      if (view.dtype == kByte) return static_cast<const uint8_t*>(view.data)[offset];
    }
    return load_as_float(view.data, view.dtype, offset);
  }
}

template <class V>
__device__ __forceinline__ void write_one(const ImageView& view, int64_t offset, V value) {
  if constexpr (std::is_integral_v<V>) {
    store_as(view.data, view.dtype, offset, value);
  } else {
    if constexpr (std::is_same_v<V, double>) {
      if (view.dtype == kDouble) return store(static_cast<double*>(view.data) + offset, value);
      if (view.dtype == kByte) {
        return store(static_cast<uint8_t*>(view.data) + offset, static_cast<uint8_t>(value));
      }
    }
    store_from_float(view.data, view.dtype, offset, static_cast<float>(value));
  }
}

/// For any strides. `V` is as for `read_one`.
template <class V>
struct StridedChannels {
  using Value = V;
  static constexpr int kCount = std::is_same_v<V, float> ? 4 : 1;
  using Values = Pack<V, kCount>;

  /// Channels past `count` are 0.
  static __device__ __forceinline__ Values read(const ImageView& view, int64_t offset, int count) {
    if constexpr (std::is_same_v<V, float>) {
      if (view.dtype == kFloat) return read_as<float>(view, offset, count);
      if (view.dtype == kHalf) return widened(read_as<Half>(view, offset, count));
      return widened(read_as<BFloat16>(view, offset, count));
    } else {
      return {count > 0 ? read_one<V>(view, offset) : 0};
    }
  }

  static __device__ __forceinline__ void write(const ImageView& view, int64_t offset, int count,
                                               const Values& values) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (i < count) write_one(view, offset + i * view.channel_stride, values[i]);
    }
  }

  /// For a view whose elements are known to be `T`.
  template <class T>
  static __device__ __forceinline__ Pack<T, kCount> read_as(const ImageView& view, int64_t offset,
                                                            int count) {
    Pack<T, kCount> elements{};
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (i < count)
        elements[i] = static_cast<const T*>(view.data)[offset + i * view.channel_stride];
    }
    return elements;
  }

  template <class T>
  static __device__ __forceinline__ void write_as(const ImageView& view, int64_t offset, int count,
                                                  const Pack<T, kCount>& elements) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (i < count) static_cast<T*>(view.data)[offset + i * view.channel_stride] = elements[i];
    }
  }

 private:
  template <class T>
  static __device__ __forceinline__ Values widened(const Pack<T, kCount>& elements) {
    Values values;
#pragma unroll
    for (int i = 0; i < kCount; ++i) values[i] = widen(elements[i]);
    return values;
  }
};

/// For views with packs of 16 bytes: 4 channels of float32, or 8 of either half type.
template <int kChannels>
struct PackedChannels {
  using Value = float;
  static constexpr int kCount = kChannels;
  using Values = Pack<float, kCount>;

  static __device__ __forceinline__ Values read(const ImageView& view, int64_t offset, int) {
    if constexpr (kCount == kPackSize<float>) {
      return load_pack<kCount>(static_cast<const float*>(view.data) + offset);
    } else {
      if (view.dtype == kHalf) return load_pack<kCount>(static_cast<Half*>(view.data) + offset);
      return load_pack<kCount>(static_cast<BFloat16*>(view.data) + offset);
    }
  }

  static __device__ __forceinline__ void write(const ImageView& view, int64_t offset, int,
                                               const Values& values) {
    if constexpr (kCount == kPackSize<float>) {
      store_pack(static_cast<float*>(view.data) + offset, values);
    } else if (view.dtype == kHalf) {
      store_pack(static_cast<Half*>(view.data) + offset, values);
    } else {
      store_pack(static_cast<BFloat16*>(view.data) + offset, values);
    }
  }

  template <class T>
  static __device__ __forceinline__ Pack<T, kCount> read_as(const ImageView& view, int64_t offset,
                                                            int) {
    return load_raw_pack<kCount>(static_cast<const T*>(view.data) + offset);
  }

  template <class T>
  static __device__ __forceinline__ void write_as(const ImageView& view, int64_t offset, int,
                                                  const Pack<T, kCount>& elements) {
    store_raw_pack(static_cast<T*>(view.data) + offset, elements);
  }
};

/// `sums += factor * terms`
template <class V, int kCount>
__device__ __forceinline__ void add_scaled(Pack<V, kCount>& sums, V factor,
                                           const Pack<V, kCount>& terms) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) sums[i] += factor * terms[i];
}

inline bool computes_in_float(ScalarType dtype) {
  return dtype == kFloat || dtype == kHalf || dtype == kBFloat16;
}

/// Calls `body` with the `StridedChannels` for `dtype`. Bytes are taken as doubles.
template <class Body>
void visit_strided_channels(ScalarType dtype, const Body& body) {
  if (computes_in_float(dtype)) return body.template operator()<StridedChannels<float>>();
  body.template operator()<StridedChannels<double>>();
}

/// The same, or with `PackedChannels` if all `views` allow. The first decides on the dtype. Others
/// have that too, or are integers for `read_as` and `write_as`, or have no data.
template <class Body>
void visit_channels(std::initializer_list<const ImageView*> views, const Body& body) {
  const ScalarType dtype = (*views.begin())->dtype;
  const int count = dtype == kFloat ? kPackSize<float> : kPackSize<Half>;
  bool has_packs = computes_in_float(dtype);
  for (const ImageView* view : views) {
    if (view->data == nullptr) continue;
    has_packs &=
        view->has_packs_of(count) && (view->dtype == dtype || !isFloatingType(view->dtype));
  }
  if (!has_packs) return visit_strided_channels(dtype, body);
  if (dtype == kFloat) return body.template operator()<PackedChannels<kPackSize<float>>>();
  body.template operator()<PackedChannels<kPackSize<Half>>>();
}

}  // namespace rush::cuda_backend
