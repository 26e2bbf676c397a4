#include "backends/vulkan/runtime/dispatch.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "backends/vulkan/runtime/arguments.h"
#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/pieces.h"
#include "core/check.h"

namespace rush::vulkan_backend {
namespace {

// How a shader reaches an operand's elements, as in shaders/include/operands.glsl.
enum class Access : int32_t { Absent, Strided, Dense, Repeated, Positions, Texels, TexelParts };

// Below this, a pipeline of its own costs more than faster loads save.
constexpr int64_t kFewestSpecialisedElements = 2048;

// An operand's part of an allocation.
struct Binding {
  const Allocation* allocation = nullptr;
  Address begin = 0;
  Address end = 0;

  bool is_texture() const {
    return allocation != nullptr && allocation->layout() != StorageLayout::Buffer;
  }
};

Binding binding_of(const View& view, const Gpu& gpu) {
  if (!view.owner.defined() || view.numel() == 0) return {};
  const Allocation& allocation = gpu.memory.at(view.address);
  Binding binding{&allocation, allocation.begin(), allocation.begin() + allocation.size()};
  if (binding.is_texture()) return binding;
  int64_t lowest = 0;
  int64_t highest = 0;
  for (int64_t dim = 0; dim < view.rank(); ++dim) {
    (view.stride(dim) < 0 ? lowest : highest) += (view.size(dim) - 1) * view.stride(dim);
  }
  to_int(highest - lowest + static_cast<int64_t>(gpu.adapter().limits.binding_alignment));
  binding.begin = view.address + lowest * view.element_bytes();
  binding.begin -= binding.begin % gpu.adapter().limits.binding_alignment;
  // Atomic updates take whole words.
  binding.end = rounded_up<Address>(view.address + (highest + 1) * view.element_bytes(), 4);
  return binding;
}

Access access_of(const Dispatch::Operand& operand, const Binding& binding, bool is_large) {
  const View& view = operand.view;
  if (view.is_absent()) return Access::Absent;
  if (view.is_positions()) return Access::Positions;
  if (!operand.quad_dim) return binding.is_texture() ? Access::TexelParts : Access::Strided;

  const int64_t quad_dim = view.rank() - operand.own + *operand.quad_dim;
  bool is_aligned =
      view.address % 16 == 0 && (view.stride(quad_dim) == 1 || view.size(quad_dim) == 1);
  for (int64_t dim = 0; dim < view.rank(); ++dim) {
    is_aligned &= dim == quad_dim || view.size(dim) == 1 || view.stride(dim) % 4 == 0;
  }
  if (binding.is_texture()) {
    check(is_aligned || !operand.is_written, "a kernel cannot write to this texture");
    return is_aligned ? Access::Texels : Access::TexelParts;
  }
  if (!is_large) return Access::Strided;
  if (view.stride(quad_dim) == 0 && !operand.is_written) return Access::Repeated;
  const bool is_dense = is_aligned && view.dtype == kFloat && view.size(quad_dim) % 4 == 0;
  return is_dense && view.numel() > 0 ? Access::Dense : Access::Strided;
}

Int4 place_of(const Dispatch::Operand& operand, const Binding& binding) {
  const View& view = operand.view;
  if (view.is_absent() || view.numel() == 0) return {};
  const auto start = static_cast<int64_t>(view.address - binding.begin) / view.element_bytes();
  Int4 place{to_int(start)};
  if (operand.quad_dim && view.size(*operand.quad_dim - operand.own) > 1) {
    place.values[1] = to_int(view.stride(*operand.quad_dim - operand.own));
  }
  if (binding.is_texture()) {
    const auto& shifts = static_cast<const Texture*>(binding.allocation)->shifts();
    std::copy_n(shifts.begin(), 2, &place.values[2]);
  } else if (const auto* block = static_cast<const Block*>(binding.allocation)) {
    const uint64_t address = block->device_address() + (binding.begin - block->begin());
    std::memcpy(&place.values[2], &address, sizeof address);
  }
  return place;
}

// Bindings serve where they can, since drivers and the validation layers check those.
bool needs_addresses(ArrayRef<Binding> bindings, const Adapter& adapter) {
  const Limits& limits = adapter.limits;
  if (bindings.size() > limits.bindings) {
    check<NotImplementedError>(adapter.has_addresses,
                               "the kernel takes {} buffers, but this Vulkan device binds only {}, "
                               "and lacks bufferDeviceAddress. Update its driver, or use cpu.",
                               bindings.size(), limits.bindings);
    return true;
  }
  for (const Binding& binding : bindings) {
    if (binding.is_texture() || binding.end - binding.begin <= limits.binding_bytes) continue;
    check<NotImplementedError>(
        adapter.has_addresses,
        "the kernel needs {} bytes of a tensor at once, but this Vulkan device binds at most {}, "
        "and lacks bufferDeviceAddress. Update its driver, or use smaller tensors.",
        binding.end - binding.begin, limits.binding_bytes);
    return true;
  }
  return false;
}

const CompiledShader& find_shader(const CompiledShader& wanted) {
  for (const CompiledShader& shader : compiled_shaders()) {
    if (shader.name == wanted.name && shader.arithmetic == wanted.arithmetic &&
        shader.has_textures == wanted.has_textures && shader.is_addressed == wanted.is_addressed) {
      return shader;
    }
  }
  fail<NotImplementedError>("the Vulkan kernel {} does not compute in {}", wanted.name,
                            dtype_of(wanted.arithmetic));
}

// Fills a descriptor set, and lists what the dispatch touches.
class Descriptors {
 public:
  Descriptors(Gpu& gpu, VkDescriptorSet set) : gpu_(gpu), set_(set) {}

