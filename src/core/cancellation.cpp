#include "core/cancellation.h"

#include <rushlight/run_options.h>

namespace rush {
namespace {

constinit thread_local const std::atomic<bool>* current_flag = nullptr;

}  // namespace

CancellationScope::CancellationScope(const std::atomic<bool>* flag) : outer_(current_flag) {
  if (flag != nullptr) current_flag = flag;
}

CancellationScope::~CancellationScope() { current_flag = outer_; }

void throw_if_cancelled() {
  if (current_flag != nullptr && current_flag->load(std::memory_order_relaxed)) {
    throw CancelledError("the run was cancelled");
  }
}

}  // namespace rush
