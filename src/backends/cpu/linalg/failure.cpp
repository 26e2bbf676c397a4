#include "backends/cpu/linalg/failure.h"

#include <string>

#include "backends/cpu/staged.h"
#include "core/check.h"
#include "kernels/_linalg_check_errors.h"

namespace rush::cpu {
namespace {

// Decomposed graphs say only which function they came from, as in "linalg.cholesky_ex".
Failure failure_of(std::string_view function) {
  const auto mentions = [&](std::string_view word) {
    return function.find(word) != std::string_view::npos;
  };
  if (mentions("svd") || mentions("eig")) return Failure::NoConvergence;
  return mentions("cholesky") && !mentions("inverse") ? Failure::NotPositiveDefinite
                                                      : Failure::Singular;
}

void check_errors(const TensorBase& info, std::string_view api_name, bool /*is_matrix*/) {
  check_statuses(failure_of(api_name), info);
}

}  // namespace

void check_status(Failure failure, int64_t status, int64_t index, int64_t count) {
  if (status == 0) return;
  const std::string matrix =
      count == 1 ? "the matrix" : format_message("matrix {} of the batch", index);
  check(status > 0, "argument {} was refused for {}", -status, matrix);
  switch (failure) {
    case Failure::Singular:
      fail<LinAlgError>(
          "{} is singular: diagonal element {} of its factor is zero. linalg_pinv and "
          "linalg_lstsq take singular matrices.",
          matrix, status);
    case Failure::NotPositiveDefinite:
      fail<LinAlgError>(
          "{} is not positive definite, as its leading minor of order {} shows. If rounding is "
          "the cause, add a small multiple of the identity.",
          matrix, status);
    case Failure::NoConvergence:
      fail<LinAlgError>("the iteration did not converge for {}", matrix);
  }
}

void check_statuses(Failure failure, const TensorBase& statuses) {
  const StagedInput staged(statuses, kInt);
  for (int64_t i = 0; i < statuses.numel(); ++i)
    check_status(failure, staged.data<int32_t>()[i], i, statuses.numel());
}

void register_linalg_failure_kernels() { kernels::_linalg_check_errors.set(kCPU, check_errors); }

}  // namespace rush::cpu
