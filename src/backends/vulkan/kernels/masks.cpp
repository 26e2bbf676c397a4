// The kernels that count what a mask picks.

#include "backends/vulkan/kernels/support.h"
#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/order.h"
#include "backends/vulkan/primitives/requirements.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "core/shape.h"
#include "dispatch/host_fallback.h"
#include "kernels/masked_scatter.h"
#include "kernels/nonzero.h"
#include "kernels/nonzero_static.h"

namespace rush::vulkan_backend {
namespace {

// For each element in turn, how many are picked up to it and with it.
View counts_of(const View& mask) { return running_sums(flattened(converted(mask, kBool))); }

// Rows past the last picked element get `filler`.
void write_coordinates(const View& counts, IntArrayRef sizes, int64_t filler, const View& out) {
  const View places = places_among(counts, View::positions(out.size(0)), /*counts_equal=*/true);
  const DimVector strides = contiguous_strides(sizes);
  const auto row = [&](IntArrayRef numbers) {
    return View::uploaded(numbers.data(), out.size(1), kLong);
  };
  const Term place = places.inserted(1);
  assign(out, where(place < counts.numel(),
                    Term(kFmod, {quotient(place, row(strides)), row(sizes)}), filler));
}

// Each dimension's coordinates are consecutive, as in PyTorch, ready to be used as an index.
TensorBase nonzero(const TensorBase& self) {
  if (!is_castable(self.dtype())) {
    begin_host_work(kVulkan, format_message("this call on {}", self.dtype()));
    return device_twin_of(kernels::nonzero.get(kCPU)(host_twin_of(self)), self.device());
  }
  const View counts = counts_of(self);
  const int64_t picked =
      self.numel() > 0 ? integers_on_host(counts.selected(0, self.numel() - 1))[0] : 0;
  const DimVector sizes{picked, self.dim()};
  TensorBase out = allocate_tensor({sizes, dense_strides(sizes, {1, 0}), kLong}, self.device());
  write_coordinates(counts, self.sizes(), 0, out);
  return out;
}

void nonzero_static(const TensorBase& self, int64_t /*size*/, int64_t fill_value,
                    const TensorBase& out) {
  write_coordinates(counts_of(self), self.sizes(), fill_value, out);
}

void masked_scatter(const TensorBase& self, const TensorBase& mask, const TensorBase& source,
                    const TensorBase& out) {
  if (out.numel() == 0) return;
  const View counts = counts_of(View(mask).expanded(out.sizes()));
  require_range(counts.selected(0, out.numel() - 1), 0, source.numel(),
                {FaultKind::Error,
                 "the mask picks {0} elements, but the source has only {1}",
                 {source.numel()}});
  const View values = gathered(flattened(source), stored(Term(counts) - 1));
  const auto choose = [&](const View& target, const View& picked, const View& others) {
    assign(as_bits(target), where(mask, as_bits(picked), as_bits(others)));
  };
  for_each_part(choose, out, values.with(out.sizes(), contiguous_strides(out.sizes())), View(self));
}

}  // namespace

void register_mask_kernels() {
  kernels::nonzero.set(kVulkan, nonzero);
  kernels::nonzero_static.set(kVulkan, nonzero_static);
  kernels::masked_scatter.set(kVulkan, masked_scatter);
}

}  // namespace rush::vulkan_backend
