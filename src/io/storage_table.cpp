#include "io/storage_table.h"

#include <algorithm>
#include <map>

#include "core/check.h"
#include "core/make_tensor.h"
#include "ops/kinds/tensor_kind.h"

namespace rush::io {

TensorBase ready_to_write(const TensorBase& tensor, bool contiguous) {
  check<ValueError>(!tensor.is_meta(), "a tensor on the meta device has no data to save");
  check<TypeError>(!tensor.is_nested(), "a nested tensor cannot be saved. Pad it first");
  check<TypeError>(!tensor.is_quantized(), "a quantized tensor cannot be saved. Dequantize it");
  if (tensor.is_cpu() && !is_lazy(tensor) && (!contiguous || tensor.is_contiguous())) return tensor;
  const LayerGuard no_history(Layer::Autograd, false);
  const TensorBase copy =
      allocate_tensor(TensorSpec::contiguous(tensor.sizes(), tensor.dtype()), kCPU);
  get_operator("aten::copy_").call({copy, tensor});
  return copy;
}

StorageTable::StorageTable(ArrayRef<TensorBase> tensors) {
  struct UsedPart {
    const std::byte* data;
    ScalarType dtype;
    int64_t begin = INT64_MAX;
    int64_t end = 0;
  };
  std::vector<UsedPart> parts;
  // PyTorch reads no file in which views of one storage differ in dtype.
  std::map<std::pair<const detail::StorageImpl*, ScalarType>, size_t> indices;
  for (const TensorBase& given : tensors) {
    const TensorBase& tensor = tensors_.emplace_back(ready_to_write(given, false));
    const bool is_empty = tensor.numel() == 0;
    const detail::StorageImpl* storage = is_empty ? nullptr : tensor.impl().storage;
    const auto [entry, is_new] = indices.try_emplace({storage, tensor.dtype()}, parts.size());
    if (is_new) parts.push_back({is_empty ? nullptr : storage->data, tensor.dtype()});
    ViewSpec view = ViewSpec::of(tensor);
    if (is_empty) view.offset = 0;
    UsedPart& part = parts[entry->second];
    part.begin = std::min(part.begin, view.offset);
    part.end = std::max(part.end, view.offset + span_of(view.sizes, view.strides));
    places_.push_back({entry->second, std::move(view)});
  }
  for (Place& place : places_) place.view.offset -= parts[place.storage].begin;
  for (const auto& [data, dtype, begin, end] : parts) {
    const size_t width = elementSize(dtype);
    const char* first = reinterpret_cast<const char*>(data) + begin * width;
    storages_.push_back({{first, (end - begin) * width}, dtype});
  }
}

}  // namespace rush::io
