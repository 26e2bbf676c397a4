// Narrow weights against float64. Instructions that this CPU may lack also run as plain models.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <array>
#include <functional>

#include "amx_model.h"
#include "backends/cpu/extensions.h"
#include "backends/cpu/narrow/pairs.h"
#include "core/thread_pool.h"
#include "product_support.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/narrow_test.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/narrow/grouped-inl.h"
#include "backends/cpu/narrow/pairs-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE::narrow {
namespace {

template <class T, class V>
HWY_INLINE std::array<T, sizeof(V) / sizeof(T)> parts_of(V vector) {
  std::array<T, sizeof(V) / sizeof(T)> parts;
  std::memcpy(parts.data(), &vector, sizeof(V));
  return parts;
}

// VPDPBUSD.
struct VnniModel {
  static constexpr int64_t kLimit = INT32_MAX;

  static HWY_NOINLINE Words add(Words sum, Words levels, Words bytes) {
    auto sums = parts_of<int32_t>(sum);
    const auto left = parts_of<uint8_t>(levels);
    const auto right = parts_of<int8_t>(bytes);
    for (size_t i = 0; i < left.size(); ++i) sums[i / 4] += left[i] * right[i];
    return hn::LoadU(kWords, sums.data());
  }
  static HWY_INLINE Words total(Words sum) { return sum; }
};

// VDPBF16PS, which takes the odd product first, and VCVTNEPS2BF16.
struct Bf16Model {
  static float flushed(float x) { return std::abs(x) < 0x1p-126F ? std::copysign(0.0F, x) : x; }

  static HWY_NOINLINE void add_pairs(Floats& sum, Words a, Words b) {
    auto sums = parts_of<float>(sum);
    const auto left = parts_of<BFloat16>(a);
    const auto right = parts_of<BFloat16>(b);
    for (size_t i = left.size(); i-- > 0;) {
      sums[i / 2] = flushed(flushed(left[i]) * flushed(right[i]) + sums[i / 2]);
    }
    sum = hn::LoadU(kFloats, sums.data());
  }
  static HWY_NOINLINE void round(Floats values, BFloat16* target) {
    for (const float value : parts_of<float>(values)) *target++ = flushed(value);
  }
};

}  // namespace

PanelFormat with_vnni_model(int bits) {
  PanelFormat format = grouped_format(bits);
  format.multiply = bits == 4   ? multiply_grouped<VnniModel, 4>
                    : bits == 6 ? multiply_grouped<VnniModel, 6>
                                : multiply_grouped<VnniModel, 8>;
  format.most_rows = INT64_MAX;
  return format;
}

