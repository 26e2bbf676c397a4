#include "backends/vulkan/primitives/boxes.h"

#include <algorithm>

#include "backends/vulkan/primitives/term.h"
#include "backends/vulkan/runtime/api.h"

namespace rush::vulkan_backend {
namespace {

SpanTable upload_spans(const BoxSpans& axes) {
  SpanTable table;
  std::vector<int32_t> numbers;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    for (const auto& [first, weights] : axes[axis].spans) {
      numbers.insert(numbers.end(), {to_int(first), to_int(std::ssize(weights))});
    }
    table.longest[axis] = axes[axis].longest();
    table.dilations[axis] = axes[axis].dilation;
  }
  table.spans = View::uploaded(numbers.data(), {std::ssize(numbers) / 2, 2}, kInt);
  return table;
}

template <class Number>
View upload_weights(const BoxSpans& axes, int64_t width) {
  std::vector<Number> numbers;
  for (const AxisSpans& axis : axes) {
    for (const auto& [first, weights] : axis.spans) {
      numbers.insert(numbers.end(), weights.begin(), weights.end());
      numbers.resize(numbers.size() + width - weights.size());
    }
  }
  return View::uploaded(numbers.data(), {std::ssize(numbers) / width, width},
                        rush::dtype_of<Number>());
}

int64_t rounds_of(const SpanTable& table) {
  return table.longest[0] * (2 + table.longest[1] * (2 + table.longest[2]));
}

int64_t quads_of_pixels(const View& result) {
  return divided_up<int64_t>(result.size(-4), 4) * result.size(-3) * result.size(-2) *
         result.size(-1);
}

void blend_at_once(const View& images, const BoxSpans& axes, const View& result,
                   const View& winners) {
  const Arithmetic arithmetic = arithmetic_of(images.dtype);
  const SpanTable table = upload_spans(axes);
  const int64_t width = std::max<int64_t>(std::ranges::max(table.longest), 1);
  const View weights = arithmetic == Arithmetic::Int64     ? upload_weights<int64_t>(axes, width)
                       : arithmetic == Arithmetic::Float64 ? upload_weights<double>(axes, width)
                                                           : upload_weights<float>(axes, width);
  Dispatch("blend", arithmetic)
      .reads(images, 4, 0)
      .reads(table.spans, 2)
      .reads(weights, 2)
      .reads(winners, 4)
      .writes(result, 4, 0)
      .loops(rounds_of(table))
      .run(quads_of_pixels(result));
}

}  // namespace

View as_volumes(const View& images, int64_t rank) {
  return rank == 3 ? images : as_volumes(images.inserted(-rank - 1), rank + 1);
}

AxisSpans AxisSpans::identity(int64_t extent) {
  AxisSpans axis;
  for (int64_t pixel = 0; pixel < extent; ++pixel) axis.spans.push_back({pixel, {1}});
  return axis;
}

AxisSpans AxisSpans::transposed(int64_t extent) const {
  AxisSpans back{std::vector<Span>(extent)};
  for (int64_t pixel = 0; pixel < std::ssize(spans); ++pixel) {
    const auto& [first, weights] = spans[pixel];
    for (int64_t tap = 0; tap < std::ssize(weights); ++tap) {
      Span& span = back.spans[first + tap * dilation];
      if (span.weights.empty()) span.first = pixel;
      span.weights.resize(pixel - span.first);
      span.weights.push_back(weights[tap]);
    }
  }
  return back;
}

int64_t AxisSpans::longest() const {
  int64_t found = 0;
  for (const Span& span : spans) found = std::max(found, std::ssize(span.weights));
  return found;
}

void blend(const View& images, const BoxSpans& axes, const View& result, const View& winners) {
  // A larger box is cheaper one dimension at a time.
  constexpr int64_t kLargestBox = 256;
  if (result.numel() == 0) return;
  const auto widest = std::ranges::max_element(axes, {}, &AxisSpans::longest) - axes.begin();
  const int64_t volume = axes[0].longest() * axes[1].longest() * axes[2].longest();
  if (volume <= kLargestBox || volume == axes[widest].longest() || !winners.is_absent()) {
    return blend_at_once(images, axes, result, winners);
  }
  const View between =
      View::temporary(images.narrowed(widest - 3, 0, result.size(widest - 3)).sizes,
                      dtype_of(arithmetic_of(images.dtype)));
  BoxSpans first;
  for (int axis = 0; axis < 3; ++axis) first[axis] = AxisSpans::identity(between.size(axis - 3));
  BoxSpans rest = axes;
  std::swap(first[widest], rest[widest]);
  blend_at_once(images, first, between, {});
  blend(between, rest, result);
}

void find_maxima(const View& images, const BoxSpans& axes, const View& result,
                 const View& indices) {
  if (result.numel() > 0) find_maxima(images, upload_spans(axes), result, indices);
}

void find_maxima(const View& images, const SpanTable& table, const View& result,
                 const View& indices) {
  const Arithmetic arithmetic = arithmetic_of(images.dtype);
  const int64_t lowest_integer =
      images.dtype == kByte ? 0 : INT64_MIN >> (64 - 8 * images.element_bytes());
  const struct {
    Int4 dilations;
    NumberBits lowest;
  } parameters{{to_int(table.dilations[0]), to_int(table.dilations[1]), to_int(table.dilations[2])},
               {arithmetic == Arithmetic::Int64 ? Scalar(lowest_integer) : -kInfinity, arithmetic}};
  Dispatch("maxima", arithmetic)
      .reads(images, 4, 0)
      .reads(table.spans, 2)
      .writes(indices, 4)
      .writes(result, 4, 0)
      .with(parameters)
      .loops(rounds_of(table))
      .run(quads_of_pixels(result));
}

}  // namespace rush::vulkan_backend
