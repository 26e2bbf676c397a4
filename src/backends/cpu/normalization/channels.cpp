#include "backends/cpu/normalization/channels.h"

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"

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

template <class T>
void measure_channels_last(const ChannelLayout& layout, const T* input, Moments* moments) {
  const int64_t channels = layout.channels;
  const int64_t bands = (layout.positions + kBlockPositions - 1) / kBlockPositions;
  const Scratch<Moments> band_moments(layout.batch * bands * channels);
  const int64_t grain = grain_for(std::min(layout.positions, kBlockPositions) * channels);
  parallel_for(0, layout.batch * bands, grain, [&](int64_t first, int64_t end) HWY_ATTR {
    for (int64_t band = first; band < end; ++band) {
      const int64_t position = band % bands * kBlockPositions;
      const T* rows = input + (band / bands * layout.positions + position) * channels;
      for (int64_t channel = 0; channel < channels; channel += kBlockChannels) {
        column_moments(rows + channel, std::min(kBlockPositions, layout.positions - position),
                       std::min(kBlockChannels, channels - channel), channels,
                       &band_moments[band * channels + channel]);
      }
    }
  });
  std::fill_n(moments, layout.batch * channels, Moments());
  for (int64_t band = 0; band < layout.batch * bands; ++band) {
    Moments* sample = moments + band / bands * channels;
    for (int64_t i = 0; i < channels; ++i) sample[i].merge(band_moments[band * channels + i]);
  }
}

template <class T>
void measure(const ChannelLayout& layout, const void* data, Moments* moments) {
  const T* input = static_cast<const T*>(data);
  if (layout.channels_last) return measure_channels_last(layout, input, moments);
  const int64_t count = layout.positions;
  parallel_for(0, layout.batch * layout.channels, grain_for(count),
               [&](int64_t first, int64_t end) HWY_ATTR {
                 for (; first < end; ++first)
                   moments[first] = row_moments(input + first * count, count);
               });
}

// A row is the channels of one position, or the positions of one channel.
template <class T>
HWY_FLATTEN void transform_rows(const ChannelLayout& layout, const ChannelTransform& transform,
                                const T* input, T* output, int64_t first, int64_t end) {
  const hn::ScalableTag<T> d;
  const int64_t width = layout.channels_last ? layout.channels : layout.positions;
  const int64_t rows_per_sample = layout.channels_last ? layout.positions : layout.channels;
  for (int64_t row = first; row < end;) {
    const int64_t sample = row / rows_per_sample;
    const int64_t offset = transform.per_sample ? sample * layout.channels : 0;
    const T* centres = static_cast<const T*>(transform.centres) + offset;
    const T* scales = static_cast<const T*>(transform.scales) + offset;
    const T* shifts = static_cast<const T*>(transform.shifts) + offset;
    for (const int64_t stop = std::min(end, (sample + 1) * rows_per_sample); row < stop; ++row) {
      const T* x = input + row * width;
      T* y = output + row * width;
      if (layout.channels_last) {
        for_each_chunk<T>(0, width, [&](auto chunk) HWY_ATTR {
          const auto centred = hn::Sub(chunk.load(x), chunk.load(centres));
          chunk.store(hn::MulAdd(centred, chunk.load(scales), chunk.load(shifts)), y);
        });
      } else {
        const int64_t channel = row - sample * rows_per_sample;
        const auto centre = hn::Set(d, centres[channel]);
        const auto scale = hn::Set(d, scales[channel]);
        const auto shift = hn::Set(d, shifts[channel]);
        for_each_chunk<T>(0, width, [&](auto chunk) HWY_ATTR {
          chunk.store(hn::MulAdd(hn::Sub(chunk.load(x), centre), scale, shift), y);
        });
      }
    }
  }
}

template <class T>
void apply(const ChannelLayout& layout, const ChannelTransform& transform, const void* input,
           void* output) {
  const int64_t width = layout.channels_last ? layout.channels : layout.positions;
  const int64_t rows = layout.batch * layout.channels * layout.positions / width;
  parallel_for(0, rows, grain_for(width), [&](int64_t first, int64_t end) HWY_ATTR {
    transform_rows(layout, transform, static_cast<const T*>(input), static_cast<T*>(output), first,
                   end);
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

void transform_channels(const ChannelLayout& layout, const ChannelTransform& transform,
                        const void* input, void* output) {
  RUSH_FOR_FLOAT_OR_DOUBLE(apply, layout.dtype)(layout, transform, input, output);
}

}  // namespace rush::cpu
#endif
