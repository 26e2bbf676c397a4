#include "backends/vulkan/primitives/moves.h"

#include "backends/vulkan/primitives/complex_term.h"
#include "backends/vulkan/runtime/gpu.h"
#include "core/accelerator.h"
#include "core/visit_dtype.h"

namespace rush::vulkan_backend {
namespace {

bool is_one_run(const View& view) {
  return view.is_contiguous() && view.layout() == StorageLayout::Buffer && !view.is_positions();
}

void cast(const View& target, const View& source) {
  if (!target.is_complex() && !source.is_complex()) return assign(target, source);
  assign(target, ComplexTerm::of(source));
}

}  // namespace

View as_bits(const View& view) {
  constexpr ScalarType kWords[] = {kByte, kShort, kInt, kLong};
  if (view.is_absent() || view.is_positions()) return view;
  // A complex number may be aligned only to its parts.
  if (view.is_complex()) {
    View parts = view.real().inserted(-1, 2);
    parts.strides.back() = 1;
    return as_bits(parts);
  }
  return view.as(kWords[std::countr_zero(elementSize(view.dtype))]);
}

void copy(const View& target, const View& source) {
  if (target.numel() == 0) return;
  if (target.dtype != source.dtype) return cast(target, source);
  const View all = source.sizes == target.sizes ? source : source.expanded(target.sizes);
  if (all.address == target.address && all.strides == target.strides) return;
  if (is_one_run(target) && is_one_run(all)) {
    Gpu& gpu = Gpu::current();
    return gpu.queue.add([&](CommandList& list) {
      list.copy(gpu.place_of(target.address), gpu.place_of(all.address),
                target.numel() * target.element_bytes());
    });
  }
  if (target.dtype == kFloat) return assign(target, all);
  assign(as_bits(target), as_bits(all));
}

void fill(const View& target, const Scalar& value) {
  if (target.is_absent()) return;
  int64_t words[2] = {};
  const View bits = as_bits(target);
  visit_any_dtype(target.dtype, [&]<class T>() {
    const T element = value.to<T>();
    constexpr size_t kPartBytes = sizeof(T) / (ComplexNumber<T> ? 2 : 1);
    const auto* bytes = reinterpret_cast<const std::byte*>(&element);
    std::memcpy(&words[0], bytes, kPartBytes);
    std::memcpy(&words[1], bytes + sizeof(T) - kPartBytes, kPartBytes);
  });
  if (target.dtype == kFloat) return assign(target, value);
  if (words[0] == words[1]) return assign(bits, words[0]);
  assign(bits, where(counting(2), words[1], words[0]));
}

View converted(const View& view, ScalarType dtype) {
  if (view.is_absent() || view.dtype == dtype) return view;
  if (!view.is_complex() && !isComplexType(dtype)) return stored(Term(view).to(dtype));
  const View result = View::temporary(view.sizes, dtype);
  copy(result, view);
  return result;
}

View flattened(const View& view, int64_t first, int64_t end) {
  if (std::optional<View> merged = view.merged(first, end)) return *std::move(merged);
  const View dense = View::temporary(view.sizes, view.dtype);
  copy(dense, view);
  return flattened(dense, first, end);
}

void write_flattened(const View& target, int64_t first, int64_t end,
                     detail::FunctionRef<void(const View&)> write) {
  if (const std::optional<View> merged = target.merged(first, end)) return write(*merged);
  const View dense = View::temporary(target.sizes, target.dtype);
  write(flattened(dense, first, end));
  copy(target, dense);
}

std::vector<int64_t> integers_on_host(const View& view) {
  const View longs = stored(Term(view).to(kLong));
  std::vector<int64_t> values(longs.numel());
  load_accelerator(kVulkan).copy_to_host(values.data(), longs.owner.data_ptr(),
                                         longs.owner.nbytes());
  return values;
}

}  // namespace rush::vulkan_backend
