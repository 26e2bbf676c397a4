#pragma once

// Every kernel here is one of three problems about an ordinary convolution from x to y with the
// weight w. A transposed convolution finds x from y.

#include <compare>
#include <cstdint>

#include <rushlight/dim_vector.h>
#include <rushlight/scalar_type.h>

namespace rush {
struct ConvolutionWindow;
}

namespace rush::cuda_backend {

struct ConvolutionAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;

  /// Whether y has exactly the places where the window fits x, which is all that cuDNN knows.
  bool is_regular() const {
    const int64_t slack = input + 2 * padding - (taps - 1) * dilation - 1;
    return slack >= 0 && output == slack / stride + 1;
  }

  auto operator<=>(const ConvolutionAxis&) const = default;
};

enum class Role : uint8_t { X, W, Y };

struct ConvolutionShape {
  static constexpr int kAxes = 3;

  /// Of the spatial dimensions. They are the last `axes`, and the others have one place.
  int rank = 2;
  int64_t batch = 1;
  /// The channels of x and of y, over all groups.
  int64_t inputs = 1;
  int64_t outputs = 1;
  int64_t groups = 1;
  ConvolutionAxis axes[kAxes];

  /// With `spatial` dimensions after the first two.
  DimVector sizes_of(Role role, int spatial = kAxes) const;

  auto operator<=>(const ConvolutionShape&) const = default;
};

ConvolutionShape shape_of(const ConvolutionWindow& window, IntArrayRef x_sizes,
                          IntArrayRef y_sizes);

/// Dense, with dimension 1 innermost or second.
DimVector layout_strides(IntArrayRef sizes, bool channels_last);

/// All three operands are dense and in one layout, and none is empty.
struct Convolution {
  /// What is computed from the other two.
  Role result;
  /// A floating-point one, int64, or int8, whose y is float32.
  ScalarType dtype;
  ConvolutionShape shape;
  bool channels_last;
  void* x;
  void* w;
  void* y;
};

constexpr ScalarType dtype_of_y(ScalarType dtype) { return dtype == kChar ? kFloat : dtype; }

void convolve(const Convolution& convolution);

}  // namespace rush::cuda_backend
