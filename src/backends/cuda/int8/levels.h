#pragma once

// The kernels that turn tensors into the signed bytes that the libraries multiply.

#include "backends/cuda/convolution/convolution.h"
#include "backends/cuda/int8/packed_weight.h"

namespace rush::cuda_backend {

/// What a level of `dtype` loses to become a signed byte. Floats get unsigned levels first.
constexpr int signed_shift(ScalarType dtype) { return dtype == kChar ? 0 : 128; }

/// An optional vector with one element, or one for each row.
struct RowParameter {
  static RowParameter of(const TensorBase& values) {
    if (!values.defined()) return {};
    return {values.data_ptr<float>(), values.numel() > 1 ? values.stride(0) : 0};
  }
  constexpr float at(int64_t row, float otherwise) const {
    return data != nullptr ? data[row * step] : otherwise;
  }

  const float* data = nullptr;
  int64_t step = 0;
};

/// Dense rows of float32, int8 or uint8.
struct LevelSource {
  static LevelSource of(const TensorBase& values, const TensorBase& scales,
                        const TensorBase& zero_points) {
    return {values.data_ptr(), values.dtype(), RowParameter::of(scales),
            RowParameter::of(zero_points)};
  }

  const void* data;
  ScalarType dtype;
  RowParameter scales;
  RowParameter zero_points;
};

/// What the signed levels of a row or an image stand for.
struct SignedLevels {
  float scale;
  float inverse;
  float zero_point;
};

void write_weight(const LevelSource& source, const PackedWeight& weight);

/// Writes rows of `in_level_units(depth)` bytes. Floats get levels that span each row.
void write_rows(const LevelSource& source, int64_t rows, int64_t depth, int8_t* levels,
                SignedLevels* of_rows);

/// From channels-last images, writes ones that include the padding of `shape`, which is the zero
/// point, and have `in_level_units(shape.inputs)` channels. Floats get levels that span each image.
void write_images(const LevelSource& source, const ConvolutionShape& shape, int8_t* levels,
                  SignedLevels* of_images);

/// An orthogonal transform that is its own inverse. `out` may be `values`.
void rotate_rows(const float* values, int64_t rows, int64_t depth, float* out);

}  // namespace rush::cuda_backend
