#include "backends/cpu/convolution/sliding_kernels.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/convolution/sliding_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/gemm/activate-inl.h"
#include "backends/cpu/gemm/register_hints-inl.h"
#include "backends/cpu/target.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
constexpr int64_t kLanes = hn::MaxLanes(D());

// Each kind of window says how an input enters a sum. `Member` picks that input in each group.

struct Depthwise {
  static constexpr bool kHasWeights = true;
  static constexpr bool kHasGroups = false;

  struct Member {
    HWY_INLINE Member(int64_t, int64_t) {}
    HWY_INLINE V of(V inputs) const { return inputs; }
  };
  static HWY_INLINE V empty() { return hn::Zero(D()); }
  static HWY_INLINE V add(V sum, V input, V weight) { return add_product(sum, input, weight); }
};

// A vector holds whole groups, so a shuffle hands each output an input of its own group.
struct NarrowGroups : Depthwise {
  static constexpr bool kHasGroups = true;

  class Member {
   public:
    HWY_INLINE Member(int64_t index, int64_t group_size) {
      const hn::RebindToSigned<D> di;
      const auto first = hn::And(hn::Iota(di, 0), hn::Set(di, static_cast<int32_t>(-group_size)));
      lanes_ = hn::IndicesFromVec(D(), hn::Add(first, hn::Set(di, static_cast<int32_t>(index))));
    }
    HWY_INLINE V of(V inputs) const { return hn::TableLookupLanes(inputs, lanes_); }

   private:
    decltype(hn::SetTableIndices(D(), static_cast<const int32_t*>(nullptr))) lanes_;
  };
};

struct Maximum : Depthwise {
  static constexpr bool kHasWeights = false;

  static HWY_INLINE V empty() { return hn::Neg(hn::Inf(D())); }
  static HWY_INLINE V add(V most, V input, V) {
    return hn::IfThenElse(hn::IsNaN(input), input, at_least(most, input));
  }
};

template <int kCount>
HWY_INLINE void fetch_pixels(const float* pixel, int64_t step) {
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i, pixel += step) __builtin_prefetch(pixel, 0, 2);
}

template <class Kind, int kTaps, int kStride, int kPixels>
struct Tile {
  static constexpr int kSpan = (kPixels - 1) * kStride + kTaps;

  V sums[kPixels];

  template <class Body>
  HWY_INLINE void for_each(const Body& body) {
#pragma GCC unroll 8
    for (V& sum : sums) body(sum);
  }

  // One row of the window, for one member of each group.
  HWY_INLINE void add_row(const SlidingTiles& tiles, const float* input, const float* weight,
                          int64_t weight_step, const typename Kind::Member& member) {
    V weights[kTaps];
#pragma GCC unroll 8
    for (int tap = 0; tap < kTaps; ++tap)
      weights[tap] = Kind::kHasWeights ? hn::LoadU(D(), weight + tap * weight_step) : Kind::empty();
    const int64_t input_step = tiles.input_step;
#pragma GCC unroll 32
    for (int column = 0; column < kSpan; ++column, input += input_step) {
      pin(input);
      if (column < kTaps / 2 && HWY_UNLIKELY(column < tiles.inside.first)) continue;
      if (column >= kSpan - kTaps / 2 && HWY_UNLIKELY(column >= tiles.inside.end())) continue;
      const V value = member.of(hn::LoadU(D(), input));
#pragma GCC unroll 8
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        const int tap = column - pixel * kStride;
        if (tap >= 0 && tap < kTaps) sums[pixel] = Kind::add(sums[pixel], value, weights[tap]);
      }
    }
  }
};