  void add_uniform(CommandList& list, const void* data, size_t bytes, size_t declared_bytes) {
    const CommandList::Place place = list.host_memory(bytes, declared_bytes);
    std::memcpy(place.data(), data, bytes);
    buffers_[count_] = {place.block->buffer(), place.offset, declared_bytes};
    add(count_, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER);
  }

  void add_operand(uint32_t slot, const Binding& binding, bool is_written,
                   const CompiledShader& shader) {
    if (binding.allocation != nullptr) touches_.push_back({binding.begin, binding.end, is_written});
    if (!shader.is_addressed) add_buffer(slot, binding, is_written);
    if (shader.has_textures) add_texture(slot, binding, is_written);
  }

  ArrayRef<Touch> commit() {
    gpu_.driver.vkUpdateDescriptorSets(gpu_.driver.device, count_, writes_.data(), 0, nullptr);
    return touches_;
  }

 private:
  static constexpr size_t kMost = kFirstTextureBinding + kMostOperands;

  void add_buffer(uint32_t slot, Binding binding, bool is_written) {
    if (binding.allocation == nullptr || binding.is_texture()) {
      const Address unused = gpu_.unused_buffer();
      binding = {&gpu_.memory.at(unused), unused, unused + Gpu::kUnusedBufferBytes};
      touches_.push_back({binding.begin, binding.end, is_written});
    }
    const auto& block = *static_cast<const Block*>(binding.allocation);
    buffers_[count_] = {block.buffer(), binding.begin - block.begin(), binding.end - binding.begin};
    add(kFirstBufferBinding + slot, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER);
  }

  void add_texture(uint32_t slot, const Binding& binding, bool is_written) {
    const Texture& texture = binding.is_texture() ? *static_cast<const Texture*>(binding.allocation)
                                                  : gpu_.unused_texture(is_written);
    if (!binding.is_texture())
      touches_.push_back({texture.begin(), texture.begin() + 1, is_written});
    images_[count_] = {.imageView = texture.view(), .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
    add(kFirstTextureBinding + slot,
        is_written ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE : VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE);
  }

  void add(uint32_t binding, VkDescriptorType type) {
    writes_[count_] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                       .dstSet = set_,
                       .dstBinding = binding,
                       .descriptorCount = 1,
                       .descriptorType = type,
                       .pImageInfo = &images_[count_],
                       .pBufferInfo = &buffers_[count_]};
    ++count_;
  }

  Gpu& gpu_;
  VkDescriptorSet set_;
  uint32_t count_ = 0;
  std::array<VkWriteDescriptorSet, kMost> writes_{};
  std::array<VkDescriptorBufferInfo, kMost> buffers_{};
  std::array<VkDescriptorImageInfo, kMost> images_{};
  std::vector<Touch> touches_;
};

}  // namespace

Arithmetic arithmetic_of(ScalarType dtype) {
  if (!isFloatingType(dtype)) return Arithmetic::Int64;
  return dtype == kDouble ? Arithmetic::Float64 : Arithmetic::Float32;
}

ScalarType dtype_of(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::Int64) return kLong;
  return arithmetic == Arithmetic::Float64 ? kDouble : kFloat;
}

ScalarType widest_real_dtype() { return Gpu::current().adapter().has_float64 ? kDouble : kFloat; }

int32_t to_int(int64_t value) {
  check<NotImplementedError>(value >= INT32_MIN && value <= INT32_MAX,
                             "Vulkan kernels count to {}, but this call needs {}. Split the "
                             "tensor, or use cpu.",
                             INT32_MAX, value);
  return static_cast<int32_t>(value);
}

NumberBits::NumberBits(const Scalar& value, Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::Float32) {
    bits = std::bit_cast<uint32_t>(static_cast<float>(value.toDouble()));
  } else if (arithmetic == Arithmetic::Float64) {
    bits = std::bit_cast<uint64_t>(value.toDouble());
  } else {
    bits = value.type() == kUInt64 ? value.toUInt64() : static_cast<uint64_t>(value.toLong());
  }
}

