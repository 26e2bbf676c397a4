// A point lies in each lane. The taps of a block of points are worked out once, an axis at a time,
// and then gather from one channel after another.

#include "backends/cpu/sampling/sample_grid.h"

#include <algorithm>
#include <array>

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/sampling/sample_grid.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/float_or_double.h"
#include "backends/cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

// The offsets and weights of 16 taps for so many points fill half of L1.
constexpr int64_t kBlockPoints = 128;
constexpr int kMostTapsPerAxis = 4;
constexpr int kMostTaps = 16;

// Turns coordinates into positions along one dimension of the input, counted in pixels.
template <class T>
class GridAxis {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr T kSlope = -0.75;

 public:
  // The weights are differentiated `order` times by the coordinate.
  GridAxis(const GridProblem& problem, int64_t extent, int64_t order)
      : problem_(problem), extent_(static_cast<T>(extent)), order_(order) {}

  // Returns how many taps there are. Only with zeros for padding can a position lie outside.
  HWY_INLINE int find_taps(V coordinate, V* positions, V* weights) const {
    const V one = all(1);
    const V position = problem_.units == GridUnits::Pixels
                           ? coordinate
                           : hn::MulAdd(hn::Add(coordinate, one), all(span() / 2), all(low_edge()));
    if (problem_.interpolation == GridInterpolation::Cubic)
      return find_cubic_taps(position, positions, weights);
    const V inside = padded(position);
    if (problem_.interpolation == GridInterpolation::Nearest) {
      positions[0] = hn::Round(inside);
      weights[0] = all(order_ == 0 ? 1 : 0);
      return 1;
    }
    positions[0] = hn::Floor(inside);
    positions[1] = hn::Add(positions[0], one);
    if (order_ == 0) {
      weights[1] = hn::Sub(inside, positions[0]);
      weights[0] = hn::Sub(one, weights[1]);
    } else {
      weights[1] = order_ == 1 ? slope_of_padded(position, inside) : all(0);
      weights[0] = hn::Neg(weights[1]);
    }
    return 2;
  }

  HWY_INLINE hn::Mask<D> contains(V position) const {
    return hn::And(hn::Ge(position, all(0)), hn::Lt(position, all(extent_)));
  }

 private:
  static HWY_INLINE V all(T value) { return hn::Set(D(), value); }
  // The positions that coordinates of -1 and 1 stand for are `low_edge` and `span` further.
  T low_edge() const { return problem_.units == GridUnits::Centres ? 0 : -0.5; }
  T span() const { return problem_.units == GridUnits::Centres ? extent_ - 1 : extent_; }
  T pixels_per_unit() const { return problem_.units == GridUnits::Pixels ? 1 : span() / 2; }

  // Keys's cubic convolution, with a slope of -0.75 at a distance of 1.
  HWY_INLINE int find_cubic_taps(V position, V* positions, V* weights) const {
    const V below = hn::Floor(position);
    for (int tap = 0; tap < 4; ++tap) {
      const V step = all(static_cast<T>(tap - 1));
      positions[tap] = padded(hn::Add(below, step));
      const V x = hn::Abs(hn::Sub(hn::Sub(position, below), step));
      if (order_ > 0) {
        weights[tap] = cubic_derivative(tap, x);
      } else if (tap == 1 || tap == 2) {
        weights[tap] =
            hn::MulAdd(hn::MulSub(all(kSlope + 2), x, all(kSlope + 3)), hn::Mul(x, x), all(1));
      } else {
        const V rest = hn::Sub(x, all(2));
        weights[tap] = hn::Mul(hn::Mul(all(kSlope), hn::Sub(x, all(1))), hn::Mul(rest, rest));
      }
    }
    return 4;
  }

  // Of the weight of a tap at distance `x`, which grows with the position for the first two taps.
  HWY_INLINE V cubic_derivative(int tap, V x) const {
    using Powers = std::array<T, 4>;  // The coefficients of 1, x, x^2 and x^3.
    Powers c = tap == 1 || tap == 2 ? Powers{1, 0, -(kSlope + 3), kSlope + 2}
                                    : Powers{-4 * kSlope, 8 * kSlope, -5 * kSlope, kSlope};
    const T rate = tap < 2 ? pixels_per_unit() : -pixels_per_unit();
    for (int64_t i = 0; i < order_; ++i) c = {rate * c[1], 2 * rate * c[2], 3 * rate * c[3], 0};
    return hn::MulAdd(hn::MulAdd(all(c[2]), x, all(c[1])), x, all(c[0]));
  }

  // How fast `inside` moves with the coordinate. As in PyTorch, it stands still on a border pixel.
  HWY_INLINE V slope_of_padded(V position, V inside) const {
    V slope = all(pixels_per_unit());
    if (problem_.padding == GridPadding::Zeros) return slope;
    if (problem_.padding == GridPadding::Reflection) {
      const auto is_mirrored =
          hn::Xor(hn::Lt(position, all(low_edge())), hn::Gt(phase_of(position), all(span())));
      slope = hn::IfThenElse(is_mirrored, hn::Neg(slope), slope);
    }
    return hn::IfThenElseZero(hn::And(hn::Gt(inside, all(0)), hn::Lt(inside, all(extent_ - 1))),
                              slope);
  }

