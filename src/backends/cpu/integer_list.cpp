#include <algorithm>
#include <vector>

#include "backends/cpu/staged.h"
#include "kernels/_integer_list.h"
#include "kernels/_integer_tensor.h"

namespace rush::cpu {
namespace {

std::vector<int64_t> integer_list(const TensorBase& self) {
  const StagedInput values(self, kLong);
  return {values.data<int64_t>(), values.data<int64_t>() + self.numel()};
}

void integer_tensor(IntArrayRef values, TensorOptions, const TensorBase& result) {
  const StagedOutput output(result, kLong);
  std::copy(values.begin(), values.end(), output.data<int64_t>());
  output.commit();
}

}  // namespace

void register_integer_list_kernels() {
  kernels::_integer_list.set(kCPU, integer_list);
  kernels::_integer_tensor.set(kCPU, integer_tensor);
}

}  // namespace rush::cpu
