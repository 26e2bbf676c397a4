// Every filter is separable: input rows are resampled to the output's width, each only once, and an
// output row is a weighted sum of those.

#include "backends/cpu/resampling/resample.h"

#include <algorithm>
#include <bit>
#include <utility>

#include <rushlight/parallel.h>

#include "backends/cpu/staged.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/resampling/resample.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/float_or_double.h"
#include "backends/cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

template <class T>
struct WeightedRow {
  const T* row;
  T weight;
};

// output = the sum of the `WeightedRow`s that `term(tap)` gives, each of `count` elements.
template <class T, class Term>
HWY_INLINE void blend(int64_t taps, const Term& term, T* output, int64_t count) {
  const hn::ScalableTag<T> d;
  const WeightedRow<T> a = term(0);
  if (taps == 1) {
    return for_each_chunk<T>(0, count, [&](auto chunk) HWY_ATTR {
      chunk.store(hn::Mul(chunk.load(a.row), hn::Set(d, a.weight)), output);
    });
  }
  const WeightedRow<T> b = term(1);
  for_each_chunk<T>(0, count, [&](auto chunk) HWY_ATTR {
    auto sum = hn::Mul(chunk.load(a.row), hn::Set(d, a.weight));
    sum = hn::MulAdd(chunk.load(b.row), hn::Set(d, b.weight), sum);
#pragma GCC unroll 1
    for (int64_t tap = 2; tap < taps; ++tap) {
      const WeightedRow<T> next = term(tap);
      sum = hn::MulAdd(chunk.load(next.row), hn::Set(d, next.weight), sum);
    }
    chunk.store(sum, output);
  });
}

template <class T>
void round_to_bytes(T* row, int64_t count) {
  const hn::ScalableTag<T> d;
  for_each_chunk<T>(0, count, [&](auto chunk) HWY_ATTR {
    const auto rounded = hn::Floor(hn::Add(chunk.load(row), hn::Set(d, T{0.5})));
    chunk.store(hn::Min(hn::Max(rounded, hn::Zero(d)), hn::Set(d, T{255})), row);
  });
}

// Resamples a row along its width.
template <class T>
class RowResampler {
 public:
  explicit RowResampler(const ResampleProblem& problem)
      : taps_(ResamplingTaps<T>::of(problem.horizontal)),
        input_size_(problem.horizontal.input_size),
        channels_(problem.channels),
        pitch_(problem.input_pitch),
        lanes_(taps_.count() * taps_.outputs() + kLanes) {
    shuffles_ = channels_ == 1 && find_lanes();
  }

  HWY_FLATTEN void operator()(const T* input, T* output) const {
    if (shuffles_) return shuffle(input, output);
    if (channels_ == 1) return gather(input, output);
    for (int64_t x = 0; x < taps_.outputs(); ++x) {
      const auto term = [&](int64_t tap) {
        return WeightedRow<T>{input + taps_.sources(tap)[x] * pitch_, taps_.weights(tap)[x]};
      };
      blend(taps_.count(), term, output + x * channels_, channels_);
    }
  }

