#include "ops/linalg/statuses.h"

#include <string>

#include "core/check.h"

namespace rush {

Failure failure_of(std::string_view function) {
  const auto mentions = [&](std::string_view word) {
    return function.find(word) != std::string_view::npos;
  };
  if (mentions("svd") || mentions("eig")) return Failure::NoConvergence;
  return mentions("cholesky") && !mentions("inverse") ? Failure::NotPositiveDefinite
                                                      : Failure::Singular;
}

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

// Two equal negative ones mark a block of 2 x 2.
void check_ldl_pivots(IntArrayRef pivots) {
  const auto order = static_cast<int64_t>(pivots.size());
  for (int64_t i = 0; i < order; ++i) {
    const int64_t pivot = pivots[i];
    check(pivot != 0 && pivot >= -order && pivot <= order,
          "pivots must be from 1 to {} or the negatives of those, but one is {}", order, pivot);
    if (pivot > 0) continue;
    ++i;
    check(i < order && pivots[i] == pivot,
          "negative pivots must come in equal pairs, as linalg_ldl_factor gives them, but {} "
          "stands alone",
          pivot);
  }
}

}  // namespace rush