const PairKernels& modelled_pair_kernels(bool tiles) {
  return tiles ? kTileKernels<Bf16Model, AmxModel> : kVectorKernels<Bf16Model>;
}

}  // namespace rush::cpu::HWY_NAMESPACE::narrow
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu::testing {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr double kBFloat16Error = 0x1p-8;

class Packed {
 public:
  // `weights` has a row for each column of the result.
  Packed(const PanelFormat& format, const std::vector<float>& weights, int64_t columns)
      : matrix_{&format, nullptr, static_cast<int64_t>(weights.size()) / columns, columns},
        bytes_(matrix_.bytes()) {
    pack_panels(format, {weights.data(), matrix_.depth, columns, 1, matrix_.depth}, bytes_.data());
    matrix_.data = bytes_.data();
  }

  const NarrowMatrix& matrix() const { return matrix_; }

  std::vector<float> read_back() const {
    std::vector<float> weights(matrix_.depth * matrix_.columns);
    for (int64_t column = 0; column < matrix_.columns; ++column) {
      read_column(matrix_, column, &weights[column * matrix_.depth]);
    }
    return weights;
  }

 private:
  NarrowMatrix matrix_;
  std::vector<uint8_t> bytes_;
};

// Multiples of 1/128 or 1/256, with 127 of them first in each group. No format rounds those.
std::vector<float> exact_inputs(int64_t rows, int64_t depth) {
  std::vector<float> values = noise<float>(rows * depth, 1);
  for (int64_t i = 0; i < rows * depth; ++i) {
    const float steps = i % depth % kWeightGroup == 0 ? std::copysign(127.0F, values[i])
                                                      : std::round(values[i] * 127);
    values[i] = steps / ((i / depth + i % depth / kWeightGroup) % 2 == 0 ? 128 : 256);
  }
  return values;
}

using Method = std::function<void(const NarrowConvolution&)>;

Method with_kernels(const PairKernels& kernels) {
  return [&](const NarrowConvolution& convolution) { convolve_in_pairs(convolution, kernels); };
}

ConvolutionShape product_shape(int64_t rows, int64_t depth, int64_t columns) {
  return {.inputs = depth, .outputs = columns, .width = {.input = rows, .output = rows}};
}

// Where a tap of an output pixel reads, or -1.
int64_t source_of(const ConvolutionShape& shape, int64_t pixel, int64_t tap) {
  int64_t source = 0;
  int64_t stride = 1;
  for (const ConvolutionAxis& axis : {shape.width, shape.height, shape.depth}) {
    const int64_t place =
        pixel % axis.output * axis.stride + tap % axis.taps * axis.dilation - axis.padding;
    if (place < 0 || place >= axis.input) return -1;
    source += place * stride;
    stride *= axis.input;
    pixel /= axis.output;
    tap /= axis.taps;
  }
  return source + pixel * stride;
}

struct Case {
  const PanelFormat* format = nullptr;
  ConvolutionShape shape;
  Method run = convolve_narrow;
  Finish<float> finish = {};
  bool has_extras = true;  // A bias and an addend.
  // Whether the weights that the format holds are rounded again, to bfloat16.
  bool rounds_weights = false;
};

// Also finds writes into the gap after each row of the result.
int64_t first_wrong_element(const Case& c) {
  const ConvolutionShape& shape = c.shape;
  const int64_t padded = round_up(shape.inputs, kWeightGroup);
  std::vector<float> weights = noise<float>(shape.outputs * shape.taps() * padded, 2);
  for (size_t i = 0; i < weights.size(); ++i) {
    if (static_cast<int64_t>(i) % padded >= shape.inputs) weights[i] = 0;
  }
  const Packed packed(*c.format, weights, shape.outputs);
  weights = packed.read_back();
  if (c.rounds_weights) {
    for (float& weight : weights) weight = BFloat16(weight);
  }
  const std::vector<float> input = exact_inputs(
      shape.batch * shape.depth.input * shape.height.input * shape.width.input, shape.inputs);
  const int64_t rows = shape.batch * shape.output_pixels();
  const int64_t stride = shape.outputs + 1;
  const std::vector<float> bias = noise<float>(shape.outputs, 3);
  const std::vector<float> addend = noise<float>(rows * stride, 4);
  std::vector<float> out(rows * stride, kGuard);
  Results results{out.data(), c.has_extras ? addend.data() : nullptr, stride, c.finish};
  if (c.has_extras) results.finish.bias = bias.data();
  c.run({shape, input.data(), packed.matrix(), results});

  std::vector<double> expected(out.size(), kGuard);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < shape.outputs; ++column) {
      double sum = c.has_extras ? double{bias[column]} + addend[row * stride + column] : 0;
      for (int64_t tap = 0; tap < shape.taps(); ++tap) {
        const int64_t source = source_of(shape, row, tap);
        const float* const weight = &weights[(column * shape.taps() + tap) * padded];
        for (int64_t i = 0; i < shape.inputs && source >= 0; ++i) {
          sum += double{input[source * shape.inputs + i]} * weight[i];
        }
      }
      expected[row * stride + column] = activate(sum, c.finish);
    }
  }
  return first_difference(out, expected, tolerance<float>(shape.taps() * shape.inputs));
}