 private:
  using D = hn::ScalableTag<T>;
  using Lane = hwy::MakeSigned<T>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());

  // When enlarging, the sources of one tap for a vector of outputs lie within a vector of inputs.
  // Notes their lanes in it, or returns false.
  bool find_lanes() {
    std::fill(lanes_.begin(), lanes_.end(), 0);
    for (int64_t tap = 0; tap < taps_.count(); ++tap) {
      const int64_t* sources = taps_.sources(tap);
      for (int64_t x = 0; x < taps_.outputs(); ++x) {
        const int64_t lane = sources[x] - sources[x - x % kLanes];
        if (lane < 0 || lane >= kLanes) return false;
        lanes_[tap * taps_.outputs() + x] = static_cast<Lane>(lane);
      }
    }
    return true;
  }

  HWY_INLINE void shuffle(const T* input, T* output) const {
    const D d;
    for_each_chunk<T>(0, taps_.outputs(), [&](auto chunk) HWY_ATTR {
      const auto samples = [&](int64_t tap) HWY_ATTR {
        const int64_t first = taps_.sources(tap)[chunk.offset];
        const auto near = first + kLanes <= input_size_
                              ? hn::LoadU(d, input + first)
                              : load_partial(d, input + first, input_size_ - first);
        const Lane* lanes = &lanes_[tap * taps_.outputs() + chunk.offset];
        return hn::TableLookupLanes(near, hn::SetTableIndices(d, lanes));
      };
      auto sum = hn::Mul(samples(0), chunk.load(taps_.weights(0)));
      for (int64_t tap = 1; tap < taps_.count(); ++tap) {
        sum = hn::MulAdd(samples(tap), chunk.load(taps_.weights(tap)), sum);
      }
      chunk.store(sum, output);
    });
  }

  HWY_INLINE void gather(const T* input, T* HWY_RESTRICT output) const {
    for (int64_t tap = 0; tap < taps_.count(); ++tap) {
      const int64_t* sources = taps_.sources(tap);
      const T* weights = taps_.weights(tap);
      for (int64_t x = 0; x < taps_.outputs(); ++x) {
        const T term = input[sources[x]] * weights[x];
        output[x] = tap == 0 ? term : output[x] + term;
      }
    }
  }

  ResamplingTaps<T> taps_;
  int64_t input_size_;
  int64_t channels_;
  int64_t pitch_;
  Scratch<Lane> lanes_;
  bool shuffles_;
};

template <class T>
HWY_FLATTEN void resample_rows(const ResampleProblem& problem, const ResamplingTaps<T>& vertical,
                               const RowResampler<T>& resample_row, int64_t first, int64_t end) {
  const int64_t input_width = problem.horizontal.input_size * problem.input_pitch;
  const int64_t width = problem.horizontal.output_size * problem.channels;
  const int64_t taps = vertical.count();
  // A ring of resampled rows. The taps of an output are neighbours, so they take different slots.
  const auto slots = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(taps)));
  const Scratch<T> ring(slots * width);
  const Scratch<int64_t> row_in_slot(slots);
  std::fill(row_in_slot.begin(), row_in_slot.end(), -1);
  const Scratch<WeightedRow<T>> terms(taps);

  int64_t image = first / vertical.outputs();
  int64_t y = first % vertical.outputs();
  for (int64_t row = first; row < end; ++row) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t source = image * problem.vertical.input_size + vertical.sources(tap)[y];
      const int64_t slot = source & (slots - 1);
      T* const resampled = &ring[slot * width];
      terms[tap] = {resampled, vertical.weights(tap)[y]};
      if (std::exchange(row_in_slot[slot], source) == source) continue;
      resample_row(static_cast<const T*>(problem.input) + source * input_width, resampled);
      if (problem.rounds_to_bytes) round_to_bytes(resampled, width);
    }
    T* output = static_cast<T*>(problem.output) +
                row * problem.horizontal.output_size * problem.output_pitch;
    const int64_t run = problem.output_pitch == problem.channels ? width : problem.channels;
    for (int64_t start = 0; start < width; start += run, output += problem.output_pitch) {
      const auto term = [&](int64_t tap) {
        return WeightedRow<T>{terms[tap].row + start, terms[tap].weight};
      };
      blend(taps, term, output, run);
      if (problem.rounds_to_bytes) round_to_bytes(output, run);
    }
    if (++y == vertical.outputs()) {
      y = 0;
      ++image;
    }
  }
}

template <class T>
void resample(const ResampleProblem& problem) {
  const auto vertical = ResamplingTaps<T>::of(problem.vertical);
  const RowResampler<T> resample_row(problem);
  const int64_t work = vertical.count() * problem.horizontal.output_size * problem.channels;
  parallel_for(0, problem.images * vertical.outputs(), grain_for(work),
               [&](int64_t first, int64_t end)
                   HWY_ATTR { resample_rows(problem, vertical, resample_row, first, end); });
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {

void resample_images(const ResampleProblem& problem) {
  RUSH_FOR_FLOAT_OR_DOUBLE(resample, problem.dtype)(problem);
}

}  // namespace rush::cpu
#endif
