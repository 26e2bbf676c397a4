// Which kernels take and give textures.

#include <algorithm>

#include "backends/vulkan/kernels/support.h"
#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/view.h"
#include "core/make_tensor.h"
#include "dispatch/kernel_freedoms.h"
#include "dispatch/layouts.h"
#include "dispatch/operator.h"
#include "kernels/_adaptive_avg_pool2d.h"
#include "kernels/_normalize_channels.h"
#include "kernels/_packed_convolution.h"
#include "kernels/_packed_linear.h"
#include "kernels/_resample.h"
#include "kernels/avg_pool2d.h"
#include "kernels/cat.h"
#include "kernels/copy.h"
#include "kernels/max_pool2d.h"
#include "kernels/native_group_norm.h"
#include "kernels/native_layer_norm.h"
#include "kernels/rms_norm.h"

namespace rush::vulkan_backend {
namespace {

using enum StorageLayout;

// The packed dimension runs along x, the last other one along y, and the rest along z.
struct TextureShape {
  TextureShape(IntArrayRef sizes, StorageLayout layout) : strides(sizes.size()) {
    const auto rank = std::ssize(sizes);
    const int64_t packed = layout == ChannelsPacked ? 1 : rank - (layout == WidthPacked ? 1 : 2);
    const int64_t across = packed == rank - 1 ? rank - 2 : rank - 1;
    extents[0] = divided_up<int64_t>(sizes[packed], 4);
    extents[1] = sizes[across];
    const auto field = [&](int axis) {
      return int64_t{1} << std::bit_width(static_cast<uint64_t>(extents[axis] - 1));
    };
    strides[packed] = 1;
    strides[across] = 4 * field(0);
    for (int64_t dim = rank - 1; dim >= 0; --dim) {
      if (dim == packed || dim == across) continue;
      strides[dim] = strides[across] * field(1) * extents[2];
      extents[2] *= sizes[dim];
    }
    offsets = strides[across] * field(1) * field(2);
  }

  std::array<int64_t, 3> extents{1, 1, 1};
  DimVector strides;
  int64_t offsets;
};

bool is_any_of(const Launch& launch, std::initializer_list<const AnyKernelSlot*> slots) {
  return std::ranges::count(slots, launch.op->kernels) != 0;
}

// Fused steps have no kernel of an operator.
bool is_pointwise(const Launch& launch) {
  return launch.op->kernels == nullptr ||
         (launch.op->traits.pointwise && launch.op->kernels->find(kVulkan) != nullptr);
}

bool is_among(const TensorBase& argument, const Launch& launch,
              std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) {
    return &argument == &argument_of(launch, name).to_tensor();
  });
}

// A group's channels must be whole texels.
bool has_whole_quads(const Launch& launch, const TensorBase& images) {
  const int64_t groups = argument_of(launch, "groups").to_int();
  const bool is_depthwise =
      launch.arguments[0].to_tensor().size(1) == groups && launch.outputs[0].size(1) == groups;
  return groups == 1 || is_depthwise || images.size(1) / groups % 4 == 0;
}

bool has_quads_of_channels(const Launch& launch) {
  return launch.outputs[0].dim() == 4 && launch.outputs[0].is_floating_point() &&
         is_any_of(launch, {&kernels::max_pool2d, &kernels::avg_pool2d,
                            &kernels::_adaptive_avg_pool2d, &kernels::_resample,
                            &kernels::native_group_norm, &kernels::_normalize_channels});
}

bool has_quads_of_rows(const Launch& launch) {
  return is_any_of(launch, {&kernels::_packed_linear}) ||
         (is_any_of(launch, {&kernels::native_layer_norm, &kernels::rms_norm}) &&
          argument_of(launch, "normalized_shape").to_int_list().size() == 1);
}

constexpr LayoutSet kByChannels = layout_set(Buffer, ChannelsPacked);
constexpr LayoutSet kByRows = layout_set(Buffer, WidthPacked);

