#include "backends/vulkan/primitives/boxes.h"
#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/requirements.h"
#include "backends/vulkan/runtime/api.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_adaptive_avg_pool2d.h"
#include "kernels/_adaptive_avg_pool2d_backward.h"
#include "kernels/_adaptive_avg_pool3d.h"
#include "kernels/_adaptive_avg_pool3d_backward.h"
#include "kernels/_max_pool2d_backward.h"
#include "kernels/adaptive_max_pool2d.h"
#include "kernels/adaptive_max_pool3d.h"
#include "kernels/avg_pool2d.h"
#include "kernels/avg_pool2d_backward.h"
#include "kernels/avg_pool3d.h"
#include "kernels/avg_pool3d_backward.h"
#include "kernels/fractional_max_pool2d.h"
#include "kernels/fractional_max_pool3d.h"
#include "kernels/max_pool2d.h"
#include "kernels/max_pool2d_with_indices.h"
#include "kernels/max_pool2d_with_indices_backward.h"
#include "kernels/max_pool3d.h"
#include "kernels/max_pool3d_with_indices.h"
#include "kernels/max_unpool2d.h"
#include "kernels/max_unpool3d.h"
#include "ops/pointwise/cast_number.h"
#include "ops/pooling/pool_spans.h"
#include "ops/pooling/sliding_window.h"

namespace rush::vulkan_backend {
namespace {

// Images, and what is pooled from them, as volumes.
class Pooling {
 public:
  Pooling(int64_t rank, const View& images, const View& pooled)
      : rank_(rank), images_(as_volumes(images, rank)), pooled_(as_volumes(pooled, rank)) {}

  Pooling& sliding(const PoolingWindow& windows, bool count_padding = false,
                   std::optional<int64_t> divisor = {}) {
    for (int64_t axis = 0; axis < 3; ++axis) {
      const int64_t own = axis + rank_ - 3;
      const SlidingWindow window = own < 0 ? SlidingWindow() : windows.along(own, rank_);
      axes_[axis].dilation = window.size > 1 ? window.dilation : 1;
      for (int64_t place = 0; place < pooled_.size(axis - 3); ++place) {
        WindowSpan span = sliding_span(window, place, images_.size(axis - 3), count_padding);
        if (divisor) span.divisor = axis == 0 ? *divisor : 1;
        add(axis, span);
      }
    }
    return *this;
  }

  Pooling& adaptive() {
    for (int64_t axis = 0; axis < 3; ++axis) {
      const int64_t extent = images_.size(axis - 3);
      const int64_t places = pooled_.size(axis - 3);
      for (int64_t place = 0; place < places; ++place) {
        const int64_t first = place * extent / places;
        const int64_t count = divided_up((place + 1) * extent, places) - first;
        add(axis, {first, count, count});
      }
    }
    return *this;
  }

  void take_averages() const {
    if (isFloatingType(images_.dtype)) return blend(images_, axes_, pooled_);
    const View sums = View::temporary(pooled_.sizes, kLong);
    blend(images_, axes_, sums);
    Term divisor = 1;
    for (int axis = 0; axis < 3; ++axis) {
      DimVector sizes(3 - axis, 1);
      sizes[0] = pooled_.size(axis - 3);
      divisor = divisor * View::uploaded(divisors_[axis].data(), sizes, kLong);
    }
    assign(pooled_, quotient(sums, divisor));
  }

  void take_maxima(const View& indices) const {
    find_maxima(images_, axes_, pooled_, as_volumes(indices, rank_));
  }

  // From the pooled values back to the images.
  void spread(const View& winners = {}) const {
    BoxSpans back;
    for (int axis = 0; axis < 3; ++axis)
      back[axis] = axes_[axis].transposed(images_.size(axis - 3));
    blend(pooled_, back, images_, as_volumes(winners, rank_));
  }

 private:
  void add(int64_t axis, WindowSpan<int64_t> span) {
    const double weight = isFloatingType(images_.dtype) ? 1 / static_cast<double>(span.divisor) : 1;
    axes_[axis].spans.push_back({span.first, std::vector(span.count, weight)});
    divisors_[axis].push_back(span.divisor);
  }

