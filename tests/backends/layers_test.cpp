// Softmax, norms, pooling and resampling, against their definitions in float64.

#include <functional>

#include "layer_support.h"

namespace rush::cpu::testing {
namespace {

// The elements of a dense array of sizes [outer, size, inner] that differ only in the middle.
template <class Body>
void for_each_line(Doubles& values, int64_t size, int64_t inner, const Body& body) {
  for (int64_t line = 0; line * size < std::ssize(values); ++line) {
    double* const first = &values[line / inner * size * inner + line % inner];
    Doubles elements(size);
    for (int64_t i = 0; i < size; ++i) elements[i] = first[i * inner];
    body(elements);
    for (int64_t i = 0; i < size; ++i) first[i * inner] = elements[i];
  }
}

double mean_of(const Doubles& values) {
  long double sum = 0;
  for (const double value : values) sum += value;
  return static_cast<double>(sum / values.size());
}

double stored_as(ScalarType dtype, double value) {
  if (dtype == kHalf) return Half(static_cast<float>(value));
  return dtype == kBFloat16 ? static_cast<double>(BFloat16(static_cast<float>(value))) : value;
}

Doubles expected_softmax(const Tensor& x, int64_t dim, bool is_log) {
  // Along the last dimension, PyTorch keeps a row's sum and its logarithm in the tensor's dtype.
  const ScalarType kept = dim == x.dim() - 1 ? x.dtype() : kDouble;
  Doubles values = doubles(x);
  for_each_line(values, x.size(dim), checked_numel(x.sizes().slice(dim + 1)), [&](Doubles& line) {
    const double largest = *std::max_element(line.begin(), line.end());
    long double sum = 0;
    for (const double value : line) sum += std::exp(value - largest);
    const double log_sum = stored_as(kept, std::log(stored_as(kept, static_cast<double>(sum))));
    for (double& value : line) {
      value = is_log ? value - largest - log_sum : std::exp(value - largest) / sum;
    }
  });
  return values;
}

RC_GTEST_PROP(Softmax, MatchesTheFormulaAlongAnyDimension, ()) {
  Tensor x = draw_tensor({draw(1, 3), draw(1, 70), draw(1, 2), draw(1, 70)}, draw_floating_dtype());
  x = draw_layout(x * 8 + 100 * draw(-1, 1));
  if (draw_flag()) x.masked_fill_(draw_tensor(x.sizes(), kFloat) > 0.8, -kInfinity);
  const int64_t dim = draw(0, 3);
  // Rounding a difference of up to 16 is worth 16 roundings of its exponential.
  RC_ASSERT(mismatch(softmax(x, dim), expected_softmax(x, dim, false), 32, 0x1p-13) == "");
  RC_ASSERT(mismatch(log_softmax(x, dim), expected_softmax(x, dim, true), 16) == "");
}

TEST(Softmax, StaysAccurateAlongALongDimension) {
  for (const int64_t inner : {1, 2}) {
    const Tensor x = noise_tensor({200000, inner}, 1);
    EXPECT_EQ(mismatch(softmax(x, 0), expected_softmax(x, 0, false), 16, 0), "");
  }
}

TEST(Softmax, IsSafeOnlyForALineOfMinusInfinity) {
  const Tensor x = tensor({{-kInfinity, -kInfinity}, {-kInfinity, kNotANumber}, {-kInfinity, 1.0}});
  const Doubles safe = {0, 0, kNotANumber, kNotANumber, 0, 1};
  EXPECT_EQ(mismatch(_safe_softmax(x, 1), safe, 0), "");
  EXPECT_EQ(mismatch(_safe_softmax(x.t(), 0).t(), safe, 0), "");
  EXPECT_EQ(mismatch(softmax(x.select(0, 0), 0), {kNotANumber, kNotANumber}, 0), "");
}

// Normalises each run of `size` elements of `x`, then applies a weight and a bias that broadcast.
Doubles expected_norm(const Tensor& x, int64_t size, const Tensor& weight, const Tensor& bias,
                      bool centres = true) {
  Doubles values = doubles(x);
  for_each_line(values, size, 1, [&](Doubles& line) {
    // The second round removes what the first mean's rounding left.
    for (int round = 0; centres && round < 2; ++round) {
      const double mean = mean_of(line);
      for (double& value : line) value -= mean;
    }
    Doubles squares = line;
    for (double& square : squares) square *= square;
    const double deviation = std::sqrt(mean_of(squares) + 1e-5);
    for (double& value : line) value /= deviation;
  });
  Tensor result = tensor(values, kDouble).view(x.sizes());
  if (weight.defined()) result = result * weight;
  return doubles(bias.defined() ? result + bias : result);
}

// float32 may be far from zero, where a variance from the sum of squares would lose every digit.
Tensor draw_norm_input(IntArrayRef sizes) {
  const ScalarType dtype = draw_floating_dtype();
  return draw_layout(draw_tensor(sizes, dtype) + (dtype == kFloat ? 10000 * draw(0, 1) : 0));
}

Tensor draw_parameter(IntArrayRef sizes, const Tensor& input) {
  return draw(0, 3) == 0 ? Tensor() : draw_tensor(sizes, input.dtype());
}

constexpr double kNormRoundings = 32;

RC_GTEST_PROP(LayerNorm, MatchesTheFormula, ()) {
  const Tensor x = draw_norm_input({draw(1, 2), draw(1, 20), draw(1, 3), draw(1, 140)});
  const IntArrayRef shape = x.sizes().slice(draw(1, 3));
  const int64_t size = checked_numel(shape);
  const Tensor weight = draw_parameter(shape, x), bias = draw_parameter(shape, x);
  RC_ASSERT(mismatch(layer_norm(x, shape, weight, bias), expected_norm(x, size, weight, bias),
                     kNormRoundings) == "");
  RC_ASSERT(mismatch(rms_norm(x, shape, weight, 1e-5), expected_norm(x, size, weight, {}, false),
                     kNormRoundings) == "");
}

RC_GTEST_PROP(GroupNorm, MatchesTheFormulaAndKeepsTheFormat, ()) {
  const int64_t groups = draw(1, 5), group_size = draw(1, 9), channels = groups * group_size;
  const Tensor x = draw_norm_input({draw(1, 2), channels, draw(1, 20), draw(1, 20)});
  const Tensor weight = draw_parameter({channels}, x), bias = draw_parameter({channels}, x);
  const auto column = [](const Tensor& each) {
    return each.defined() ? each.view({-1, 1, 1}) : each;
  };
  const Tensor y = group_norm(x, groups, weight, bias);
  RC_ASSERT(y.is_contiguous(x.suggest_memory_format()));
  RC_ASSERT(
      mismatch(y,
               expected_norm(x, group_size * x.size(2) * x.size(3), column(weight), column(bias)),
               kNormRoundings) == "");
}

TEST(BatchNorm, TrainsAndThenEvaluatesInBothFormats) {
  for (const MemoryFormat format : {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast}) {
    for (const int64_t channels : {3, 16, 273}) {
      const Tensor x = (noise_tensor({3, channels, 9, 11}, 1) + 2).contiguous(format);
      const Tensor weight = noise_tensor({channels}, 2), bias = noise_tensor({channels}, 3);
      const auto column = [](const Tensor& values) { return values.to(kDouble).view({-1, 1, 1}); };
      const Tensor wide = x.to(kDouble);
      const Tensor batch_mean = wide.mean({0, 2, 3});
      const Tensor batch_variance = (wide - column(batch_mean)).square().mean({0, 2, 3});
      const auto formula = [&](const Tensor& mean, const Tensor& variance) {
        return doubles((wide - column(mean)) / (column(variance) + 1e-5).sqrt() * column(weight) +
                       column(bias));
      };
      const Tensor mean = ones({channels}), variance = ones({channels});

      const Tensor trained = batch_norm(x, weight, bias, mean, variance, true, 0.25, 1e-5, false);
      EXPECT_EQ(mismatch(trained, formula(batch_mean, batch_variance), kNormRoundings), "");
      EXPECT_EQ(mismatch(mean, doubles(batch_mean * 0.25 + 0.75), 4), "");
      EXPECT_EQ(mismatch(variance, doubles(batch_variance * (0.25 * 297 / 296) + 0.75), 4), "");

      const Tensor evaluated =
          batch_norm(x, weight, bias, mean, variance, false, 0.25, 1e-5, false);
      EXPECT_EQ(mismatch(evaluated, formula(mean, variance), 4), "");
      EXPECT_TRUE(trained.is_contiguous(format) && evaluated.is_contiguous(format));
    }
  }
}

struct Tap {
  int64_t position;
  double weight;
};
// What an output reads along dimension 2 or 3. Positions outside the input are ignored.
using TapsOf = std::function<std::vector<Tap>(int64_t dim, int64_t place)>;

struct Filtered {
  Doubles sums;
  Doubles maxima;
  Doubles indices;
};

Filtered filter(const Tensor& x, IntArrayRef sizes, const TapsOf& taps_of) {
  const Doubles values = doubles(x);
  const int64_t height = x.size(2), width = x.size(3), places = sizes[2] * sizes[3];
  const size_t count = checked_numel(sizes);
  Filtered result{Doubles(count), Doubles(count, -kInfinity), Doubles(count)};
  for (int64_t place = 0; place < places; ++place) {
    const std::vector<Tap> columns = taps_of(3, place % sizes[3]);
    for (const Tap& row : taps_of(2, place / sizes[3])) {
      for (const Tap& column : columns) {
        if (row.position < 0 || row.position >= height) continue;
        if (column.position < 0 || column.position >= width) continue;
        const int64_t pixel = row.position * width + column.position;
        for (int64_t image = 0; image < sizes[0] * sizes[1]; ++image) {
          const double value = values[image * height * width + pixel];
          const int64_t i = image * places + place;
          result.sums[i] += value * row.weight * column.weight;
          if (value > result.maxima[i] || std::isnan(value)) {
            result.maxima[i] = value;
            result.indices[i] = static_cast<double>(pixel);
          }
        }
      }
    }
  }
  return result;
}

std::vector<Tap> even_taps(int64_t first, int64_t count, int64_t step = 1) {
  std::vector<Tap> taps;
  for (int64_t i = 0; i < count; ++i)
    taps.push_back({first + i * step, 1 / static_cast<double>(count)});
  return taps;
}

// Many channels or a wide row, to fill the lanes in either format.
Tensor draw_images(int64_t least_side) {
  const bool is_deep = draw_flag();
  return draw_layout(draw_tensor({draw(1, 2), draw(1, is_deep ? 70 : 3), draw(least_side, 9),
                                  draw(least_side, is_deep ? 9 : 90)},
                                 draw_floating_dtype()));
}

RC_GTEST_PROP(Pooling, MatchesTheDefinitionForASlidingWindow, ()) {
  const Tensor x = draw_images(7);
  if (draw_flag()) x.masked_fill_(x > 0.9, kNotANumber);
  const DimVector size{draw(1, 4), draw(1, 4)}, stride{draw(1, 3), draw(1, 3)};
  const DimVector padding{draw(0, size[0] / 2), draw(0, size[1] / 2)};
  DimVector dilation{draw(1, 2), draw(1, 2)};
  const TapsOf window = [&](int64_t dim, int64_t place) {
    return even_taps(place * stride[dim - 2] - padding[dim - 2], size[dim - 2], dilation[dim - 2]);
  };

  const bool ceil_mode = draw_flag();
  const auto [maxima, indices] =
      max_pool2d_with_indices(x, size, stride, padding, dilation, ceil_mode);
  const Filtered expected = filter(x, maxima.sizes(), window);
  RC_ASSERT(maxima.is_contiguous(x.suggest_memory_format()));
  RC_ASSERT(mismatch(maxima, expected.maxima, 0) == "");
  RC_ASSERT(doubles(indices) == expected.indices);
  RC_ASSERT(mismatch(max_pool2d(x, size, stride, padding, dilation, ceil_mode), expected.maxima,
                     0) == "");

  dilation = {1, 1};
  const Tensor averages = avg_pool2d(x, size, stride, padding);
  RC_ASSERT(mismatch(averages, filter(x, averages.sizes(), window).sums, 16) == "");
}

RC_GTEST_PROP(Pooling, MatchesTheDefinitionForAnAdaptiveWindow, ()) {
  const Tensor x = draw_images(1);
  const DimVector sizes{x.size(0), x.size(1), draw(1, 10), draw(1, 20)};
  const Filtered expected = filter(x, sizes, [&](int64_t dim, int64_t place) {
    const int64_t first = place * x.size(dim) / sizes[dim];
    return even_taps(first, ((place + 1) * x.size(dim) + sizes[dim] - 1) / sizes[dim] - first);
  });
  const auto [maxima, indices] = adaptive_max_pool2d(x, {sizes[2], sizes[3]});
  RC_ASSERT(mismatch(maxima, expected.maxima, 0) == "");
  RC_ASSERT(doubles(indices) == expected.indices);
  RC_ASSERT(mismatch(adaptive_avg_pool2d(x, {sizes[2], sizes[3]}), expected.sums, 16) == "");
}

double cubic(double distance) {
  const double t = std::abs(distance);
  if (t < 1) return 1.25 * t * t * t - 2.25 * t * t + 1;
  return -0.75 * t * t * t + 3.75 * t * t - 6 * t + 3;
}

RC_GTEST_PROP(Resampling, MatchesEachFilter, ()) {
  const Tensor x = draw_images(1);
  const DimVector sizes{x.size(0), x.size(1), draw(1, 12), draw(1, x.size(1) > 3 ? 12 : 120)};
  const IntArrayRef output_size = IntArrayRef(sizes).slice(2);
  const bool align_corners = draw_flag();
  const auto interpolated = [&](int64_t radius) {
    return filter(x, sizes, [&](int64_t dim, int64_t place) {
      const double in = x.size(dim), out = sizes[dim];
      const double position = align_corners ? place * (in - 1) / std::max(out - 1, 1.0)
                                            : (place + 0.5) * in / out - 0.5;
      std::vector<Tap> taps = even_taps(std::floor(position) - radius + 1, 2 * radius);
      for (Tap& tap : taps) {
        const double distance = position - tap.position;
        // PyTorch keeps cubic weights in the image's dtype.
        tap = {std::clamp<int64_t>(tap.position, 0, in - 1),
               radius == 1 ? 1 - std::abs(distance) : stored_as(x.dtype(), cubic(distance))};
      }
      return taps;
    });
  };
  // Positions are rounded, twice, at their own magnitude, and the slope is up to 3.
  const double roundings = 16 + 6 * static_cast<double>(x.size(2) + x.size(3));
  RC_ASSERT(mismatch(upsample_bilinear2d(x, output_size, align_corners), interpolated(1).sums,
                     roundings) == "");
  RC_ASSERT(mismatch(upsample_bicubic2d(x, output_size, align_corners), interpolated(2).sums,
                     roundings) == "");

  const Filtered nearest = filter(x, sizes, [&](int64_t dim, int64_t place) {
    const float step = static_cast<float>(x.size(dim)) / static_cast<float>(sizes[dim]);
    return even_taps(static_cast<int64_t>(static_cast<float>(place) * step), 1);
  });
  RC_ASSERT(doubles(upsample_nearest2d(x, output_size)) == nearest.sums);
}

}  // namespace
}  // namespace rush::cpu::testing
