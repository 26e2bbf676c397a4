#include "backends/cpu/normalization/channels.h"

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"
#include "core/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/normalization/channels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/float_or_double.h"
#include "backends/cpu/normalization/moments-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

// Channels-last data is measured in blocks that stay in L2 between the two passes. The blocks do
// not depend on the number of threads, so neither do the results.
constexpr int64_t kBlockPositions = 256;
constexpr int64_t kBlockChannels = 256;

// `row_moments` for each of `width` columns, of `height` rows that are `stride` apart.
template <class T>
HWY_FLATTEN void column_moments(const T* block, int64_t height, int64_t width, int64_t stride,
                                Moments* moments) {
  const hn::ScalableTag<T> d;
  const auto for_each_vector = [&](const auto& body) HWY_ATTR {
    for (int64_t row = 0; row < height; ++row) {
      for_each_chunk<T>(0, width, [&](auto chunk) HWY_ATTR {
        body(chunk.load(block + row * stride), chunk.offset);
      });
    }
  };
  HWY_ALIGN T pivots[kBlockChannels] = {};
  HWY_ALIGN T deviations[kBlockChannels] = {};
  HWY_ALIGN T squares[kBlockChannels] = {};
  const auto share = hn::Set(d, T{1} / static_cast<T>(height));
  for_each_vector([&](auto x, int64_t i) HWY_ATTR {
    hn::Store(hn::MulAdd(x, share, hn::Load(d, pivots + i)), d, pivots + i);
  });
  for_each_vector([&](auto x, int64_t i) HWY_ATTR {
    const auto deviation = hn::Sub(x, hn::Load(d, pivots + i));
    hn::Store(hn::Add(deviation, hn::Load(d, deviations + i)), d, deviations + i);
    hn::Store(hn::MulAdd(deviation, deviation, hn::Load(d, squares + i)), d, squares + i);
  });
  for (int64_t i = 0; i < width; ++i) {
    moments[i] = Moments::around(pivots[i], static_cast<double>(height), deviations[i], squares[i]);
  }
}

// Some rows of channels-last data, or one row of contiguous data.
struct Block {
  int64_t offset;
  int64_t sample;
  int64_t channel;
  int64_t height;
  int64_t width;
};

// `reduce(block, results)` gives a result for each channel of a block.
template <class Result>
void reduce_channels_last(const ChannelLayout& layout, Result* results,
                          FunctionRef<void(const Block&, Result*)> reduce) {
  const int64_t channels = layout.channels;
  const int64_t bands = (layout.positions + kBlockPositions - 1) / kBlockPositions;
  const Scratch<Result> parts(bands > 1 ? layout.batch * bands * channels : 0);
  Result* const band_results = bands > 1 ? parts.data() : results;
  const int64_t grain = grain_for(std::min(layout.positions, kBlockPositions) * channels);
  parallel_for(0, layout.batch * bands, grain, [&](int64_t first, int64_t end) HWY_ATTR {
    for (int64_t band = first; band < end; ++band) {
      const int64_t sample = band / bands;
      const int64_t position = band % bands * kBlockPositions;
      for (int64_t channel = 0; channel < channels; channel += kBlockChannels) {
        reduce({(sample * layout.positions + position) * layout.pitch + channel, sample, channel,
                std::min(kBlockPositions, layout.positions - position),
                std::min(kBlockChannels, channels - channel)},
               band_results + band * channels + channel);
      }
    }
  });
  if (bands == 1) return;
  std::fill_n(results, layout.batch * channels, Result());
  for (int64_t band = 0; band < layout.batch * bands; ++band) {
    Result* sample = results + band / bands * channels;
    for (int64_t i = 0; i < channels; ++i) sample[i].merge(parts[band * channels + i]);
  }
}

template <class Result>
void reduce_channels(const ChannelLayout& layout, Result* results,
                     FunctionRef<void(const Block&, Result*)> reduce) {
  if (layout.channels_last) return reduce_channels_last(layout, results, reduce);
  const int64_t count = layout.positions;
  parallel_for(0, layout.batch * layout.channels, grain_for(count),
               [&](int64_t first, int64_t end) HWY_ATTR {
                 Block row{0, first / layout.channels, first % layout.channels, 1, count};
                 for (; first < end; ++first) {
                   row.offset = (row.sample * layout.pitch + row.channel) * count;
                   reduce(row, results + first);
                   if (++row.channel < layout.channels) continue;
                   row.channel = 0;
                   ++row.sample;
                 }
               });
}

template <class T>
void measure(const ChannelLayout& layout, const void* data, Moments* moments) {
  reduce_channels<Moments>(layout, moments, [&](const Block& block, Moments* out) HWY_ATTR {
    const T* const first = static_cast<const T*>(data) + block.offset;
    if (layout.channels_last)
      return column_moments(first, block.height, block.width, layout.pitch, out);
    *out = row_moments(first, block.width);
  });
}

template <class T>
struct GradientRows {
  const T* gradient;
  const T* input;
  const T* centres;
};

template <class T>
HWY_FLATTEN void sum_columns(GradientRows<T> rows, const Block& block, int64_t stride,
                             GradientSums* sums) {
  const hn::ScalableTag<T> d;
  HWY_ALIGN T gradients[kBlockChannels] = {};
  HWY_ALIGN T products[kBlockChannels] = {};
  for (int64_t row = 0; row < block.height; ++row) {
    for_each_chunk<T>(0, block.width, [&](auto chunk) HWY_ATTR {
      const int64_t i = chunk.offset;
      const auto gradient = chunk.load(rows.gradient + row * stride);
      const auto centred = hn::Sub(chunk.load(rows.input + row * stride), chunk.load(rows.centres));
      hn::Store(hn::Add(gradient, hn::Load(d, gradients + i)), d, gradients + i);
      hn::Store(hn::MulAdd(gradient, centred, hn::Load(d, products + i)), d, products + i);
    });
  }
  for (int64_t i = 0; i < block.width; ++i) sums[i] = {gradients[i], products[i]};
}

