#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "ops/convolution/window.h"

namespace rush {

/// One layer of `rush::_convolution_chain`. Pairs hold the height and then the width. Max pooling
/// has the sizes of a depthwise weight, and pads with minus infinity.
struct ChainLayer {
  using Pair = std::array<int64_t, 2>;

  std::array<int64_t, 4> weight_size{};
  Pair stride{1, 1};
  Pair dilation{1, 1};
  Pair padding_before{};
  Pair padding_after{};
  int64_t groups = 1;
  int64_t activation = 0;
  double alpha = 0;
  double beta = 0;

  /// In one group, with nothing added or skipped.
  bool is_pointwise() const;
  /// With the padding before the input. It refers to this layer.
  ConvolutionWindow window() const;
  /// Checks the layer, and that it takes an input of these sizes.
  DimVector result_sizes(IntArrayRef input) const;
};

/// The operator's arguments `layers` and `parameters`.
struct EncodedLayers {
  std::vector<int64_t> numbers;
  std::vector<double> parameters;
};

EncodedLayers encode_layers(ArrayRef<ChainLayer> layers);

/// Decodes those arguments, and allocates nothing.
class ChainLayers {
 public:
  static constexpr size_t kMost = 3;

  ChainLayers(IntArrayRef numbers, ArrayRef<double> parameters);

  size_t size() const { return size_; }
  const ChainLayer* begin() const { return layers_; }
  const ChainLayer* end() const { return layers_ + size_; }
  const ChainLayer& operator[](size_t index) const { return layers_[index]; }

  /// Checks the lengths of the operator's lists.
  void check_counts(size_t weights, size_t biases) const;

 private:
  ChainLayer layers_[kMost];
  size_t size_;
};

}  // namespace rush