  // The distance from the low edge, less whole periods of the reflections.
  HWY_INLINE V phase_of(V position) const {
    const V period = all(2 * span());
    const V distance = hn::Abs(hn::Sub(position, all(low_edge())));
    return hn::NegMulAdd(hn::Floor(hn::Div(distance, period)), period, distance);
  }

  HWY_INLINE V padded(V position) const {
    if (problem_.padding == GridPadding::Zeros) return position;
    if (problem_.padding == GridPadding::Reflection) {
      const V phase = phase_of(position);
      position = hn::Add(hn::Min(phase, hn::Sub(all(2 * span()), phase)), all(low_edge()));
    }
    // A NaN, which a period of 0 gives too, becomes the first pixel.
    return hn::Min(hn::IfThenElseZero(hn::Gt(position, all(0)), position), all(extent_ - 1));
  }

  const GridProblem& problem_;
  T extent_;
  int64_t order_;
};

template <class T>
class TapBlock {
  using D = hn::ScalableTag<T>;
  using Indices = hn::RebindToSigned<D>;
  using Index = hn::TFromD<Indices>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());

 public:
  using PerTap = T[kMostTaps][kBlockPoints];

  // For the points of `image` from `first` on.
  HWY_NOINLINE HWY_FLATTEN TapBlock(const GridProblem& problem, int64_t image, int64_t first)
      : points_(std::min(kBlockPoints, problem.points - first)) {
    const auto rank = static_cast<int64_t>(problem.extents.size());
    const T* const grid =
        static_cast<const T*>(problem.grid) + (image * problem.points + first) * rank;
    std::fill_n(offsets_[0], kBlockPoints, 0);
    std::fill_n(weights_[0], kBlockPoints, 1);
    HWY_ALIGN T coordinates[kBlockPoints] = {};
    for (int64_t axis = 0; axis < rank; ++axis) {
      const int64_t coordinate = rank - 1 - axis;
      for (int64_t i = 0; i < points_; ++i) coordinates[i] = grid[i * rank + coordinate];
      add_axis(problem, problem.extents[axis], std::ranges::count(problem.by, coordinate),
               coordinates);
    }
  }

  HWY_INLINE void sample(const T* channel, T* output) const {
    const D d;
    for_each_chunk<T>(0, points_, [&](auto chunk) HWY_ATTR {
      auto sum = hn::Zero(d);
#pragma GCC unroll 1
      for (int tap = 0; tap < taps_; ++tap) {
        sum = hn::MulAdd(pixels_at(channel, tap, chunk.offset),
                         hn::Load(d, weights_[tap] + chunk.offset), sum);
      }
      chunk.store(sum, output);
    });
  }

  // Adds to each of `sums` the pixel under its tap times its point's factor.
  HWY_INLINE void add_pixels(const T* channel, const T* factors, PerTap& sums) const {
    for_each_chunk<T>(0, points_, [&](auto chunk) HWY_ATTR {
      const auto factor = chunk.load(factors);
#pragma GCC unroll 1
      for (int tap = 0; tap < taps_; ++tap) {
        chunk.store(
            hn::MulAdd(pixels_at(channel, tap, chunk.offset), factor, chunk.load(sums[tap])),
            sums[tap]);
      }
    });
  }

  // Weighs what each point's taps hold, as `sample` weighs pixels.
  HWY_INLINE void weigh(const PerTap& values, T* output, int64_t stride) const {
    for (int64_t i = 0; i < points_; ++i) {
      T sum = 0;
      for (int tap = 0; tap < taps_; ++tap) sum += weights_[tap][i] * values[tap][i];
      output[i * stride] = sum;
    }
  }

  HWY_INLINE void spread(const T* values, T* HWY_RESTRICT channel) const {
    for (int tap = 0; tap < taps_; ++tap) {
      for (int64_t i = 0; i < points_; ++i) {
        if (offsets_[tap][i] >= 0) channel[offsets_[tap][i]] += weights_[tap][i] * values[i];
      }
    }
  }

 private:
  HWY_INLINE hn::Vec<D> pixels_at(const T* channel, int tap, int64_t first) const {
    const Indices di;
    const auto offset = hn::Load(di, offsets_[tap] + first);
    const auto is_outside = hn::Lt(offset, hn::Zero(di));
    const auto pixel = hn::GatherIndex(D(), channel, hn::IfThenZeroElse(is_outside, offset));
    return hn::IfThenZeroElse(hn::RebindMask(D(), is_outside), pixel);
  }

  // Replaces each tap by one for each of the axis's, from the last so that none is overwritten.
  HWY_INLINE void add_axis(const GridProblem& problem, int64_t extent, int64_t order,
                           const T* coordinates) {
    const D d;
    const Indices di;
    const GridAxis<T> axis(problem, extent, order);
    int count = 0;
    for (int64_t first = 0; first < points_; first += kLanes) {
      hn::Vec<D> positions[kMostTapsPerAxis], weights[kMostTapsPerAxis];
      count = axis.find_taps(hn::Load(d, coordinates + first), positions, weights);
      for (int outer = taps_ - 1; outer >= 0; --outer) {
        const auto row = hn::Load(di, offsets_[outer] + first);
        const auto start = hn::Mul(row, hn::Set(di, static_cast<Index>(extent)));
        const auto weight = hn::Load(d, weights_[outer] + first);
        for (int inner = 0; inner < count; ++inner) {
          const auto contains = axis.contains(positions[inner]);
          const auto offset =
              hn::Add(start, hn::ConvertTo(di, hn::IfThenElseZero(contains, positions[inner])));
          const auto is_inside =
              hn::AndNot(hn::Lt(row, hn::Zero(di)), hn::RebindMask(di, contains));
          const int tap = outer * count + inner;
          hn::Store(hn::IfThenElse(is_inside, offset, hn::Set(di, -1)), di, offsets_[tap] + first);
          hn::Store(hn::Mul(weight, weights[inner]), d, weights_[tap] + first);
        }
      }
    }
    taps_ *= count;
  }

  int64_t points_;
  int taps_ = 1;
  HWY_ALIGN Index offsets_[kMostTaps][kBlockPoints];  // Within a channel, or -1 outside it.
  HWY_ALIGN T weights_[kMostTaps][kBlockPoints];
};

