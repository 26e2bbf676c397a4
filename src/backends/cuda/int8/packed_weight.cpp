#include "backends/cuda/int8/packed_weight.h"

#include <algorithm>
#include <vector>

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/device/pack.h"
#include "backends/cuda/int8/levels.h"
#include "backends/cuda/runtime/scratch.h"
#include "backends/cuda/runtime/transfer.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "ops/matmul/int8_limits.h"

namespace rush::cuda_backend {
namespace {

PackedWeight layout_of(WeightForm form, int64_t outputs, int64_t depth) {
  return {.form = form,
          .outputs = outputs,
          .depth = depth,
          .rows = in_level_units(outputs + (form == WeightForm::WithZeroPoints ? 1 : 0)),
          .pitch = in_level_units(depth)};
}

DimVector packed_sizes(const PackedWeight& weight) {
  constexpr int64_t kBytesPerOutput = sizeof(float) + 2 * sizeof(int32_t);
  const auto parts = static_cast<int64_t>(weight.form);
  return {parts, (weight.rows * weight.pitch + weight.outputs * kBytesPerOutput) / parts};
}

// Packing happens once, so it may wait for the device.
WeightForm form_of_levels(ScalarType dtype, const TensorBase& zero_points) {
  std::vector<float> points(zero_points.defined() ? zero_points.numel() : 1);
  if (zero_points.defined())
    read_bytes(points.data(), as_contiguous(zero_points).data_ptr(), points.size() * sizeof(float));
  for (const float point : points) {
    check<ValueError>(is_level_of(dtype, point),
                      "the weight's zero point {} is not one of the levels of {}", point, dtype);
  }
  const auto is_middle = [&](float point) { return point == signed_shift(dtype); };
  return std::all_of(points.begin(), points.end(), is_middle) ? WeightForm::Symmetric
                                                              : WeightForm::WithZeroPoints;
}

}  // namespace

PackedWeight PackedWeight::of(const TensorBase& packed, IntArrayRef sizes) {
  const auto form = static_cast<WeightForm>(packed.size(0));
  PackedWeight weight = layout_of(form, sizes[0], checked_numel(sizes.slice(1)));
  const bool is_form = form == WeightForm::Symmetric || form == WeightForm::Rotated ||
                       form == WeightForm::WithZeroPoints;
  check(is_form && packed.sizes() == IntArrayRef(packed_sizes(weight)) &&
            is_aligned(packed.data_ptr()),
        "packed does not hold a weight of sizes {}", sizes);
  weight.levels = static_cast<int8_t*>(packed.data_ptr());
  weight.scales = reinterpret_cast<float*>(weight.levels + weight.rows * weight.pitch);
  weight.zero_points = reinterpret_cast<int32_t*>(weight.scales + weight.outputs);
  weight.sums = weight.zero_points + weight.outputs;
  return weight;
}

TensorBase pack_int8_weight(const TensorBase& weight, const TensorBase& scales,
                            const TensorBase& zero_points, bool rotate) {
  WeightForm form = rotate ? WeightForm::Rotated : WeightForm::Symmetric;
  if (weight.dtype() != kFloat) form = form_of_levels(weight.dtype(), zero_points);
  const DimVector sizes = packed_sizes(layout_of(form, weight.size(0), weight.size(1)));
  TensorBase packed = allocate_tensor(TensorSpec::contiguous(sizes, kByte), weight.device());

  LevelSource source = LevelSource::of(weight, scales, zero_points);
  const Scratch rotated(rotate ? weight.numel() * sizeof(float) : 0);
  if (rotate) {
    rotate_rows(weight.data_ptr<float>(), weight.size(0), weight.size(1), rotated.as<float>());
    source.data = rotated.data();
  }
  write_weight(source, PackedWeight::of(packed, weight.sizes()));
  return packed;
}

}  // namespace rush::cuda_backend