template <class T>
HWY_FLATTEN GradientSums sum_row(GradientRows<T> row, int64_t count) {
  const hn::ScalableTag<T> d;
  const auto centre = hn::Set(d, *row.centres);
  GradientSums sums;
  for (int64_t first = 0; first < count; first += kMomentsPiece) {
    auto gradients = hn::Zero(d);
    auto products = hn::Zero(d);
    for_each_chunk<T>(first, std::min(first + kMomentsPiece, count), [&](auto chunk) HWY_ATTR {
      const auto gradient = chunk.load(row.gradient);
      gradients = hn::Add(gradients, gradient);
      products = hn::MulAdd(gradient, hn::Sub(chunk.load(row.input), centre), products);
    });
    sums.merge(
        {hn::GetLane(hn::SumOfLanes(d, gradients)), hn::GetLane(hn::SumOfLanes(d, products))});
  }
  return sums;
}

template <class T>
void correlate(const ChannelLayout& layout, const ChannelTransform& transform, const void* input,
               GradientSums* sums) {
  reduce_channels<GradientSums>(layout, sums, [&](const Block& block, GradientSums* out) HWY_ATTR {
    const int64_t centre =
        (transform.per_sample ? block.sample * layout.channels : 0) + block.channel;
    const GradientRows<T> rows{static_cast<const T*>(transform.gradient) + block.offset,
                               static_cast<const T*>(input) + block.offset,
                               static_cast<const T*>(transform.centres) + centre};
    if (layout.channels_last) return sum_columns(rows, block, layout.pitch, out);
    *out = sum_row(rows, block.width);
  });
}

// A row is the channels of one position, or the positions of one channel.
template <bool kHasGradient, class T>
HWY_FLATTEN void transform_rows(const ChannelLayout& layout, const ChannelTransform& transform,
                                const T* input, T* output, int64_t first, int64_t end) {
  const hn::ScalableTag<T> d;
  const T* const gradient = static_cast<const T*>(transform.gradient);
  const int64_t width = layout.channels_last ? layout.channels : layout.positions;
  const int64_t rows_per_sample = layout.channels_last ? layout.positions : layout.channels;
  // `coefficient(chunk, i)` gives the centres, scales, shifts or gains.
  const auto transform_row = [&](int64_t start, const auto& coefficient) HWY_ATTR {
    for_each_chunk<T>(0, width, [&](auto chunk) HWY_ATTR {
      const auto centred = hn::Sub(chunk.load(input + start), coefficient(chunk, 0));
      auto y = hn::MulAdd(centred, coefficient(chunk, 1), coefficient(chunk, 2));
      if (kHasGradient) y = hn::MulAdd(chunk.load(gradient + start), coefficient(chunk, 3), y);
      chunk.store(y, output + start);
    });
  };
  for (int64_t row = first, sample = first / rows_per_sample; row < end; ++sample) {
    const int64_t offset = transform.per_sample ? sample * layout.channels : 0;
    const T* const arrays[] = {static_cast<const T*>(transform.centres) + offset,
                               static_cast<const T*>(transform.scales) + offset,
                               static_cast<const T*>(transform.shifts) + offset,
                               static_cast<const T*>(transform.gains) + offset};
    for (const int64_t stop = std::min(end, (sample + 1) * rows_per_sample); row < stop; ++row) {
      if (layout.channels_last) {
        transform_row(row * layout.pitch,
                      [&](auto chunk, int i) HWY_ATTR { return chunk.load(arrays[i]); });
        continue;
      }
      const int64_t channel = row - sample * rows_per_sample;
      const T values[] = {arrays[0][channel], arrays[1][channel], arrays[2][channel],
                          arrays[3][channel]};
      transform_row((sample * layout.pitch + channel) * width,
                    [&](auto, int i) HWY_ATTR { return hn::Set(d, values[i]); });
    }
  }
}

template <class T>
void apply(const ChannelLayout& layout, const ChannelTransform& transform, const void* input,
           void* output) {
  const int64_t width = layout.channels_last ? layout.channels : layout.positions;
  const int64_t rows = layout.batch * layout.channels * layout.positions / width;
  parallel_for(0, rows, grain_for(width), [&](int64_t first, int64_t end) HWY_ATTR {
    const auto rows_of =
        transform.gradient != nullptr ? transform_rows<true, T> : transform_rows<false, T>;
    rows_of(layout, transform, static_cast<const T*>(input), static_cast<T*>(output), first, end);
  });
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void measure_channels(const ChannelLayout& layout, const void* input, Moments* moments) {
  RUSH_FOR_FLOAT_OR_DOUBLE(measure, layout.dtype)(layout, input, moments);
}

void sum_gradients(const ChannelLayout& layout, const ChannelTransform& transform,
                   const void* input, GradientSums* sums) {
  RUSH_FOR_FLOAT_OR_DOUBLE(correlate, layout.dtype)(layout, transform, input, sums);
}

void transform_channels(const ChannelLayout& layout, const ChannelTransform& transform,
                        const void* input, void* output) {
  RUSH_FOR_FLOAT_OR_DOUBLE(apply, layout.dtype)(layout, transform, input, output);
}

}  // namespace rush::cpu
#endif
