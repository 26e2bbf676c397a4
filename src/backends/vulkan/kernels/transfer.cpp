// `copy_`, wherever its tensors are, and the other operators that pass values to or from the host.
// Only dense runs of bytes travel.

#include "backends/vulkan/kernels/support.h"
#include "backends/vulkan/primitives/moves.h"
#include "backends/vulkan/primitives/requirements.h"
#include "backends/vulkan/runtime/gpu.h"
#include "core/accelerator.h"
#include "core/check.h"
#include "core/current_device.h"
#include "core/dtype_set.h"
#include "core/make_tensor.h"
#include "core/overlap.h"
#include "core/text.h"
#include "dispatch/host_fallback.h"
#include "dispatch/kernel_freedoms.h"
#include "kernels/_assert_async.h"
#include "kernels/_integer_list.h"
#include "kernels/_integer_tensor.h"
#include "kernels/_local_scalar_dense.h"
#include "kernels/copy.h"
#include "kernels/fill.h"

namespace rush::vulkan_backend {
namespace {

// `tensor`, or a dense copy, with `dtype`.
TensorBase dense_on_host(const TensorBase& tensor, ScalarType dtype) {
  if (tensor.dtype() == dtype && tensor.is_non_overlapping_and_dense()) return tensor;
  TensorBase dense = allocate_tensor(TensorSpec::like(tensor, dtype), kCPU);
  kernels::copy_.get(kCPU)(dense, tensor, /*non_blocking=*/false);
  return dense;
}

bool have_the_same_bytes(const TensorBase& a, const TensorBase& b) {
  if (a.dtype() != b.dtype() || a.numel() != b.numel()) return false;
  if (a.is_contiguous() && b.is_contiguous()) return true;
  return a.sizes() == b.sizes() && a.strides() == b.strides() && a.is_non_overlapping_and_dense();
}

void upload(const TensorBase& target, const TensorBase& source) {
  const DeviceScope scope(target.device());
  check_dtype_exists(target.dtype());
  const TensorBase dense = dense_on_host(source, target.dtype());
  if (dense.dim() == 0 && is_ordinary(dense.dtype())) return fill(target, read_scalar(dense));
  const TensorBase arrived = have_the_same_bytes(target, dense)
                                 ? target
                                 : allocate_tensor(TensorSpec::like(dense), target.device());
  Gpu& gpu = Gpu::current();
  gpu.queue.upload(gpu.place_of(View(arrived).address), dense.data_ptr(), dense.nbytes());
  if (!arrived.is_same(target)) copy(target, arrived);
}

void read_bytes(const TensorBase& target, const TensorBase& source) {
  load_accelerator(kVulkan).copy_to_host(target.data_ptr(), source.data_ptr(), source.nbytes());
}

TensorBase downloaded(TensorBase source) {
  const DeviceScope scope(source.device());
  if (!source.is_non_overlapping_and_dense()) {
    const TensorBase dense = allocate_tensor(TensorSpec::like(source), source.device());
    copy(dense, std::exchange(source, dense));
  }
  TensorBase arrived = allocate_tensor(TensorSpec::like(source), kCPU);
  read_bytes(arrived, source);
  return arrived;
}

void copy_within(const TensorBase& target, const TensorBase& source) {
  if (target.dtype() == source.dtype() ||
      (is_castable(target.dtype()) && is_castable(source.dtype()))) {
    return copy(target, source);
  }
  begin_host_work(kVulkan, format_message("converting {} to {}", source.dtype(), target.dtype()));
  upload(target, downloaded(source));
}

void copy_kernel(const TensorBase& self, const TensorBase& src, bool /*non_blocking*/) {
  check<NotImplementedError>(!src.is_meta() && !self.is_meta(),
                             "a meta tensor has no data to copy");
  if (self.numel() == 0) return;
  if (self.device() == src.device()) return copy_within(self, src);
  if (src.is_cpu() && src.dim() == 0) return upload(self, src);
  Queue::Recording::forbid("copy between devices");
  if (!self.is_cpu()) return upload(self, src.is_cpu() ? src : downloaded(src));
  if (have_the_same_bytes(self, src)) return read_bytes(self, src);
  kernels::copy_.get(kCPU)(self, downloaded(src), /*non_blocking=*/false);
}

void fill_with_number(const TensorBase& self, const Scalar& value) { fill(self, value); }

void fill_with_tensor(const TensorBase& self, const TensorBase& value) {
  if (overlap_of(self, value) == Overlap::None)
    return copy_kernel(self, value, /*non_blocking=*/false);
  // The value is one of the elements to overwrite, so it is read first.
  const View kept = View::temporary({}, value.dtype());
  copy(kept, value);
  copy(self, kept);
}

Scalar item(const TensorBase& self) {
  return read_scalar(downloaded(make_view(self, {{}, {}, self.storage_offset(), self.dtype()})));
}

std::vector<int64_t> integer_list(const TensorBase& self) { return integers_on_host(self); }

void integer_tensor(IntArrayRef values, TensorOptions /*options*/, const TensorBase& result) {
  copy(result, View::uploaded(values.data(), result.sizes(), kLong));
}

void assert_true(const TensorBase& self, std::string_view message) {
  std::string pattern = "an assertion failed";
  for (const char letter : message.empty() ? "" : ": " + rush::quoted(message)) {
    pattern.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  }
  require(self, pattern);
}

}  // namespace

void register_transfer_kernels() {
  kernels::copy_.set(kVulkan, copy_kernel);
  kernels::fill__Scalar.set(kVulkan, fill_with_number);
  kernels::fill__Tensor.set(kVulkan, fill_with_tensor);
  kernels::_local_scalar_dense.set(kVulkan, item);
  kernels::_integer_list.set(kVulkan, integer_list);
  kernels::_integer_tensor.set(kVulkan, integer_tensor);
  kernels::_assert_async_msg.set(kVulkan, assert_true);
  declare_freedoms(kernels::copy_, kVulkan, {.takes_strides = any_strides});
  declare_freedoms(kernels::fill__Scalar, kVulkan, {.takes_strides = any_strides});
}

}  // namespace rush::vulkan_backend
