#include "ops/convolution/chain_layer.h"

#include "core/check.h"

namespace rush {
namespace {

constexpr size_t kNumbersPerLayer = 14;

template <class Layer, class Visit>
void for_each_number(Layer& layer, const Visit& visit) {
  for (auto& size : layer.weight_size) visit(size);
  for (auto* pair : {&layer.stride, &layer.dilation, &layer.padding_before, &layer.padding_after}) {
    for (auto& number : *pair) visit(number);
  }
  visit(layer.groups);
  visit(layer.activation);
}

template <size_t kSize>
IntArrayRef list_of(const std::array<int64_t, kSize>& numbers) {
  return {numbers.data(), kSize};
}

}  // namespace

bool ChainLayer::is_pointwise() const {
  return groups == 1 && weight_size[2] == 1 && weight_size[3] == 1 && stride == Pair{1, 1} &&
         padding_before == Pair{} && padding_after == Pair{};
}

ConvolutionWindow ChainLayer::window() const {
  return {list_of(weight_size),
          list_of(stride),
          list_of(padding_before),
          list_of(dilation),
          false,
          {},
          groups};
}

DimVector ChainLayer::result_sizes(IntArrayRef input) const {
  ConvolutionWindow checked = window();
  check_window(checked);
  checked.padding = list_of(padding_after);
  check_window(checked);
  check(input.size() == 4 && input[1] == checked.input_channels(),
        "a layer takes images with {} channels, but its input has sizes {}",
        checked.input_channels(), input);
  DimVector sizes{input[0], weight_size[0]};
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t padded = input[axis + 2] + padding_before[axis] + padding_after[axis];
    const int64_t extent = (weight_size[axis + 2] - 1) * dilation[axis] + 1;
    check(padded >= extent,
          "dimension {} of input is {} with its padding, but the window covers {}", axis + 2,
          padded, extent);
    sizes.push_back((padded - extent) / stride[axis] + 1);
  }
  return sizes;
}

EncodedLayers encode_layers(ArrayRef<ChainLayer> layers) {
  EncodedLayers encoded;
  for (const ChainLayer& layer : layers) {
    for_each_number(layer, [&](int64_t number) { encoded.numbers.push_back(number); });
    encoded.parameters.insert(encoded.parameters.end(), {layer.alpha, layer.beta});
  }
  return encoded;
}

ChainLayers::ChainLayers(IntArrayRef numbers, ArrayRef<double> parameters)
    : size_(numbers.size() / kNumbersPerLayer) {
  check(size_ >= 1 && size_ <= kMost && numbers.size() % kNumbersPerLayer == 0 &&
            parameters.size() == 2 * size_,
        "each of 1 to {} layers takes {} numbers and 2 parameters, but there are {} and {}", kMost,
        kNumbersPerLayer, numbers.size(), parameters.size());
  const int64_t* next = numbers.data();
  for (size_t i = 0; i < size_; ++i) {
    for_each_number(layers_[i], [&](int64_t& number) { number = *next++; });
    layers_[i].alpha = parameters[2 * i];
    layers_[i].beta = parameters[2 * i + 1];
  }
}

void ChainLayers::check_counts(size_t weights, size_t biases) const {
  check(weights == size_ && biases == size_, "there are {} layers, but {} weights and {} biases",
        size_, weights, biases);
}

}  // namespace rush
