#pragma once

// How a rank waits for others, and what follows if they never come.

#include <string>

#include <rushlight/detail/function_ref.h>

#include "distributed/transport.h"

namespace rush::distributed::detail {

/// Polls until `is_done`. The job fails if that takes too long, or the launcher starts to end it.
/// `awaited` completes "waiting for ...".
void wait_until(rush::detail::FunctionRef<bool()> is_done, Timeout timeout,
                rush::detail::FunctionRef<std::string()> awaited);

/// Throws a `DistError`. Messages are left half sent, so from here on no group can be used, and no
/// memory that a transport was given may be freed.
[[noreturn]] void fail_job(const std::string& reason);
void mark_job_failed(const std::string& reason);
bool has_job_failed();
void check_job_is_sound();

}  // namespace rush::distributed::detail
