#include "backends/cpu/linalg/failure.h"

#include "backends/cpu/staged.h"
#include "kernels/_linalg_check_errors.h"

namespace rush::cpu {
namespace {

void check_errors(const TensorBase& info, std::string_view api_name, bool /*is_matrix*/) {
  check_statuses(failure_of(api_name), info);
}

}  // namespace

void check_statuses(Failure failure, const TensorBase& statuses) {
  const StagedInput staged(statuses, kInt);
  for (int64_t i = 0; i < statuses.numel(); ++i)
    check_status(failure, staged.data<int32_t>()[i], i, statuses.numel());
}

void register_linalg_failure_kernels() { kernels::_linalg_check_errors.set(kCPU, check_errors); }

}  // namespace rush::cpu
