#include <cmath>

#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/order.h"
#include "core/make_tensor.h"
#include "kernels/torchvision_nms.h"

namespace rush::vulkan_backend {
namespace {

constexpr int64_t kBlockSize = 64;

// Overlaps in float32 are compared with the threshold as it was given, so it is rounded down.
NumberBits threshold_in(Arithmetic arithmetic, double threshold) {
  const auto single = static_cast<float>(threshold);
  if (arithmetic == Arithmetic::Float64 || single <= threshold) return {threshold, arithmetic};
  return {std::nextafter(single, -INFINITY), arithmetic};
}

void suppress(const View& boxes, double threshold, const View& is_kept) {
  const Arithmetic arithmetic = arithmetic_of(boxes.dtype);
  for (int64_t first = 0; first < boxes.size(0); first += kBlockSize) {
    const int64_t rest = boxes.size(0) - first;
    const struct {
      NumberBits threshold;
      int32_t block_size;
    } parameters{threshold_in(arithmetic, threshold), to_int(std::min(rest, kBlockSize))};
    for (const bool settles_block : {true, false}) {
      Dispatch("suppress", arithmetic)
          .reads(boxes.narrowed(0, first, rest), 2, 1)
          .writes(is_kept.narrowed(0, first, rest), 1)
          .chooses({settles_block})
          .with(parameters)
          .run(settles_block ? 1 : rest - parameters.block_size);
    }
  }
}

TensorBase nms(const TensorBase& dets, const TensorBase& scores, double iou_threshold) {
  const auto room_for = [&](int64_t count) {
    return allocate_tensor(TensorSpec::contiguous({count}, kLong), dets.device());
  };
  if (scores.numel() == 0) return room_for(0);
  const View origins = order_of(scores, /*descending=*/true).origins;
  const View is_kept = View::temporary(scores.sizes(), kBool);
  fill(is_kept, true);
  suppress(gathered(View(dets).moved(1, 0), origins).moved(1, 0), iou_threshold, is_kept);

  const View counts = running_sums(is_kept);
  TensorBase kept = room_for(integers_on_host(counts.selected(0, scores.numel() - 1))[0]);
  const View places = places_among(counts, View::positions(kept.numel()), /*counts_equal=*/true);
  assign(kept, gathered(origins, places));
  return kept;
}

}  // namespace

void register_nms_kernels() { kernels::torchvision_nms.set(kVulkan, nms); }

}  // namespace rush::vulkan_backend