Dispatch& Dispatch::reads(const View& view, int own, std::optional<int> quad_dim) {
  operands_.push_back({view, own, quad_dim, /*is_written=*/false});
  return *this;
}

Dispatch& Dispatch::writes(const View& view, int own, std::optional<int> quad_dim) {
  operands_.push_back({view, own, quad_dim, /*is_written=*/true});
  return *this;
}

Dispatch& Dispatch::chooses(std::initializer_list<int32_t> choices) {
  choices_.insert(choices_.end(), choices);
  return *this;
}

Dispatch& Dispatch::loops(int64_t rounds) {
  const int64_t most = Gpu::current().adapter().limits.loop_rounds;
  check<NotImplementedError>(rounds <= most,
                             "this Vulkan driver ends a kernel's loops after {} rounds, but these "
                             "sizes need {}. Use smaller ones, or another device.",
                             most, rounds);
  return *this;
}

bool Dispatch::runs_in_halves(int64_t parts) const {
  for (const Operand& large : operands_) {
    const std::optional<int64_t> dim = dim_to_split(large.view);
    if (!dim || *dim >= -large.own) continue;
    for (const Piece& piece : halves_of(large.view.size(*dim))) {
      Dispatch half = *this;
      for (Operand& each : half.operands_)
        each.view = piece.of(each.view, *dim + large.own - each.own);
      half.run(parts);
    }
    return true;
  }
  return false;
}

void Dispatch::run(int64_t parts) {
  if (runs_in_halves(parts)) return;
  Arguments arguments{};
  if (!describe_sites(operands_, parts, arguments)) return;
  Gpu& gpu = Gpu::current();
  check<NotImplementedError>(arithmetic_ != Arithmetic::Float64 || gpu.adapter().has_float64,
                             "this Vulkan device cannot compute in float64. Convert the tensors "
                             "with to(kFloat), or export the model in float32.");
  const bool is_large = std::any_of(operands_.begin(), operands_.end(), [](const Operand& each) {
    return each.view.numel() >= kFewestSpecialisedElements;
  });
  PipelineKey key{.operands = static_cast<uint32_t>(operands_.size()),
                  .constants = std::vector<int32_t>(kMostOperands)};
  std::vector<Binding> bindings;
  for (const Operand& operand : operands_) {
    const Binding binding = binding_of(operand.view, gpu);
    const auto access = static_cast<int32_t>(access_of(operand, binding, is_large));
    key.constants[bindings.size()] = access << 8 | static_cast<uint8_t>(operand.view.dtype);
    key.inputs += operand.is_written ? 0 : 1;
    arguments.operands[bindings.size()].place = place_of(operand, binding);
    bindings.push_back(binding);
  }
  key.constants.insert(key.constants.end(), choices_.begin(), choices_.end());
  const bool has_textures =
      std::any_of(bindings.begin(), bindings.end(), std::mem_fn(&Binding::is_texture));
  key.shader =
      &find_shader({shader_, arithmetic_, has_textures, needs_addresses(bindings, gpu.adapter())});
  const Pipeline& pipeline = gpu.pipelines.get(key);

  const auto groups = static_cast<uint32_t>(divided_up<int64_t>(arguments.invocations, kGroupSize));
  const uint32_t down = divided_up(groups, gpu.adapter().limits.groups_per_axis);
  gpu.queue.add([&](CommandList& list) {
    const VkDescriptorSet set = list.descriptors(pipeline.descriptors);
    Descriptors descriptors(gpu, set);
    descriptors.add_uniform(list, &arguments, arguments.used_bytes(), sizeof arguments);
    descriptors.add_uniform(list, parameters_.data(), parameter_bytes_, kMostParameterBytes);
    for (uint32_t slot = 0; slot < operands_.size(); ++slot) {
      descriptors.add_operand(slot, bindings[slot], operands_[slot].is_written, *key.shader);
    }
    const ArrayRef<Touch> touches = descriptors.commit();
    gpu.driver.vkCmdBindPipeline(list.buffer(), VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle);
    gpu.driver.vkCmdBindDescriptorSets(list.buffer(), VK_PIPELINE_BIND_POINT_COMPUTE,
                                       pipeline.layout, 0, 1, &set, 0, nullptr);
    list.dispatch(touches, divided_up(groups, down), down);
  });
}

int32_t team_size(int64_t lines, int64_t length) {
  // Longer shares lose precision in their sums.
  constexpr int64_t kLongestShare = 1024;
  constexpr int64_t kShortestShare = 4;
  const int64_t busy = Gpu::current().adapter().busy_invocations;
  const bool needs_more = length > kLongestShare || (lines < busy && length >= 8 * kShortestShare);
  if (!needs_more) return 1;
  return length >= kGroupSize * kShortestShare ? kGroupSize : 8;
}

}  // namespace rush::vulkan_backend