template <class Kind, int kTaps, int kStride, int kPixels>
HWY_FLATTEN void slide_tiles(const SlidingTiles& shared) {
  const D d;
  // A copy, which no store can be thought to change.
  const SlidingTiles tiles = shared;
  const Bounds<D> bounds(d, tiles.finish);
  const bool clamps = tiles.finish.is_simple() && tiles.finish.activation != Activation::None;
  const int64_t members = Kind::kHasGroups ? tiles.group_size : 1;
  const int64_t weight_step = members * tiles.weights.stride;
  for (int64_t channel = 0; channel < tiles.channels; channel += kLanes) {
    const float* const bias = tiles.finish.bias;
    const V start = bias != nullptr ? hn::LoadU(d, bias + channel) : Kind::empty();
    const int64_t input_offset = tiles.input_offset + channel;
    const int64_t out_offset = tiles.out_offset + channel;
    for (const SlidingRow* row = tiles.rows; row != tiles.rows + tiles.row_count; ++row) {
      Tile<Kind, kTaps, kStride, kPixels> tile;
      tile.for_each([&](V& sum) HWY_ATTR { sum = start; });
      const float* weight = nullptr;
      if (Kind::kHasWeights)
        weight = tiles.weights.data + channel + row->taps.first * kTaps * weight_step;
      const float* const* const end = row->inputs + row->taps.count;
#pragma GCC unroll 1
      for (const float* const* input = row->inputs; input != end; ++input) {
        if (tiles.input_lookahead != 0 && end - input <= kStride) {
          fetch_pixels<kPixels * kStride>(*input + input_offset + tiles.input_lookahead,
                                          tiles.input_step);
        }
#pragma GCC unroll 1
        for (int64_t member = 0; member < members; ++member) {
          tile.add_row(tiles, *input + input_offset, weight + member * tiles.weights.stride,
                       weight_step, {member, members});
        }
        weight += kTaps * weight_step;
      }

      if (const float* addend = row->addend) {
        tile.for_each([&](V& sum) HWY_ATTR {
          sum = hn::Add(sum, hn::LoadU(d, addend + out_offset));
          addend += tiles.out_step;
        });
      }
      if (clamps) tile.for_each([&](V& sum) HWY_ATTR { sum = bounds(sum); });
      float* out = row->out + out_offset;
      if (tiles.out_lookahead != 0)
        fetch_pixels<kPixels>(out + tiles.out_lookahead, tiles.out_step);
      tile.for_each([&](V& sum) HWY_ATTR {
        pin(out);
        hn::StoreU(sum, d, out);
        out += tiles.out_step;
      });
    }
  }
}

template <class Kind>
HWY_FLATTEN void slide_one_pixel(const SlidingTiles& tiles) {
  const D d;
  const Bounds<D> bounds(d, tiles.finish);
  for (int64_t channel = 0; channel < tiles.channels; channel += kLanes) {
    const int64_t count = std::min(kLanes, tiles.channels - channel);
    const auto load = [&](const float* pixel)
                          HWY_ATTR { return load_partial(d, pixel + channel, count); };
    for (const SlidingRow* row = tiles.rows; row != tiles.rows + tiles.row_count; ++row) {
      V sum = tiles.finish.bias != nullptr ? load(tiles.finish.bias) : Kind::empty();
      for (int64_t y = 0; y < row->taps.count; ++y) {
        for (int64_t member = 0; member < tiles.group_size; ++member) {
          const typename Kind::Member pick(member, tiles.group_size);
          for (int64_t x = tiles.inside.first; x < tiles.inside.end(); ++x) {
            const int64_t tap = (row->taps.first + y) * tiles.taps_across + x;
            const V input = load(row->inputs[y] + tiles.input_offset + x * tiles.input_step);
            const V weight =
                Kind::kHasWeights
                    ? hn::LoadU(d, tiles.weights[tap * tiles.group_size + member] + channel)
                    : input;
            sum = Kind::add(sum, pick.of(input), weight);
          }
        }
      }
      if (row->addend != nullptr) sum = hn::Add(sum, load(row->addend + tiles.out_offset));
      store_partial(bounds(sum), d, row->out + tiles.out_offset + channel, count);
    }
  }
}

template <class Kind, int kTaps, int kStride>
void offer_tiles(const ConvolutionAxis& width, SlidingKernels& kernels) {
  if (width.taps != kTaps || width.stride != kStride) return;
  kernels.long_tile = slide_tiles<Kind, kTaps, kStride, kLongTile>;
  kernels.short_tile = slide_tiles<Kind, kTaps, kStride, kShortTile>;
}

SlidingKernels kernels_for(SlidingKind kind, const ConvolutionAxis& width) {
  SlidingKernels kernels;
  if (kind == SlidingKind::Depthwise) {
    kernels.one_pixel = slide_one_pixel<Depthwise>;
    offer_tiles<Depthwise, 3, 1>(width, kernels);
    offer_tiles<Depthwise, 3, 2>(width, kernels);
    offer_tiles<Depthwise, 5, 1>(width, kernels);
    offer_tiles<Depthwise, 5, 2>(width, kernels);
    offer_tiles<Depthwise, 7, 1>(width, kernels);
    offer_tiles<Depthwise, 7, 2>(width, kernels);
  } else if (kind == SlidingKind::NarrowGroups) {
    kernels.one_pixel = slide_one_pixel<NarrowGroups>;
    offer_tiles<NarrowGroups, 3, 1>(width, kernels);
    offer_tiles<NarrowGroups, 3, 2>(width, kernels);
  } else {
    kernels.one_pixel = slide_one_pixel<Maximum>;
    offer_tiles<Maximum, 3, 2>(width, kernels);
  }
  return kernels;
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

SlidingKernels sliding_kernels(SlidingKind kind, const ConvolutionAxis& width) {
  static const auto function = RUSH_FOR_THIS_CPU(kernels_for);
  return function(kind, width);
}

}  // namespace rush::cpu
#endif
