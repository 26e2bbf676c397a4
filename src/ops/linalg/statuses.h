#pragma once

// What factorisations leave for the host to check, on any device.

#include <cstdint>
#include <string_view>

#include <rushlight/array_ref.h>

namespace rush {

/// What a positive status of a factorisation means.
enum class Failure { Singular, NotPositiveDefinite, NoConvergence };

/// Decomposed graphs say only which function they came from, as in "linalg.cholesky_ex".
Failure failure_of(std::string_view function);

/// Throws a `LinAlgError` about matrix `index` of a batch of `count`, if `status` is not 0.
void check_status(Failure failure, int64_t status, int64_t index, int64_t count);

/// The pivots of one LDL factorisation, which a solver follows without checking them.
void check_ldl_pivots(IntArrayRef pivots);

}  // namespace rush