const std::vector<PanelFormat>& formats() {
  const auto modelled = RUSH_FOR_THIS_CPU(narrow::with_vnni_model);
  static const std::vector<PanelFormat> all{grouped_format(4), grouped_format(6), grouped_format(8),
                                            modelled(4),       modelled(6),       modelled(8),
                                            float16_format(),  bfloat16_format()};
  return all;
}

// AMX takes grouped products of many rows.
Case case_for(const PanelFormat& format, const ConvolutionShape& shape) {
  const int64_t rows = shape.batch * shape.output_pixels();
  return {.format = &format,
          .shape = shape,
          .rounds_weights = pair_kernels_for(format, rows) != nullptr};
}

// Below, at and above the sizes of vectors, panels, groups, strips, passes and blocks.
void check_edges(const std::function<Case(const ConvolutionShape&)>& make) {
  const auto check = [&](int64_t rows, int64_t depth, int64_t columns) {
    EXPECT_EQ(first_wrong_element(make(product_shape(rows, depth, columns))), -1)
        << rows << " x " << depth << " x " << columns;
  };
  for (const int64_t rows : {1, 2, 3, 4, 5, 6, 7, 8, 9, 15, 16, 17, 32, 33, 64, 65, 530}) {
    check(rows, 33, 9);
  }
  for (const int64_t rows : {1, 34}) {
    for (const int64_t depth : {1, 17, 31, 32, 64, 384, 385, 769}) check(rows, depth, 5);
    for (const int64_t columns : {1, 4, 8, 16, 31, 32, 33, 64, 65, 230}) check(rows, 40, columns);
  }
}

ConvolutionShape draw_shape() {
  const int64_t rank = draw(1, 3);
  const auto axis = [&](int64_t index) {
    ConvolutionAxis drawn;
    if (index >= rank) return drawn;
    drawn = {.taps = draw(1, 3), .stride = draw(1, 3), .dilation = draw(1, 2)};
    drawn.padding = draw(0, 2);
    drawn.input = drawn.span(draw(1, index == 0 && rank < 3 ? 20 : 3)) + draw(0, 1);
    drawn.output = (drawn.input + 2 * drawn.padding - drawn.span(1)) / drawn.stride + 1;
    return drawn;
  };
  return {.batch = draw(1, 2),
          .inputs = draw(1, rank == 3 ? 8 : 40),
          .outputs = draw(1, rank == 3 ? 3 : 36),
          .height = axis(1),
          .width = axis(0),
          .depth = axis(2)};
}

void check_drawn(const std::function<Case(const ConvolutionShape&)>& make) {
  EXPECT_TRUE(rc::check([&] {
    Case c = make(draw_shape());
    c.finish = draw_activation<float>();
    c.has_extras = draw_flag();
    RC_ASSERT(first_wrong_element(c) == -1);
  }));
}

void check_pair_kernels(const PairKernels& kernels) {
  const auto make = [&](const ConvolutionShape& shape) {
    return Case{&pair_format(), shape, with_kernels(kernels)};
  };
  check_edges(make);
  check_drawn(make);
  // Two bands of rows.
  const ConvolutionAxis side{.input = 24, .output = 24, .taps = 2, .padding = 1};
  EXPECT_EQ(first_wrong_element(make({.inputs = 3, .outputs = 2, .height = side, .width = side})),
            -1);
  const PanelFormat& grouped = formats()[0];
  if (grouped.width != kPairPanelWidth) return;
  Case converted{&grouped, product_shape(35, 400, 40), with_kernels(kernels)};
  converted.rounds_weights = true;
  EXPECT_EQ(first_wrong_element(converted), -1);
}

TEST(NarrowProduct, AgreesAtEveryEdgeAlsoBesideAmx) {
  for (const PanelFormat& format : formats()) {
    SCOPED_TRACE(&format - formats().data());
    check_edges([&](const ConvolutionShape& shape) { return case_for(format, shape); });
  }
}

TEST(NarrowProduct, TakesEveryWindowAndEpilogue) {
  check_drawn([](const ConvolutionShape& shape) {
    return case_for(formats()[draw(0, std::ssize(formats()) - 1)], shape);
  });
}

