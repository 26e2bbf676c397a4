#include <mutex>
#include <set>
#include <string>

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/runtime/faults.cuh"
#include "backends/cuda/runtime/launch.h"
#include "core/text.h"
#include "kernels/_assert_async.h"

namespace rush::cuda_backend {
namespace {

__global__ void assert_kernel(const bool* condition, FaultSink sink) {
  if (!*condition) report_fault(sink);
}

// A fault's pattern outlives the call, and has no braces of its own.
const char* lasting_pattern(std::string_view message) {
  std::string pattern = "an assertion failed";
  for (const char letter : message.empty() ? "" : ": " + rush::quoted(message)) {
    pattern.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  }
  static std::mutex mutex;
  static auto& patterns = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  return patterns.insert(std::move(pattern)).first->c_str();
}

void assert_true(const TensorBase& self, std::string_view message) {
  const TensorBase condition = contiguous_as(self, kBool);
  launch(assert_kernel, {dim3(1), dim3(1)}, condition.data_ptr<bool>(),
         fault_sink(FaultKind::Error, lasting_pattern(message)));
}

}  // namespace

void register_assertion_kernels() { kernels::_assert_async_msg.set(kCUDA, assert_true); }

}  // namespace rush::cuda_backend
