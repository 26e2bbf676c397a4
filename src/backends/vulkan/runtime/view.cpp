#include "backends/vulkan/runtime/view.h"

#include "backends/vulkan/runtime/gpu.h"
#include "core/make_tensor.h"

namespace rush::vulkan_backend {

View::View(const TensorBase& tensor) {
  if (!tensor.defined()) return;
  owner = tensor;
  address = reinterpret_cast<Address>(tensor.data_ptr());
  dtype = tensor.dtype();
  sizes = tensor.sizes();
  strides = tensor.strides();
}

View View::temporary(IntArrayRef sizes, ScalarType dtype) {
  return allocate_tensor(TensorSpec::contiguous(sizes, dtype), {kVulkan, Gpu::current_index()});
}

View View::uploaded(const void* values, IntArrayRef sizes, ScalarType dtype) {
  View view = temporary(sizes, dtype);
  if (view.numel() == 0) return view;
  Gpu& gpu = Gpu::current();
  gpu.queue.upload(gpu.place_of(view.address), values, view.owner.nbytes());
  return view;
}

View View::positions(IntArrayRef sizes, IntArrayRef strides) {
  View view;
  view.dtype = kInt;
  return view.with(sizes, strides);
}

int64_t View::numel() const { return checked_numel(sizes); }

bool View::is_contiguous() const {
  const std::optional<View> flat = merged(0, rank());
  return flat && (flat->size(0) <= 1 || flat->stride(0) == 1);
}

StorageLayout View::layout() const {
  // A texture is borrowed memory, which cannot be resized.
  if (!owner.defined() || !owner.is_vulkan() || owner.impl().storage->resizable || numel() == 0) {
    return StorageLayout::Buffer;
  }
  return Gpu::at(owner.device().index()).memory.at(address).layout();
}

View View::with(IntArrayRef new_sizes, IntArrayRef new_strides) const {
  View view = *this;
  if (is_absent()) return view;
  view.sizes = new_sizes;
  view.strides = new_strides;
  return view;
}

View View::as(ScalarType same_size) const {
  View view = *this;
  if (!is_absent()) view.dtype = same_size;
  return view;
}

View View::real() const {
  if (!is_complex()) return *this;
  View view = as(toRealValueType(dtype));
  for (int64_t& stride : view.strides) stride *= 2;
  return view;
}

View View::imag() const {
  if (!is_complex()) return {};
  View view = real();
  view.address += view.element_bytes();
  return view;
}

View View::narrowed(int64_t dim, int64_t first, int64_t count) const {
  View view = *this;
  if (is_absent()) return view;
  view.address += first * stride(dim) * element_bytes();
  view.sizes[wrapped(dim)] = count;
  return view;
}

View View::stepped(int64_t dim, int64_t first, int64_t step) const {
  if (is_absent()) return *this;
  View view = narrowed(dim, first, divided_up(size(dim) - first, step));
  if (view.size(dim) > 1) view.strides[wrapped(dim)] *= step;
  return view;
}

View View::reversed(int64_t dim) const {
  if (is_absent()) return *this;
  View view = narrowed(dim, size(dim) - 1, size(dim));
  view.strides[wrapped(dim)] *= -1;
  return view;
}

View View::selected(int64_t dim, int64_t index) const {
  View view = narrowed(dim, index, 1);
  if (is_absent()) return view;
  view.sizes.erase(view.sizes.begin() + wrapped(dim));
  view.strides.erase(view.strides.begin() + wrapped(dim));
  return view;
}

View View::inserted(int64_t dim, int64_t count) const {
  View view = *this;
  if (is_absent()) return view;
  if (dim < 0) dim += rank() + 1;
  view.sizes.insert(view.sizes.begin() + dim, count);
  view.strides.insert(view.strides.begin() + dim, 0);
  return view;
}

View View::moved(int64_t from, int64_t to) const {
  if (is_absent()) return *this;
  View view = selected(from, 0).inserted(to, size(from));
  view.strides[wrapped(to)] = stride(from);
  return view;
}

View View::lines_along(int64_t dim) const { return rank() == 0 ? inserted(0) : moved(dim, -1); }

View View::expanded(IntArrayRef new_sizes) const {
  DimVector new_strides(new_sizes.size());
  const int64_t shared = std::min(rank(), std::ssize(new_sizes));
  for (int64_t back = 1; back <= shared; ++back) {
    new_strides.end()[-back] = size(-back) == 1 ? 0 : stride(-back);
  }
  return with(new_sizes, new_strides);
}

View View::split(int64_t dim, int64_t outer) const {
  if (is_absent()) return *this;
  dim = wrapped(dim);
  const int64_t inner = outer == 0 ? 0 : size(dim) / outer;
  View view = narrowed(dim, 0, inner).inserted(dim, outer);
  view.strides[dim] = inner * stride(dim);
  return view;
}

std::optional<View> View::merged(int64_t first, int64_t end) const {
  if (is_absent()) return *this;
  View view = *this;
  int64_t count = 1;
  int64_t step = 1;
  for (int64_t dim = end - 1; dim >= first; --dim) {
    if (count == 1) step = stride(dim);
    if (size(dim) != 1 && stride(dim) != step * count && numel() != 0) return std::nullopt;
    count *= size(dim);
    view = view.selected(dim, 0);
  }
  view = view.inserted(first, count);
  view.strides[first] = step;
  return view;
}

}  // namespace rush::vulkan_backend