template <class T>
HWY_FLATTEN void sample_block(const GridProblem& problem, int64_t image, int64_t first) {
  const int64_t pixels = checked_numel(problem.extents);
  const TapBlock<T> block(problem, image, first);
  for (int64_t i = image * problem.channels; i < (image + 1) * problem.channels; ++i) {
    block.sample(static_cast<const T*>(problem.input) + i * pixels,
                 static_cast<T*>(problem.output) + i * problem.points + first);
  }
}

// The taps lie in the same places for every derivative, so the channels are gathered only once.
template <class T>
HWY_FLATTEN void differentiate_block(const GridProblem& problem, int64_t image, int64_t first) {
  const int64_t rank = std::ssize(problem.extents);
  const int64_t pixels = checked_numel(problem.extents);
  typename TapBlock<T>::PerTap sums = {};
  DimVector by(problem.by);
  by.push_back(0);
  GridProblem slopes = problem;
  slopes.by = by;
  for (int64_t coordinate = 0; coordinate < rank; ++coordinate) {
    by.back() = coordinate;
    const TapBlock<T> block(slopes, image, first);
    if (coordinate == 0) {
      for (int64_t i = image * problem.channels; i < (image + 1) * problem.channels; ++i) {
        block.add_pixels(static_cast<const T*>(problem.input) + i * pixels,
                         static_cast<const T*>(problem.factors) + i * problem.points + first, sums);
      }
    }
    block.weigh(
        sums,
        static_cast<T*>(problem.output) + (image * problem.points + first) * rank + coordinate,
        rank);
  }
}

template <class T>
void sample_blocks(const GridProblem& problem) {
  const int64_t blocks = (problem.points + kBlockPoints - 1) / kBlockPoints;
  // Finding the taps costs about as much as sampling four channels.
  const int64_t work = std::min(kBlockPoints, problem.points) * (problem.channels + 4) * 4;
  const auto run = problem.differentiates ? differentiate_block<T> : sample_block<T>;
  parallel_for(0, problem.batch * blocks, grain_for(work),
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 for (int64_t i = begin; i < end; ++i)
                   run(problem, i / blocks, i % blocks * kBlockPoints);
               });
}

// For the channels from `begin` to `end`, which are counted through the batch and lie in one image.
template <class T>
void spread_in_image(const GridProblem& problem, int64_t begin, int64_t end) {
  const int64_t pixels = checked_numel(problem.extents);
  T* const output = static_cast<T*>(problem.output);
  std::fill(output + begin * pixels, output + end * pixels, 0);
  for (int64_t first = 0; first < problem.points; first += kBlockPoints) {
    const TapBlock<T> block(problem, begin / problem.channels, first);
    for (int64_t i = begin; i < end; ++i) {
      block.spread(static_cast<const T*>(problem.input) + i * problem.points + first,
                   output + i * pixels);
    }
  }
}

// Points may meet in a pixel, so threads share out the channels.
template <class T>
void spread_blocks(const GridProblem& problem) {
  parallel_for(0, problem.batch * problem.channels, grain_for(4 * problem.points),
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 while (begin < end) {
                   const int64_t stop =
                       std::min(end, (begin / problem.channels + 1) * problem.channels);
                   spread_in_image<T>(problem, begin, stop);
                   begin = stop;
                 }
               });
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void sample_grid(const GridProblem& problem) {
  RUSH_FOR_FLOAT_OR_DOUBLE(sample_blocks, problem.dtype)(problem);
}

void spread_over_grid(const GridProblem& problem) {
  RUSH_FOR_FLOAT_OR_DOUBLE(spread_blocks, problem.dtype)(problem);
}

}  // namespace rush::cpu
#endif
