#include "backends/cuda/linalg/failure.h"

#include <vector>

#include "backends/cuda/copy/copy.h"
#include "backends/cuda/runtime/transfer.h"
#include "kernels/_linalg_check_errors.h"

namespace rush::cuda_backend {
namespace {

void check_errors(const TensorBase& info, std::string_view api_name, bool /*is_matrix*/) {
  check_statuses(failure_of(api_name), as_contiguous(info).data_ptr<int32_t>(), info.numel());
}

}  // namespace

void check_statuses(Failure failure, const int32_t* statuses, int64_t count) {
  std::vector<int32_t> on_host(count);
  read_bytes(on_host.data(), statuses, on_host.size() * sizeof(int32_t));
  for (int64_t i = 0; i < count; ++i) rush::check_status(failure, on_host[i], i, count);
}

void register_linalg_failure_kernels() { kernels::_linalg_check_errors.set(kCUDA, check_errors); }

}  // namespace rush::cuda_backend