  int64_t rank_;
  View images_;
  View pooled_;
  BoxSpans axes_;
  // A sum of integers is divided once, at the end.
  std::array<std::vector<int64_t>, 3> divisors_;
};

template <int kRank>
void max_pool_with_indices(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
                           IntArrayRef padding, IntArrayRef dilation, bool /*ceil_mode*/,
                           const TensorBase& result, const TensorBase& indices) {
  Pooling(kRank, self, result)
      .sliding({kernel_size, stride, padding, dilation})
      .take_maxima(indices);
}

template <int kRank>
void max_pool(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
              IntArrayRef padding, IntArrayRef dilation, bool ceil_mode, const TensorBase& result) {
  max_pool_with_indices<kRank>(self, kernel_size, stride, padding, dilation, ceil_mode, result, {});
}

template <int kRank>
void adaptive_max_pool(const TensorBase& self, IntArrayRef /*output_size*/,
                       const TensorBase& result, const TensorBase& indices) {
  Pooling(kRank, self, result).adaptive().take_maxima(indices);
}

// Each channel has its own spans, so it is an image of its own.
template <int kRank>
void fractional_max_pool(const TensorBase& self, IntArrayRef kernel_size,
                         IntArrayRef /*output_size*/, const TensorBase& random_samples,
                         const TensorBase& result, const TensorBase& indices) {
  if (result.numel() == 0) return;
  const auto singly = [](const View& images) { return as_volumes(images, kRank).inserted(-4); };
  const View pooled = singly(result);
  DimVector sizes = result.sizes().slice(0, result.dim() - kRank);
  sizes.append({pooled.size(-3) + pooled.size(-2) + pooled.size(-1), 2});
  SpanTable table{View::temporary(sizes, kInt), {1, 1, 1}};
  assign(table.spans, counting(2));
  View samples = random_samples;
  samples = self.dim() == kRank + 2 ? samples.narrowed(0, 0, self.size(0)) : samples.selected(0, 0);
  int64_t first_row = 3 - kRank;
  for (int axis = 0; axis < kRank; ++axis) {
    const int64_t size = table.longest[axis + 3 - kRank] =
        entry_of("kernel_size", kernel_size, axis, kRank);
    const int64_t places = result.size(axis - kRank);
    const int64_t last = self.size(axis - kRank) - size;
    // As `fractional_start` does it.
    const auto rounded = [&](const Term& term) { return term.to(self.dtype()); };
    const Term step = rounded(rounded(static_cast<double>(last)) /
                              rounded(static_cast<double>(std::max<int64_t>(places - 1, 1))));
    const Term sample = rounded(samples.narrowed(-1, fractional_sample_of(axis, kRank), 1));
    const Term place = counting(places);
    const Term start =
        trunc(rounded(rounded(rounded(place) + sample) * step)) - trunc(rounded(sample * step));
    const View spans =
        table.spans.narrowed(-2, std::exchange(first_row, first_row + places), places);
    assign(spans.selected(-1, 0),
           where(both(place < places - 1, both(start >= 0, start < last)), start, last));
    fill(spans.selected(-1, 1), size);
  }
  find_maxima(singly(self), table, pooled, singly(indices));
}

template <int kRank>
void avg_pool(const TensorBase& self, IntArrayRef kernel_size, IntArrayRef stride,
              IntArrayRef padding, bool /*ceil_mode*/, bool count_include_pad,
              std::optional<int64_t> divisor_override, const TensorBase& result) {
  Pooling(kRank, self, result)
      .sliding({kernel_size, stride, padding}, count_include_pad, divisor_override)
      .take_averages();
}

template <int kRank>
void avg_pool_backward(const TensorBase& grad_output, const TensorBase& /*self*/,
                       IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                       bool /*ceil_mode*/, bool count_include_pad,
                       std::optional<int64_t> divisor_override, const TensorBase& result) {
  Pooling(kRank, result, grad_output)
      .sliding({kernel_size, stride, padding}, count_include_pad, divisor_override)
      .spread();
}

template <int kRank>
void adaptive_avg_pool(const TensorBase& self, IntArrayRef /*output_size*/,
                       const TensorBase& result) {
  Pooling(kRank, self, result).adaptive().take_averages();
}

template <int kRank>
void adaptive_avg_pool_backward(const TensorBase& grad_output, const TensorBase& /*self*/,
                                const TensorBase& result) {
  Pooling(kRank, result, grad_output).adaptive().spread();
}

void check_pixels(const View& indices, int64_t pixels) {
  require_range(
      indices, 0, pixels - 1,
      {FaultKind::Error, "the index {0} is outside the {1} pixels of a channel", {pixels}});
}

// The indices need not be those of any window.
void place_values(const View& values, const View& indices, int64_t rank, bool adds,
                  const View& result) {
  const int64_t first = result.rank() - rank;
  const View places = flattened(indices, first, result.rank());
  const View terms = flattened(values, first, result.rank());
  write_flattened(result, first, result.rank(), [&](const View& channels) {
    check_pixels(places, channels.size(-1));
    fill(channels, 0);
    adds ? fold_indexed(kSum, channels, places, terms)
         : write_indexed(channels.inserted(-2), places, terms);
  });
}

void max_unpool2d(const TensorBase& self, const TensorBase& indices, IntArrayRef /*output_size*/,
                  const TensorBase& result) {
  place_values(self, indices, 2, /*adds=*/false, result);
}

void max_unpool3d(const TensorBase& self, const TensorBase& indices, IntArrayRef /*output_size*/,
                  IntArrayRef /*stride*/, IntArrayRef /*padding*/, const TensorBase& result) {
  place_values(self, indices, 3, /*adds=*/false, result);
}

void max_pool2d_with_indices_backward(const TensorBase& grad_output, const TensorBase& /*self*/,
                                      IntArrayRef /*kernel_size*/, IntArrayRef /*stride*/,
                                      IntArrayRef /*padding*/, IntArrayRef /*dilation*/,
                                      bool /*ceil_mode*/, const TensorBase& indices,
                                      const TensorBase& result) {
  place_values(grad_output, indices, 2, /*adds=*/true, result);
}

// One pass finds the maxima again, and another gathers their gradients.
void max_pool2d_backward(const TensorBase& grad_output, const TensorBase& self,
                         IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                         IntArrayRef dilation, bool /*ceil_mode*/, const TensorBase& result) {
  const PoolingWindow windows{kernel_size, stride, padding, dilation};
  const View winners = View::temporary(grad_output.sizes(), kInt);
  Pooling(2, self, View::temporary(grad_output.sizes(), self.dtype()))
      .sliding(windows)
      .take_maxima(winners);
  Pooling(2, result, grad_output)
      .sliding(windows, /*count_padding=*/false, /*divisor=*/1)
      .spread(winners);
}

// A dilated window may miss the input, and then has no place for its gradient.
bool has_no_dilation(const TensorBase& /*grad_output*/, const TensorBase& /*self*/,
                     IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                     IntArrayRef dilation, bool /*ceil_mode*/) {
  const PoolingWindow windows{kernel_size, stride, padding, dilation};
  return windows.along(0, 2).dilation == 1 && windows.along(1, 2).dilation == 1;
}

}  // namespace

void register_pooling_kernels() {
  kernels::max_pool2d.set(kVulkan, max_pool<2>);
  kernels::max_pool3d.set(kVulkan, max_pool<3>);
  kernels::max_pool2d_with_indices.set(kVulkan, max_pool_with_indices<2>);
  kernels::max_pool3d_with_indices.set(kVulkan, max_pool_with_indices<3>);
  kernels::adaptive_max_pool2d.set(kVulkan, adaptive_max_pool<2>);
  kernels::adaptive_max_pool3d.set(kVulkan, adaptive_max_pool<3>);
  kernels::fractional_max_pool2d.set(kVulkan, fractional_max_pool<2>);
  kernels::fractional_max_pool3d.set(kVulkan, fractional_max_pool<3>);
  kernels::avg_pool2d.set(kVulkan, avg_pool<2>);
  kernels::avg_pool3d.set(kVulkan, avg_pool<3>);
  kernels::_adaptive_avg_pool2d.set(kVulkan, adaptive_avg_pool<2>);
  kernels::_adaptive_avg_pool3d.set(kVulkan, adaptive_avg_pool<3>);
  kernels::avg_pool2d_backward.set(kVulkan, avg_pool_backward<2>);
  kernels::avg_pool3d_backward.set(kVulkan, avg_pool_backward<3>);
  kernels::_adaptive_avg_pool2d_backward.set(kVulkan, adaptive_avg_pool_backward<2>);
  kernels::_adaptive_avg_pool3d_backward.set(kVulkan, adaptive_avg_pool_backward<3>);
  kernels::_max_pool2d_backward.set(kVulkan, max_pool2d_backward, has_no_dilation);
  kernels::max_pool2d_with_indices_backward.set(kVulkan, max_pool2d_with_indices_backward);
  kernels::max_unpool2d.set(kVulkan, max_unpool2d);
  kernels::max_unpool3d.set(kVulkan, max_unpool3d);
  declare_freedoms(kernels::max_pool2d, kVulkan, {.takes_strides = any_strides});
  declare_freedoms(kernels::avg_pool2d, kVulkan, {.takes_strides = any_strides});
  declare_freedoms(kernels::_adaptive_avg_pool2d, kVulkan, {.takes_strides = any_strides});
}

}  // namespace rush::vulkan_backend
