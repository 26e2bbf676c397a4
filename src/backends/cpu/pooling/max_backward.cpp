// The gradient of max pooling in two dimensions. It finds the maxima again, which costs no more
// than writing and reading their indices would, and keeps those out of memory meanwhile.

#include <algorithm>
#include <limits>
#include <utility>

#include <rushlight/parallel.h>

#include "backends/cpu/pooling/pool.h"
#include "backends/cpu/staged.h"
#include "kernels/_max_pool2d_backward.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/pooling/max_backward.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "backends/cpu/target.h"
#include "backends/cpu/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rush::cpu::HWY_NAMESPACE {
namespace {

using D = hn::ScalableTag<float>;
using DI = hn::RebindToSigned<D>;
constexpr int64_t kLanes = hn::MaxLanes(D());

// As in the forward pass, the first of equal maxima wins, and so does the last NaN.
struct Maxima {
  hn::Vec<D> values;
  hn::Vec<DI> places;

  HWY_INLINE explicit Maxima(hn::Vec<DI> first) : values(hn::Neg(hn::Inf(D()))), places(first) {}

  HWY_INLINE void offer(hn::Vec<D> x, hn::Vec<DI> place) {
    const auto wins = hn::Or(hn::Gt(x, values), hn::IsNaN(x));
    values = hn::IfThenElse(wins, x, values);
    places = hn::IfThenElse(hn::RebindMask(DI(), wins), place, places);
  }
};

HWY_INLINE hn::Vec<DI> all(int64_t place) { return hn::Set(DI(), static_cast<int32_t>(place)); }

// In `problem`, the output is the gradient that is read. The lanes hold channels.
HWY_FLATTEN void route_channels_last(const PoolProblem& problem, float* result, int64_t image) {
  const int64_t channels = problem.channels;
  const int64_t row_size = problem.input_row_size();
  const int64_t image_size = problem.vertical.extent * row_size;
  const float* const input = static_cast<const float*>(problem.input) + image * image_size;
  const float* gradient = static_cast<const float*>(problem.output) +
                          image * problem.vertical.places * problem.output_row_size();
  result += image * image_size;
  const int64_t row_step = problem.vertical.step * row_size;
  const int64_t column_step = problem.horizontal.step * channels;
  int64_t zeroed = 0;
  for (const PoolSpan& rows : problem.vertical.spans) {
    const int64_t needed = (rows.first + 1) * row_size + (rows.count - 1) * row_step;
    if (needed > zeroed) std::fill(result + std::exchange(zeroed, needed), result + needed, 0.0f);
    for (const PoolSpan& columns : problem.horizontal.spans) {
      const auto for_each_tap = [&](const auto& body) HWY_ATTR {
        for (int64_t y = 0; y < rows.count; ++y) {
          int64_t offset = rows.first * row_size + y * row_step + columns.first * channels;
#pragma GCC unroll 1
          for (int64_t x = 0; x < columns.count; ++x, offset += column_step) body(offset);
        }
      };
      for_each_chunk<float>(0, channels, [&](auto chunk) HWY_ATTR {
        Maxima maxima(all(rows.first * row_size + columns.first * channels));
        for_each_tap([&](int64_t at) HWY_ATTR { maxima.offer(chunk.load(input + at), all(at)); });
        const auto values = chunk.load(gradient);
        for_each_tap([&](int64_t at) HWY_ATTR {
          const auto won = hn::RebindMask(D(), hn::Eq(maxima.places, all(at)));
          chunk.store(hn::Add(chunk.load(result + at), hn::IfThenElseZero(won, values)),
                      result + at);
        });
      });
      gradient += channels;
    }
  }
  std::fill(result + zeroed, result + image_size, 0.0f);
}

// Lists where in a plane each maximum is, with an output in each lane. `padded` has rows `pitch`
// apart. It writes up to a vector past the last place.
HWY_INLINE void find_places(const PoolProblem& problem, const float* padded, int64_t pitch,
                            const int32_t* first_columns, int32_t* places) {
  const D d;
  const PoolAxis& axis = problem.horizontal;
  const SlidingWindow window = *axis.window;
  const auto strides = hn::Mul(hn::Iota(DI(), 0), all(window.stride));
  const auto dilation = all(window.dilation);
  for (const PoolSpan& rows : problem.vertical.spans) {
    for (int64_t x = 0; x < axis.places; x += kLanes) {
      Maxima maxima(hn::Add(hn::LoadU(DI(), first_columns + x), all(rows.first * axis.extent)));
      for (int64_t i = 0, y = rows.first; i < rows.count; ++i, y += problem.vertical.step) {
        const float* tap = padded + y * pitch + x * window.stride;
        auto place = hn::Add(strides, all(y * axis.extent + x * window.stride - window.padding));
#pragma GCC unroll 1
        for (int64_t j = 0; j < window.size; ++j, tap += window.dilation) {
          auto values = hn::LoadU(d, tap);
          if (window.stride == 2) values = hn::ConcatEven(d, hn::LoadU(d, tap + kLanes), values);
          maxima.offer(values, place);
          place = hn::Add(place, dilation);
        }
      }
      hn::StoreU(maxima.places, DI(), places + x);
    }
    places += axis.places;
  }
}

// For a horizontal stride of 1 or 2.
HWY_FLATTEN void route_planes(const PoolProblem& problem, float* result, int64_t first,
                              int64_t end) {
  const PoolAxis& axis = problem.horizontal;
  const int64_t height = problem.vertical.extent;
  const int64_t pixels = height * axis.extent;
  const int64_t outputs = problem.vertical.places * axis.places;
  const int64_t padding = axis.window->padding;
  const int64_t pitch = axis.extent + 2 * padding + 1;
  const Scratch<float> padded(height * pitch + 2 * kLanes);
  std::fill(padded.begin(), padded.end(), -std::numeric_limits<float>::infinity());
  const Scratch<int32_t> first_columns(axis.places + kLanes);
  std::fill(first_columns.begin(), first_columns.end(), 0);
  for (int64_t x = 0; x < axis.places; ++x)
    first_columns[x] = static_cast<int32_t>(axis.spans[x].first);
  const Scratch<int32_t> places(outputs + kLanes);
  for (int64_t image = first; image < end; ++image) {
    const float* row = static_cast<const float*>(problem.input) + image * pixels;
    float* const plane = result + image * pixels;
    for (int64_t y = 0; y < height; ++y, row += axis.extent) {
      for_each_chunk<float>(0, axis.extent, [&](auto chunk) HWY_ATTR {
        chunk.store(chunk.load(row), &padded[y * pitch + padding]);
        chunk.store(hn::Zero(D()), plane + y * axis.extent);
      });
    }
    find_places(problem, padded.data(), pitch, first_columns.data(), places.data());
    const float* const gradient = static_cast<const float*>(problem.output) + image * outputs;
    for (int64_t i = 0; i < outputs; ++i) plane[places[i]] += gradient[i];
  }
}

void route_gradient(const PoolProblem& problem, float* result, int64_t first, int64_t end) {
  if (problem.channels == 1 && problem.horizontal.window->stride <= 2)
    return route_planes(problem, result, first, end);
  for (int64_t image = first; image < end; ++image) route_channels_last(problem, result, image);
}

}  // namespace
}  // namespace rush::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rush::cpu {
namespace {

// A dilated window may miss the input, and then has no place for its gradient.
bool accepts(const TensorBase& /*grad_output*/, const TensorBase& self, IntArrayRef kernel_size,
             IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool /*ceil_mode*/) {
  const PoolingWindow windows{kernel_size, stride, padding, dilation};
  const SlidingWindow across = windows.along(1, 2);
  const bool fills_lanes = across.stride <= 2 || !self.is_contiguous();
  return self.dtype() != kDouble && fills_lanes && across.dilation == 1 &&
         windows.along(0, 2).dilation == 1 && across.padding <= self.size(-1) &&
         checked_numel(self.sizes().slice(self.dim() - 3)) < INT32_MAX / 4;
}

void max_pool2d_backward(const TensorBase& grad_output, const TensorBase& self,
                         IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                         IntArrayRef dilation, bool /*ceil_mode*/, const TensorBase& result) {
  if (result.numel() == 0) return;
  const PoolGeometry geometry{self.sizes(), grad_output.sizes(), 2,
                              PoolingWindow{kernel_size, stride, padding, dilation}};
  const PoolAxis vertical(geometry, -2);
  const PoolAxis horizontal(geometry, -1);
  const MemoryFormat format = format_of(result);
  const int64_t channels = format == MemoryFormat::Contiguous ? 1 : self.size(1);
  const int64_t image_size = vertical.extent * horizontal.extent * channels;
  const StagedInput input(self, kFloat, format), gradient(grad_output, kFloat, format);
  const StagedOutput output(result, kFloat, format);
  const PoolProblem problem{.pooling = Pooling::Maximum,
                            .dtype = kFloat,
                            .images = self.numel() / image_size,
                            .channels = channels,
                            .vertical = vertical,
                            .horizontal = horizontal,
                            .input = input.data<void>(),
                            .output = gradient.data<void>()};
  parallel_for(0, problem.images, grain_for(image_size), [&](int64_t first, int64_t end) {
    RUSH_FOR_THIS_CPU(route_gradient)(problem, output.data<float>(), first, end);
  });
  output.commit();
}

}  // namespace

void register_max_pool_backward_kernels() {
  kernels::_max_pool2d_backward.set(kCPU, max_pool2d_backward, accepts);
}

}  // namespace rush::cpu
#endif
