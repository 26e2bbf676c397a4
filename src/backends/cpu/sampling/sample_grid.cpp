// A point lies in each lane. The taps of a block of points are worked out once, an axis at a time,
// and then gather from one channel after another.

#include "backends/cpu/sampling/sample_grid.h"

#include <algorithm>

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

 public:
  GridAxis(const GridProblem& problem, int64_t extent)
      : problem_(problem), extent_(static_cast<T>(extent)) {}

  // Returns how many taps there are. Only with zeros for padding can a position lie outside.
  HWY_INLINE int find_taps(V coordinate, V* positions, V* weights) const {
    const V one = all(1);
    const V position = hn::MulAdd(hn::Add(coordinate, one), all(span() / 2), all(low_edge()));
    if (problem_.interpolation == GridInterpolation::Cubic)
      return find_cubic_taps(position, positions, weights);
    const V inside = padded(position);
    if (problem_.interpolation == GridInterpolation::Nearest) {
      positions[0] = hn::Round(inside);
      weights[0] = one;
      return 1;
    }
    positions[0] = hn::Floor(inside);
    positions[1] = hn::Add(positions[0], one);
    weights[1] = hn::Sub(inside, positions[0]);
    weights[0] = hn::Sub(one, weights[1]);
    return 2;
  }

  HWY_INLINE hn::Mask<D> contains(V position) const {
    return hn::And(hn::Ge(position, all(0)), hn::Lt(position, all(extent_)));
  }

 private:
  static HWY_INLINE V all(T value) { return hn::Set(D(), value); }
  // The positions that coordinates of -1 and 1 stand for are `low_edge` and `span` further.
  T low_edge() const { return problem_.align_corners ? 0 : -0.5; }
  T span() const { return problem_.align_corners ? extent_ - 1 : extent_; }

  // Keys's cubic convolution, with a slope of -0.75 at a distance of 1.
  HWY_INLINE int find_cubic_taps(V position, V* positions, V* weights) const {
    constexpr T kSlope = -0.75;
    const V below = hn::Floor(position);
    for (int tap = 0; tap < 4; ++tap) {
      const V step = all(static_cast<T>(tap - 1));
      positions[tap] = padded(hn::Add(below, step));
      const V x = hn::Abs(hn::Sub(hn::Sub(position, below), step));
      if (tap == 1 || tap == 2) {
        weights[tap] =
            hn::MulAdd(hn::MulSub(all(kSlope + 2), x, all(kSlope + 3)), hn::Mul(x, x), all(1));
      } else {
        const V rest = hn::Sub(x, all(2));
        weights[tap] = hn::Mul(hn::Mul(all(kSlope), hn::Sub(x, all(1))), hn::Mul(rest, rest));
      }
    }
    return 4;
  }

  HWY_INLINE V padded(V position) const {
    if (problem_.padding == GridPadding::Zeros) return position;
    if (problem_.padding == GridPadding::Reflection) {
      const V period = all(2 * span());
      const V distance = hn::Abs(hn::Sub(position, all(low_edge())));
      const V phase = hn::NegMulAdd(hn::Floor(hn::Div(distance, period)), period, distance);
      position = hn::Add(hn::Min(phase, hn::Sub(period, phase)), all(low_edge()));
    }
    // A NaN, which a period of 0 gives too, becomes the first pixel.
    return hn::Min(hn::IfThenElseZero(hn::Gt(position, all(0)), position), all(extent_ - 1));
  }

  const GridProblem& problem_;
  T extent_;
};

template <class T>
class TapBlock {
  using D = hn::ScalableTag<T>;
  using Indices = hn::RebindToSigned<D>;
  using Index = hn::TFromD<Indices>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());

 public:
  HWY_INLINE TapBlock(const GridProblem& problem, const T* grid, int64_t points) : points_(points) {
    const auto rank = static_cast<int64_t>(problem.extents.size());
    std::fill_n(offsets_[0], kBlockPoints, 0);
    std::fill_n(weights_[0], kBlockPoints, 1);
    HWY_ALIGN T coordinates[kBlockPoints] = {};
    for (int64_t axis = 0; axis < rank; ++axis) {
      for (int64_t i = 0; i < points; ++i) coordinates[i] = grid[i * rank + rank - 1 - axis];
      add_axis(problem, problem.extents[axis], coordinates);
    }
  }

  HWY_INLINE void sample(const T* channel, T* output) const {
    const D d;
    const Indices di;
    for_each_chunk<T>(0, points_, [&](auto chunk) HWY_ATTR {
      auto sum = hn::Zero(d);
#pragma GCC unroll 1
      for (int tap = 0; tap < taps_; ++tap) {
        const auto offset = hn::Load(di, offsets_[tap] + chunk.offset);
        const auto is_outside = hn::Lt(offset, hn::Zero(di));
        const auto pixel = hn::GatherIndex(d, channel, hn::IfThenZeroElse(is_outside, offset));
        sum = hn::MulAdd(hn::IfThenZeroElse(hn::RebindMask(d, is_outside), pixel),
                         hn::Load(d, weights_[tap] + chunk.offset), sum);
      }
      chunk.store(sum, output);
    });
  }

 private:
  // Replaces each tap by one for each of the axis's, from the last so that none is overwritten.
  HWY_INLINE void add_axis(const GridProblem& problem, int64_t extent, const T* coordinates) {
    const D d;
    const Indices di;
    const GridAxis<T> axis(problem, extent);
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
  const auto rank = static_cast<int64_t>(problem.extents.size());
  const int64_t pixels = checked_numel(problem.extents);
  const TapBlock<T> block(
      problem, static_cast<const T*>(problem.grid) + (image * problem.points + first) * rank,
      std::min(kBlockPoints, problem.points - first));
  for (int64_t i = image * problem.channels; i < (image + 1) * problem.channels; ++i) {
    block.sample(static_cast<const T*>(problem.input) + i * pixels,
                 static_cast<T*>(problem.output) + i * problem.points + first);
  }
}

template <class T>
void sample_blocks(const GridProblem& problem) {
  const int64_t blocks = (problem.points + kBlockPoints - 1) / kBlockPoints;
  // Finding the taps costs about as much as sampling four channels.
  const int64_t work = std::min(kBlockPoints, problem.points) * (problem.channels + 4) * 4;
  parallel_for(0, problem.batch * blocks, grain_for(work),
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 for (int64_t i = begin; i < end; ++i)
                   sample_block<T>(problem, i / blocks, i % blocks * kBlockPoints);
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

}  // namespace rush::cpu
#endif