TEST(PairKernels, AgreeOnAModelOfAvx512Bf16) {
  check_pair_kernels(RUSH_FOR_THIS_CPU(narrow::modelled_pair_kernels)(false));
}

TEST(PairKernels, AgreeOnAModelOfTheTiles) {
  check_pair_kernels(RUSH_FOR_THIS_CPU(narrow::modelled_pair_kernels)(true));
}

TEST(PairKernels, AgreeOnAvx512Bf16) {
  if (!has(Extension::Avx512Bf16)) GTEST_SKIP() << "needs AVX-512 BF16";
  check_pair_kernels(*pair_kernels());
}

TEST(PairKernels, AgreeOnAmx) {
  if (!has(Extension::Avx512Bf16) || !has(Extension::AmxBf16)) GTEST_SKIP() << "needs AMX";
  ASSERT_TRUE(pair_kernels()->uses_tiles);
  check_pair_kernels(*pair_kernels());
}

std::vector<float> product_of(const std::vector<float>& input, const Packed& packed) {
  const NarrowMatrix& weight = packed.matrix();
  const int64_t rows = std::ssize(input) / weight.depth;
  std::vector<float> out(rows * weight.columns);
  multiply_narrow({input.data(), rows, weight, {.out = out.data(), .stride = weight.columns}});
  return out;
}

TEST(NarrowProduct, TheLargestLevelsAndBytesDoNotOverflow) {
  for (const PanelFormat& format : formats()) {
    const Packed packed(format, std::vector<float>(64, 1), 1);
    for (const float value : {1.0F, -1.0F}) {
      const float expected = 64 * value * packed.read_back()[0];
      EXPECT_NEAR(product_of(std::vector<float>(64, value), packed)[0], expected, 1e-4);
    }
  }
}

TEST(NarrowProduct, RoundsInputsToHalfAStepAndAt8BitsOneRowsCoarseGroupsTwice) {
  constexpr int64_t kDepth = 80;
  constexpr double kHalfStep = 1.0 / 253;
  std::vector<float> identity(kDepth * kDepth);
  for (int64_t i = 0; i < kDepth; ++i) identity[i * kDepth + i] = 1;
  for (const size_t index : {0, 1, 2}) {
    const Packed packed(formats()[index], identity, kDepth);
    const std::vector<float> weights = packed.read_back();
    for (const int64_t rows : {1, 2}) {
      std::vector<float> input = noise<float>(rows * kDepth, 1);
      for (int64_t i = 2 * kWeightGroup; i < kDepth; ++i) input[i] *= 1000;
      const std::vector<float> out = product_of(input, packed);
      const double coarse = 1000 * kHalfStep * (rows == 1 && index == 2 ? kHalfStep : 1);
      for (int64_t i = 0; i < kDepth; ++i) {
        const double weight = weights[i * kDepth + i];
        EXPECT_NEAR(out[i], input[i] * weight, (i < 2 * kWeightGroup ? kHalfStep : coarse) * weight)
            << rows << " rows, at " << i;
      }
    }
  }
}

TEST(NarrowProduct, WhatIsNotFiniteSpoilsItsOwnResultsAlone) {
  constexpr int64_t kDepth = 70;
  for (const PanelFormat& format : formats()) {
    for (const float planted : {kNan, kInfinity, -kInfinity}) {
      for (const int64_t rows : {3, 70}) {
        std::vector<float> input = noise<float>(rows * kDepth, 1);
        std::vector<float> weights = noise<float>(5 * kDepth, 2);
        input[2 * kDepth - 1] = planted;
        weights[3 * kDepth] = planted;
        const std::vector<float> out = product_of(input, Packed(format, weights, 5));
        for (int64_t i = 0; i < rows * 5; ++i) {
          ASSERT_EQ(std::isfinite(out[i]), i / 5 != 1 && i % 5 != 3) << planted << " at " << i;
        }
      }
    }
  }
}

