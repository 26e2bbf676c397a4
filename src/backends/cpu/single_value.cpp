#include "core/check.h"
#include "core/make_tensor.h"
#include "core/text.h"
#include "kernels/_assert_async.h"
#include "kernels/_local_scalar_dense.h"

namespace rush::cpu {
namespace {

void assert_true(const TensorBase& self, std::string_view message) {
  if (read_scalar(self).toBool()) return;
  if (message.empty()) fail("an assertion failed");
  fail("an assertion failed: {}", rush::quoted(message));
}

}  // namespace

void register_single_value_kernels() {
  kernels::_local_scalar_dense.set(kCPU, read_scalar);
  kernels::_assert_async_msg.set(kCPU, assert_true);
}

}  // namespace rush::cpu
