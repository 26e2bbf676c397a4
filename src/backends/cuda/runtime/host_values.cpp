// The operators that launch no kernel of their own.

#include <vector>

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/runtime/scratch.h"
#include "backends/cuda/runtime/transfer.h"
#include "core/make_tensor.h"
#include "kernels/_integer_list.h"
#include "kernels/_integer_tensor.h"
#include "kernels/_local_scalar_dense.h"
#include "kernels/empty.h"
#include "kernels/empty_strided.h"

namespace rush::cuda_backend {
namespace {

std::vector<int64_t> integer_list(const TensorBase& self) {
  const TensorBase longs = contiguous_as(self, kLong);
  std::vector<int64_t> values(self.numel());
  read_bytes(values.data(), longs.data_ptr(), longs.nbytes());
  return values;
}

void integer_tensor(IntArrayRef values, TensorOptions, const TensorBase& result) {
  const Scratch longs(values.size() * sizeof(int64_t));
  write_bytes(longs.data(), values.data(), longs.bytes());
  copy_elements({longs.data(), kLong, result.sizes(), result.strides()}, result);
}

}  // namespace

void register_host_value_kernels() {
  kernels::_local_scalar_dense.set(kCUDA, read_scalar);
  kernels::_integer_list.set(kCUDA, integer_list);
  kernels::_integer_tensor.set(kCUDA, integer_tensor);
  kernels::empty_memory_format.set(
      kCUDA, [](IntArrayRef, TensorOptions, std::optional<MemoryFormat>, const TensorBase&) {});
  kernels::empty_strided.set(kCUDA,
                             [](IntArrayRef, IntArrayRef, TensorOptions, const TensorBase&) {});
}

}  // namespace rush::cuda_backend