TEST(NarrowProduct, GivesTheSameBitsOnAnyNumberOfThreads) {
  for (const size_t index : {0, 2, 6}) {
    const Packed packed(formats()[index], noise<float>(300 * 900, 2), 300);
    for (const int64_t rows : {1, 70}) {
      const auto on = [&](int threads) {
        const ThreadLimit limit(threads);
        return product_of(noise<float>(rows * 900, 1), packed);
      };
      EXPECT_EQ(on(1), on(3));
    }
  }
}

// Columns of every magnitude, one of them positive and one zero. Their groups differ in size too.
constexpr int64_t kVariedDepth = 640;
constexpr float kMagnitudes[] = {1, 0.02F, 1e-9F, 7e4F, 1e30F, 1e-30F, 3, 0};

std::vector<float> varied_weights() {
  std::vector<float> weights = noise<float>(std::size(kMagnitudes) * kVariedDepth, 5);
  for (int64_t i = 0; i < std::ssize(weights); ++i) {
    const float magnitude = kMagnitudes[i / kVariedDepth];
    if (magnitude == 3) weights[i] = std::abs(weights[i]);
    weights[i] *= magnitude / static_cast<float>(1 << (i / kWeightGroup % 10));
  }
  return weights;
}

TEST(NarrowWeights, GroupsAreRoundedEvenlyAtEveryMagnitudeAndKeepTheirZeros) {
  std::vector<float> weights = varied_weights();
  for (size_t i = 0; i < weights.size(); i += 17) weights[i] = 0;
  for (const int bits : {4, 6, 8}) {
    const PanelFormat format = grouped_format(bits);
    const std::vector<float> held = Packed(format, weights, std::size(kMagnitudes)).read_back();
    for (int64_t first = 0; first < std::ssize(weights); first += kWeightGroup) {
      const auto group = weights.begin() + first;
      const auto [low, high] = std::minmax_element(group, group + kWeightGroup);
      // Some step that is tried covers the group with a level to spare, and has 12 - bits digits.
      const double step = (std::max(*high, 0.0F) - std::min(*low, 0.0F)) / ((1 << bits) - 2.0) *
                          (1 + std::ldexp(1.0, bits - 12));
      double squares = 0;
      for (int64_t i = first; i < first + kWeightGroup; ++i) {
        squares += std::pow(double{held[i]} - weights[i], 2);
        ASSERT_TRUE(weights[i] != 0 || held[i] == 0) << bits << " bits at " << i;
      }
      // Even rounding has a variance of 1/12, and a mean of 32 squares varies by a sixth of that.
      ASSERT_LE(squares / kWeightGroup, 1.5 * step * step / 12) << bits << " bits at " << first;
    }
  }
}

TEST(NarrowWeights, HalvesAreRoundedOnceAtEveryMagnitude) {
  const std::vector<float> weights = varied_weights();
  const auto check = [&](const PanelFormat& format, double relative_error) {
    const std::vector<float> held = Packed(format, weights, std::size(kMagnitudes)).read_back();
    for (size_t i = 0; i < weights.size(); ++i) {
      const double subnormal_error = kMagnitudes[i / kVariedDepth] * 0x1p-25;
      ASSERT_NEAR(held[i], weights[i], std::abs(weights[i]) * relative_error + subnormal_error);
    }
  };
  check(float16_format(), 0x1p-11);
  check(bfloat16_format(), kBFloat16Error);
  check(pair_format(), kBFloat16Error);
}

TEST(NarrowWeights, Float16HoldsItsOwnNumbersExactly) {
  std::vector<float> weights;
  for (uint16_t bits = 0; bits < 0x7C00; ++bits) weights.push_back(Half::from_bits(bits));
  for (const int64_t columns : {1, 31}) {
    EXPECT_EQ(Packed(formats()[6], weights, columns).read_back(), weights);
  }
}

}  // namespace
}  // namespace rush::cpu::testing
#endif
