#include "distributed/waiting.h"

#include <atomic>
#include <chrono>
#include <thread>

#include "core/check.h"
#include "core/os/process_end.h"

namespace rush::distributed::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// The first reason. It is never freed, as any thread may be reading it.
std::atomic<const std::string*> failure = nullptr;

// Most waits take microseconds. A longer one leaves the core to the ranks and threads that share
// it, but keeps polling, since that is what moves a long message.
void rest(Clock::duration waited, uint64_t polls) {
  constexpr uint64_t kPollsPerNap = 16;
  if (waited < 10us) return;
  if (waited < 5ms || polls % kPollsPerNap != 0) return std::this_thread::yield();
  std::this_thread::sleep_for(waited < 1s ? 50us : 500us);
}

}  // namespace

void wait_until(rush::detail::FunctionRef<bool()> is_done, Timeout timeout,
                rush::detail::FunctionRef<std::string()> awaited) {
  const os::DeferredTermination termination;
  const Clock::time_point start = Clock::now();
  for (uint64_t polls = 1;; ++polls) {
    check_job_is_sound();
    if (termination.was_requested()) {
      fail_job(format_message(
          "the launcher is ending the job while this rank is waiting for {}. Another rank may have "
          "died: see its output.",
          awaited()));
    }
    if (is_done()) return;
    const Clock::duration waited = Clock::now() - start;
    if (std::chrono::duration_cast<Timeout>(waited) > timeout) {
      fail_job(format_message(
          "timed out after {} s of waiting for {}. A rank is dead or stuck, or made another call. "
          "Set TORCH_DISTRIBUTED_DEBUG=DETAIL to compare the calls, or raise the timeout.",
          std::chrono::duration<double>(timeout).count(), awaited()));
    }
    rest(waited, polls);
  }
}

void mark_job_failed(const std::string& reason) {
  const std::string* none = nullptr;
  const auto* const copy = new std::string(reason);
  if (!failure.compare_exchange_strong(none, copy)) delete copy;
}

void fail_job(const std::string& reason) {
  mark_job_failed(reason);
  throw DistError(reason);
}

bool has_job_failed() { return failure.load(std::memory_order_relaxed) != nullptr; }

void check_job_is_sound() {
  if (const std::string* reason = failure) {
    fail<DistError>("the job cannot go on after an earlier failure: {}", *reason);
  }
}

}  // namespace rush::distributed::detail
