// Pooling boxes of a feature map to a fixed size.

#include "backends/vulkan/primitives/folds.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/requirements.h"
#include "backends/vulkan/runtime/gpu.h"
#include "kernels/_roi_align_backward.h"
#include "kernels/torchvision_roi_align.h"
#include "kernels/torchvision_roi_pool.h"
#include "ops/vision/box_geometry.h"

namespace rush::vulkan_backend {
namespace {

// The tables that shaders/pool_bins.comp reads.
class Bins {
 public:
  Bins(const View& images, const TensorBase& rois, double scale, const View& pooled)
      : images_(images),
        pooled_(pooled),
        spans_(View::temporary({pooled.size(0), pooled.size(2) + pooled.size(3), 2}, kInt)) {
    const ScalarType dtype = dtype_of(arithmetic_of(rois.dtype()));
    const Term image = View(rois).selected(1, 0);
    require_range(
        stored(image.to(kLong)), 0, images.size(0) - 1,
        {FaultKind::Error, "a box is on image {0}, but the batch has {1}", {images.size(0)}});
    image_of_box_ = stored(where(both(image > -1, image < images.size(0)), image, -1).to(kInt));
    const Term edges = Term(View(rois).narrowed(1, 1, 4)) * Term(scale).to(dtype);
    const Term is_near = abs(edges) <= kFurthestBoxEdge;
    require_range(
        stored(is_near), 1, 1,
        {FaultKind::Error, "a box has an edge past the limit of {1} pixels", {kFurthestBoxEdge}});
    edges_ = stored(where(is_near, edges, 0));
  }

  Bins& aligned(int64_t sampling_ratio, bool is_aligned) {
    const int64_t longest = std::max(images_.size(2), images_.size(3));
    weights_ = View::temporary(spans_.narrowed(2, 0, longest).sizes, edges_.dtype);
    fill(weights_, 0);
    const int32_t parameters[] = {to_int(std::max<int64_t>(sampling_ratio, 0)), is_aligned};
    for (const int dim : {2, 3}) {
      Dispatch("bin_weights", arithmetic_of(edges_.dtype))
          .reads(edges_along(dim), 1)
          .writes(along(spans_, dim), 2)
          .writes(along(weights_, dim).narrowed(2, 0, images_.size(dim)), 2)
          .with(parameters)
          .loops(std::max(sampling_ratio, 2 * longest + 16))
          .run(pooled_.size(dim));
    }
    return *this;
  }

  // As `pixels_of_bin` does it.
  Bins& of_whole_pixels() {
    for (const int dim : {2, 3}) {
      const Term ends = edges_along(dim);
      const Term whole = trunc(ends);
      const View rounded = stored(whole + trunc(2 * (ends - whole))).inserted(1);
      const Term start = rounded.narrowed(2, 0, 1);
      const int64_t bins = pooled_.size(dim);
      const Term size = maximum(Term(rounded.narrowed(2, 1, 1)) - start + 1, 1) / bins;
      const Term offsets = size * View::positions({bins, 2}, {1, 1});
      const Term outwards = where(counting(2), Term(kCeil, {offsets}), Term(kFloor, {offsets}));
      assign(along(spans_, dim), clamp(start + outwards, 0, images_.size(dim)));
    }
    return *this;
  }

  void pool(const View& winners = {}) const {
    limit_bins();
    Dispatch("pool_bins", arithmetic_of(edges_.dtype))
        .reads(images_, 4)
        .reads(image_of_box_, 1)
        .reads(spans_, 3)
        .reads(weights_, 3)
        .writes(winners, 4)
        .writes(pooled_, 4)
        .run(pooled_.numel());
  }

  // From the pooled values back to the images.
  void spread() const {
    // All of a pixel's rounds fall to one invocation.
    constexpr int64_t kRoundsTogether = 1 << 15;
    const int64_t rounds = 2 + pooled_.size(2) * (2 + pooled_.size(3));
    const int64_t together = std::max<int64_t>(kRoundsTogether / rounds, 1);
    const View sums = View::temporary(images_.sizes, edges_.dtype);
    fill(sums, 0);
    for (int64_t first = 0; first < pooled_.size(0); first += together) {
      const int64_t count = std::min(together, pooled_.size(0) - first);
      Dispatch("spread_bins", arithmetic_of(sums.dtype))
          .reads(pooled_.narrowed(0, first, count), 4)
          .reads(image_of_box_.narrowed(0, first, count), 1)
          .reads(weights_.narrowed(0, first, count), 3)
          .writes(sums, 4)
          .loops(count * rounds)
          .run(sums.numel());
    }
    copy(images_, sums);
  }

 private:
  // A box is x1, y1, x2 and y2.
  View edges_along(int dim) const { return edges_.stepped(1, 3 - dim, 2); }

  View along(const View& table, int dim) const {
    return table.narrowed(1, dim == 2 ? 0 : pooled_.size(2), pooled_.size(dim));
  }

  // Only the data says whether a driver would cut a bin's loops short.
  void limit_bins() const {
    const int64_t most = Gpu::current().adapter().limits.loop_rounds;
    if (images_.size(2) * (images_.size(3) + 2) <= most) return;
    const auto longest = [&](int dim) -> Term {
      const View spans = along(spans_, dim);
      return reduced(stored(Term(spans.selected(2, 1)) - spans.selected(2, 0)), 1, {kLargest});
    };
    require_range(stored(longest(2) * (longest(3) + 2)), 0, most,
                  {FaultKind::Error,
                   "this Vulkan driver ends a kernel's loops after {1} rounds, but a bin needs {0}",
                   {most}});
  }

  View images_;
  View pooled_;
  View spans_;
  View image_of_box_;
  View edges_;
  View weights_;
};

void roi_align(const TensorBase& input, const TensorBase& rois, double spatial_scale,
               int64_t /*pooled_height*/, int64_t /*pooled_width*/, int64_t sampling_ratio,
               bool aligned, const TensorBase& result) {
  if (result.numel() == 0) return;
  Bins(input, rois, spatial_scale, result).aligned(sampling_ratio, aligned).pool();
}

void roi_align_backward(const TensorBase& values, const TensorBase& rois,
                        IntArrayRef /*input_sizes*/, double spatial_scale, int64_t sampling_ratio,
                        bool aligned, const TensorBase& result) {
  if (result.numel() == 0) return;
  Bins(result, rois, spatial_scale, values).aligned(sampling_ratio, aligned).spread();
}

void roi_pool(const TensorBase& input, const TensorBase& rois, double spatial_scale,
              int64_t /*pooled_height*/, int64_t /*pooled_width*/, const TensorBase& result,
              const TensorBase& indices) {
  if (result.numel() > 0) Bins(input, rois, spatial_scale, result).of_whole_pixels().pool(indices);
}

}  // namespace

void register_region_kernels() {
  kernels::torchvision_roi_align.set(kVulkan, roi_align);
  kernels::_roi_align_backward.set(kVulkan, roi_align_backward);
  kernels::torchvision_roi_pool.set(kVulkan, roi_pool);
}

}  // namespace rush::vulkan_backend
