#include "runtime/weights.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "core/make_tensor.h"
#include "core/overlap.h"
#include "core/thread_pool.h"
#include "runtime/plain_tensor.h"

namespace rush {
namespace {

using detail::StorageImpl;

// How much of a tensor is in memory twice while it is copied.
constexpr int64_t kCopyChunk = int64_t{8} << 20;

// The part of a storage that some tensors view, and its copy.
struct Region {
  int64_t begin = INT64_MAX;
  int64_t end = 0;
  Device device = kCPU;
  TensorBase copy;
};

void copy_chunk(const TensorBase& chunk, const TensorBase& copy, int64_t start) {
  if (!copy.is_cpu()) {
    static const Operator& copy_op = get_operator("aten::copy_");
    copy_op.call({make_view(copy, {{chunk.numel()}, {1}, start, kByte}), chunk});
    return;
  }
  const uint8_t* from = chunk.data_ptr<uint8_t>();
  uint8_t* to = copy.data_ptr<uint8_t>() + start;
  parallel_for(0, chunk.numel(), kCopyChunk / 4, [&](int64_t first, int64_t last) {
    std::memcpy(to + first, from + first, last - first);
  });
}

Region whole_storage(const TensorBase& tensor, Device device) {
  return {0, static_cast<int64_t>(tensor.impl().storage->nbytes), device, {}};
}

TensorBase copy_region(const TensorBase& tensor, const Region& region,
                       const std::function<void(const TensorBase&)>& after_chunk) {
  TensorBase copy = allocate_tensor({{region.end - region.begin}, {1}, kByte}, region.device);
  for (int64_t done = 0; done < copy.numel(); done += kCopyChunk) {
    const int64_t length = std::min(kCopyChunk, copy.numel() - done);
    const TensorBase chunk = make_view(tensor, {{length}, {1}, region.begin + done, kByte});
    copy_chunk(chunk, copy, done);
    if (after_chunk) after_chunk(chunk);
  }
  return copy;
}

// Moves the tensors whose storages are in `regions` to copies of what they view of those.
void move_to_copies(Stack& tensors, std::unordered_map<const StorageImpl*, Region> regions,
                    const std::function<void(const TensorBase&)>& after_chunk) {
  const auto region_of = [&](const IValue& value) {
    const auto found =
        value.is_tensor() ? regions.find(value.to_tensor().impl().storage) : regions.end();
    return found == regions.end() ? nullptr : &found->second;
  };
  for (const IValue& value : tensors) {
    Region* region = region_of(value);
    if (region == nullptr) continue;
    const TensorBase& tensor = value.to_tensor();
    const int64_t span = span_of(tensor.sizes(), tensor.strides());
    const int64_t offset = span == 0 ? 0 : tensor.storage_offset();
    const auto alignment = static_cast<int64_t>(kAlignment);
    region->begin = std::min(region->begin, offset * tensor.element_size() / alignment * alignment);
    region->end = std::max(region->end, (offset + span) * tensor.element_size());
  }
  // The originals stay alive meanwhile, so that no copy reuses the address of a key.
  const Stack originals = tensors;
  for (IValue& value : tensors) {
    Region* region = region_of(value);
    if (region == nullptr) continue;
    if (!region->copy.defined())
      region->copy = copy_region(value.to_tensor(), *region, after_chunk);
    ViewSpec spec = ViewSpec::of(value.to_tensor());
    spec.offset -= region->begin / value.to_tensor().element_size();
    value = make_view(region->copy, std::move(spec));
  }
}

}  // namespace

bool is_same_view(const TensorBase& a, const TensorBase& b) {
  return a.dtype() == b.dtype() && a.sizes() == b.sizes() && overlap_of(a, b) == Overlap::Exact;
}

void link_shared_weights(ExportedProgram& program) {
  Graph& graph = program.graph;
  std::unordered_map<const StorageImpl*, size_t> first_user;
  std::unordered_map<ValueId, ValueId> twins;
  for (size_t slot = 0; slot < program.weights.size(); ++slot) {
    const TensorBase& tensor = program.weights[slot].tensor;
    const size_t first = first_user.try_emplace(tensor.impl().storage, slot).first->second;
    if (first == slot) continue;
    graph.values[graph.weights[slot]].shares_storage_with = graph.weights[first];
    if (is_same_view(tensor, program.weights[first].tensor)) {
      twins[graph.weights[slot]] = graph.weights[first];
    }
  }
  for (Node& node : graph.nodes) {
    for_each_use(node, [&](ValueId& value) {
      if (const auto twin = twins.find(value); twin != twins.end()) value = twin->second;
    });
  }
}

void copy_out_of_file(Stack& tensors, const ExportedProgram& program) {
  std::unordered_map<const StorageImpl*, Region> regions;
  for (const IValue& value : tensors) {
    // Only borrowed memory cannot be resized.
    const StorageImpl* storage = value.is_tensor() ? value.to_tensor().impl().storage : nullptr;
    if (storage != nullptr && !storage->resizable && storage->device.is_cpu()) regions[storage];
  }
  move_to_copies(tensors, std::move(regions), program.release_pages);
}

void upload(Stack& tensors, Device device, const ExportedProgram& program) {
  std::unordered_map<const StorageImpl*, Region> regions;
  for (IValue& value : tensors) {
    if (!value.is_tensor() || !value.to_tensor().is_cpu()) continue;
    if (is_lazy(value.to_tensor())) value = plain_copy(value.to_tensor());
    regions[value.to_tensor().impl().storage] = whole_storage(value.to_tensor(), device);
  }
  move_to_copies(tensors, std::move(regions), program.release_pages);
}

Stack copy_storages(const Stack& tensors) {
  std::unordered_map<const StorageImpl*, Region> regions;
  for (const IValue& tensor : tensors) {
    // Plans know the offsets, so those must stay.
    const TensorBase& view = tensor.to_tensor();
    regions[view.impl().storage] = whole_storage(view, view.device());
  }
  Stack copies = tensors;
  move_to_copies(copies, std::move(regions), nullptr);
  return copies;
}

}  // namespace rush