class Rules final : public LayoutRules {
 public:
  LayoutSet accepted(const Launch& launch, const TensorBase& argument) const override {
    if (!has_ordinary_dtypes(launch.arguments, launch.outputs)) return kOnlyBuffer;
    const bool is_first =
        launch.arguments[0].is_tensor() && &argument == &launch.arguments[0].to_tensor();
    if (is_pointwise(launch)) return launch.outputs.empty() ? kOnlyBuffer : kAnyLayout;
    if (is_any_of(launch, {&kernels::cat})) return kAnyLayout;
    if (is_any_of(launch, {&kernels::copy_})) {
      return is_first || launch.arguments[0].to_tensor().is_cpu() ? kOnlyBuffer : kAnyLayout;
    }
    if (is_any_of(launch, {&kernels::_packed_convolution})) {
      return is_among(argument, launch, {"input", "residual"}) && has_whole_quads(launch, argument)
                 ? kByChannels
                 : kOnlyBuffer;
    }
    if (is_any_of(launch, {&kernels::_packed_linear}))
      return is_among(argument, launch, {"input", "residual"}) ? kByRows : kOnlyBuffer;
    if (launch.outputs.empty() || !is_first) return kOnlyBuffer;
    if (has_quads_of_channels(launch)) return kByChannels;
    return has_quads_of_rows(launch) ? kByRows : kOnlyBuffer;
  }

  LayoutSet offered(const Launch& launch, size_t output) const override {
    if (!has_ordinary_dtypes(launch.arguments, launch.outputs)) return kOnlyBuffer;
    if (is_pointwise(launch)) return launch.outputs[output].dim() == 4 ? kByChannels : kByRows;
    if (output > 0) return kOnlyBuffer;
    if (is_any_of(launch, {&kernels::_packed_convolution}))
      return has_whole_quads(launch, launch.outputs[0]) ? kByChannels : kOnlyBuffer;
    if (has_quads_of_channels(launch))
      return is_any_of(launch, {&kernels::native_group_norm}) ? layout_set(ChannelsPacked)
                                                              : kByChannels;
    return has_quads_of_rows(launch) ? kByRows : kOnlyBuffer;
  }

  LayoutSet possible(const TensorBase& tensor) const override {
    if (tensor.dtype() != kFloat || tensor.dim() < 2 || tensor.numel() == 0) return kOnlyBuffer;
    LayoutSet found = kOnlyBuffer;
    for (const StorageLayout layout : {WidthPacked, HeightPacked, ChannelsPacked}) {
      const TextureShape shape(tensor.sizes(), layout);
      const bool fits =
          std::ranges::max(shape.extents) <= Gpu::current().adapter().limits.texture_extent;
      if (fits && shape.offsets <= INT32_MAX) found |= layout_set(layout);
    }
    return found;
  }

  bool prefers_textures() const override { return true; }

  TensorBase allocate_texture(const TensorBase& like, StorageLayout layout) const override {
    const TextureShape shape(like.sizes(), layout);
    Texture::Extents extents;
    std::ranges::copy(shape.extents, extents.begin());
    const Address address = Gpu::current().create_texture(extents, layout);
    const DeviceIndex index = Gpu::current_index();
    const size_t bytes = shape.offsets * sizeof(float);
    const auto release = [=](void* /*data*/) { Gpu::release(index, address, bytes); };
    return make_view(
        borrow_bytes(reinterpret_cast<void*>(address), bytes, {kVulkan, index}, release),
        {like.sizes(), shape.strides, 0, kFloat});
  }

  StorageLayout layout_of(const TensorBase& tensor) const override { return View(tensor).layout(); }
};

}  // namespace

void register_layout_kernels() {
  static const Rules& rules = *new Rules;
  layout_rules(kVulkan) = &rules;
}

}  // namespace rush::vulkan_backend
