#include "backends/cpu/convolution/weight_sums.h"

#include <algorithm>
#include <bit>

#include "backends/cpu/convolution/live_taps.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/gemm/partition.h"
#include "backends/cpu/pieces.h"

namespace rush::cpu {
namespace {

// A small weight has too few blocks to share out, so threads sum copies of it over different slabs.
constexpr int64_t kMostParts = 32;
constexpr int64_t kLeastParts = 8;
constexpr int64_t kMostElementsOfParts = 5 << 17;
constexpr int64_t kLeastWorkPerThread = 1 << 18;

template <class T>
WeightGradient<T> with_depthwise_as_outputs(WeightGradient<T> problem) {
  if (problem.shape.is_depthwise()) std::swap(problem.shape.groups, problem.shape.outputs);
  return problem;
}

int64_t count_parts(int64_t slabs, int64_t part_size) {
  const int64_t affordable = std::min(kMostParts, kMostElementsOfParts / part_size);
  if (affordable < kLeastParts) return 1;
  const auto parts = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(affordable)));
  return std::min(slabs, parts);
}

}  // namespace

ConvolutionShape with_live_taps(ConvolutionShape shape) {
  for (ConvolutionAxis* axis : {&shape.depth, &shape.height, &shape.width}) trim_taps(*axis, false);
  return shape;
}

template <class T>
WeightSums<T>::WeightSums(const WeightGradient<T>& problem, const WeightBlocking& blocking)
    : problem_(with_depthwise_as_outputs(problem)),
      blocking_(blocking),
      live_taps_(with_live_taps(problem.shape).taps()),
      tap_numbers_(live_taps_),
      part_size_(problem_.shape.groups *
                 packed_size<T>(problem_.shape.inputs * live_taps_, problem_.shape.outputs)),
      parts_(count_parts(blocking.slabs, part_size_)),
      sums_(blocking.slabs > 1 ? parts_ * part_size_ : 0) {
  const auto live = [](ConvolutionAxis axis) {
    const int64_t first = trim_taps(axis, false);
    return Interval{first, axis.taps};
  };
  const ConvolutionShape& shape = problem.shape;
  const Interval planes = live(shape.depth);
  const Interval rows = live(shape.height);
  const Interval columns = live(shape.width);
  int64_t* number = tap_numbers_.data();
  for (int64_t z = planes.first; z < planes.end(); ++z) {
    for (int64_t y = rows.first; y < rows.end(); ++y) {
      for (int64_t x = columns.first; x < columns.end(); ++x)
        *number++ = (z * shape.height.taps + y) * shape.width.taps + x;
    }
  }
}

// The blocks come with their places in the first part, if there is one.
template <class T>
void WeightSums<T>::for_each_block(FunctionRef<void(WeightBlock<T>)> body) const {
  const ConvolutionShape& shape = problem_.shape;
  const int64_t down = divide_up(shape.inputs, blocking_.inputs);
  const int64_t across = divide_up(shape.outputs, blocking_.outputs);
  const int64_t pixels = divide_up(shape.batch * shape.output_pixels(), blocking_.slabs);
  const int64_t grain = divide_up(kLeastWorkPerThread / pixels + 1,
                                  live_taps_ * blocking_.inputs * blocking_.outputs);
  parallel_for(0, shape.groups * down * across, grain, [&](int64_t first, int64_t end) {
    for (int64_t index = first; index < end; ++index) {
      const int64_t place = index % (down * across);
      const bool keeps = blocking_.keeps_outputs;
      const int64_t input = (keeps ? place % down : place / across) * blocking_.inputs;
      const int64_t output = (keeps ? place / down : place % across) * blocking_.outputs;
      WeightBlock<T> block{
          .group = index / (down * across),
          .inputs = {input, std::min(blocking_.inputs, shape.inputs - input)},
          .outputs = {output, std::min(blocking_.outputs, shape.outputs - output)}};
      block.width = packed_size<T>(1, block.outputs.count);
      if (sums_.size() > 0) {
        block.sums = sums_.data() + block.group * (part_size_ / shape.groups) +
                     (output * shape.inputs + input * block.width) * live_taps_;
      }
      body(block);
    }
  });
}

template <class T>
void WeightSums<T>::run(FunctionRef<void(int64_t, ForEachBlock)> add_slab) const {
  for_each_piece(parts_, [&](int64_t part) {
    const Interval slabs = share_of(blocking_.slabs, parts_, part);
    for (int64_t slab = slabs.first; slab < slabs.end(); ++slab) {
      add_slab(slab, [&](AddToBlock add) {
        for_each_block([&](WeightBlock<T> block) {
          const bool is_only = blocking_.slabs == 1;
          const Scratch<T> only(is_only ? block.inputs.count * live_taps_ * block.width : 0);
          block.sums = is_only ? only.data() : block.sums + part * part_size_;
          block.adds = slab > slabs.first;
          add(block);
          if (parts_ == 1 && slab + 1 == slabs.end()) write(block);
        });
      });
    }
  });
  if (parts_ > 1) add_parts();
}

template <class T>
void WeightSums<T>::add_parts() const {
  for_each_block([&](WeightBlock<T> block) {
    const int64_t size = block.inputs.count * live_taps_ * block.width;
    for (int64_t part = 1; part < parts_; ++part) {
      const T* const more = block.sums + part * part_size_;
      for (int64_t i = 0; i < size; ++i) block.sums[i] += more[i];
    }
    write(block);
  });
}

template <class T>
void WeightSums<T>::write(const WeightBlock<T>& block) const {
  const ConvolutionShape& shape = problem_.shape;
  const auto& [group, inputs, outputs, width, sums, adds] = block;
  const int64_t taps = shape.taps();
  const int64_t row_size = shape.inputs * taps;
  T* const rows = problem_.out + (group * shape.outputs + outputs.first) * row_size;
  if (problem_.channels_last && shape.inputs > 1) {
    for (int64_t tap = 0, live = 0; tap < taps; ++tap) {
      T* const target = rows + tap * shape.inputs + inputs.first;
      if (live < live_taps_ && tap_numbers_[live] == tap) {
        copy_to_rows<T>({sums + live++ * width, outputs.count, inputs.count, 1, live_taps_ * width},
                        target, row_size);
        continue;
      }
      for (int64_t row = 0; row < outputs.count; ++row)
        std::fill_n(target + row * row_size, inputs.count, T{0});
    }
  } else if (live_taps_ == taps) {
    copy_to_rows<T>({sums, outputs.count, inputs.count * taps, 1, width},
                    rows + inputs.first * taps, row_size);
  } else {
    for (int64_t row = 0; row < outputs.count; ++row) {
      T* const target = rows + row * row_size + inputs.first * taps;
      std::fill_n(target, inputs.count * taps, T{0});
      for (int64_t live = 0; live < live_taps_; ++live) {
        for (int64_t i = 0; i < inputs.count; ++i)
          target[i * taps + tap_numbers_[live]] = sums[(i * live_taps_ + live) * width + row];
      }
    }
  }
}

template class WeightSums<float>;
template class WeightSums<double>;

}  // namespace rush::cpu
